#pragma once

#include <atomic>

#include "core/io/local_storage.h"

namespace ckptscope::test {

/// The local disk, with a count of the bytes that are read.
class CountingStorage final : public Storage {
public:
    std::optional<Entry> status(const std::string& path) const override { return disk_.status(path); }
    std::shared_ptr<const Listing> list(const std::string& folder) const override {
        return disk_.list(folder);
    }
    std::string canonical(const std::string& folder) const override { return disk_.canonical(folder); }
    FilePtr file(const std::string& path) const override {
        return std::make_shared<Counted>(disk_.file(path), &bytes_);
    }

    std::uint64_t bytes_read() const { return bytes_; }

private:
    struct Reader final : FileReader {
        void read(std::uint64_t offset, MutableBytes out) override {
            *count += out.size();
            inner->read(offset, out);
        }

        std::unique_ptr<FileReader> inner;
        std::atomic<std::uint64_t>* count = nullptr;
    };

    struct Counted final : File {
        Counted(FilePtr file, std::atomic<std::uint64_t>* total)
            : File(file->path(), file->size()), inner(std::move(file)), count(total) {}

        std::string identity() const override { return inner->identity(); }
        const Problem* fault() const override { return inner->fault(); }
        std::unique_ptr<FileReader> open(const JobLink& job) const override {
            auto reader = std::make_unique<Reader>();
            reader->inner = inner->open(job);
            reader->count = count;
            return reader;
        }

        FilePtr inner;
        std::atomic<std::uint64_t>* count;
    };

    LocalStorage disk_;
    mutable std::atomic<std::uint64_t> bytes_ = 0;
};

}  // namespace ckptscope::test
