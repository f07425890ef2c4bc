#include "core/io/file.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/path.h"
#include "core/base/text.h"

namespace ckptscope {
namespace {

class UnavailableFile final : public File {
public:
    explicit UnavailableFile(Problem why) : File(why.file, 0), why_(std::move(why)) {}

    const Problem* fault() const override { return &why_; }
    std::string identity() const override { return "unavailable"; }
    std::unique_ptr<FileReader> open(const JobLink& /*job*/) const override {
        throw Error(Error::Kind::Damaged, why_);
    }

private:
    Problem why_;
};

class MemoryReader final : public FileReader {
public:
    explicit MemoryReader(std::shared_ptr<const std::string> bytes) : bytes_(std::move(bytes)) {}

    void read(std::uint64_t offset, MutableBytes out) override {
        std::ranges::copy(bytes_of(*bytes_).subspan(offset, out.size()), out.begin());
    }

private:
    std::shared_ptr<const std::string> bytes_;
};

class MemoryFile final : public File {
public:
    MemoryFile(std::string path, std::string bytes)
        : File(std::move(path), bytes.size()),
          bytes_(std::make_shared<const std::string>(std::move(bytes))) {}

    std::unique_ptr<FileReader> open(const JobLink& /*job*/) const override {
        return std::make_unique<MemoryReader>(bytes_);
    }

private:
    std::shared_ptr<const std::string> bytes_;
};

}  // namespace

std::string_view File::name() const {
    return base_name(path_);
}

bool File::is_downloaded() const {
    return is_remote(path_);
}

std::uint64_t Extent::present() const {
    return offset >= file->size() ? 0 : std::min(length, file->size() - offset);
}

FilePtr unavailable_file(Problem why) {
    return std::make_shared<UnavailableFile>(std::move(why));
}

FilePtr memory_file(std::string path, std::string bytes) {
    return std::make_shared<MemoryFile>(std::move(path), std::move(bytes));
}

std::string read_head(const FilePtr& file, std::uint64_t most, const JobLink& job) {
    return read_bytes({.file = file, .length = std::min(most, file->size())}, most, job);
}

std::string read_bytes(const Extent& extent, std::uint64_t limit, const JobLink& job) {
    require_present(extent);
    if (extent.length > limit) {
        throw Error(Error::Kind::Unsupported,
                    {.file = extent.file->path(),
                     .offset = extent.offset,
                     .cause = fmt::format("{} would have to be read in one piece, and the limit is {}",
                                          byte_text(extent.length), byte_text(limit))});
    }
    std::string bytes(extent.length, '\0');
    extent.file->open(job)->read(extent.offset, std::as_writable_bytes(std::span(bytes)));
    return bytes;
}

void require_present(const Extent& extent) {
    if (extent.is_present()) {
        return;
    }
    if (const Problem* fault = extent.file->fault()) {
        throw Error(Error::Kind::Damaged, *fault);
    }
    throw Error(Error::Kind::Damaged,
                {.file = extent.file->path(),
                 .offset = extent.offset,
                 .cause = fmt::format("needs {} at offset {}, but the file ends at {}",
                                      count_of(extent.length, "byte"), grouped(extent.offset),
                                      grouped(extent.file->size()))});
}

}  // namespace ckptscope
