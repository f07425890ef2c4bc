#include "core/archive/bad_sectors.h"

#include <algorithm>
#include <cerrno>

#include "core/io/local_storage.h"

namespace ckptscope::archive {
namespace {

constexpr std::uint64_t kSectorBytes = 4096;

class ForgivingReader final : public FileReader {
public:
    explicit ForgivingReader(std::unique_ptr<FileReader> inner) : inner_(std::move(inner)) {}

    void read(std::uint64_t offset, MutableBytes out) override {
        if (can_read(offset, out)) {
            return;
        }
        while (!out.empty()) {
            const MutableBytes sector =
                out.first(std::min<std::uint64_t>(out.size(), kSectorBytes - (offset % kSectorBytes)));
            if (!can_read(offset, sector)) {
                std::ranges::fill(sector, std::byte{0});
            }
            out = out.subspan(sector.size());
            offset += sector.size();
        }
    }

private:
    bool can_read(std::uint64_t offset, MutableBytes out) {
        try {
            inner_->read(offset, out);
            return true;
        } catch (const Error& error) {
            if (error.problem().error_number != EIO) {
                throw;
            }
            return false;
        }
    }

    std::unique_ptr<FileReader> inner_;
};

class ForgivingFile final : public File {
public:
    explicit ForgivingFile(FilePtr inner) : File(inner->path(), inner->size()), inner_(std::move(inner)) {}

    const Problem* fault() const override { return inner_->fault(); }
    std::string identity() const override { return inner_->identity(); }
    std::unique_ptr<FileReader> open(const JobLink& job) const override {
        return std::make_unique<ForgivingReader>(inner_->open(job));
    }

private:
    FilePtr inner_;
};

}  // namespace

FilePtr with_bad_sectors_zeroed(FilePtr file) {
    return std::make_shared<ForgivingFile>(std::move(file));
}

}  // namespace ckptscope::archive
