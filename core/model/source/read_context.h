#pragma once

#include <map>
#include <optional>
#include <utility>

#include "core/codec/checksum.h"

namespace ckptscope {

enum class Checksums : std::uint8_t {
    Check,
    /// For reading values that are known to be damaged.
    Ignore,
    /// For a scan, which computes CRCs while reading and then passes them to `check_sources`. Only a piece
    /// with replicas is checked first, since the outcome decides which copy is read.
    Defer,
};

/// The CRC32C of a range of a file that has been read anyway.
struct PartSum {
    const File* file = nullptr;
    std::uint64_t offset = 0;
    std::uint64_t length = 0;
    std::uint32_t crc = 0;
};

/// The state of one thread while it reads for one job.
class ReadContext {
public:
    explicit ReadContext(JobContext& job, Checksums checksums = Checksums::Check)
        : job_(&job), checksums_(checksums), files_(job.link()) {}

    JobContext& job() const { return *job_; }
    OpenFiles& files() { return files_; }
    Checksums checksums() const { return checksums_; }
    /// With `Checksums::Check`, verifies a large piece even if only a part of it is wanted. That reads the
    /// whole piece, and is meant for values that leave the program.
    void check_whole_pieces() { checks_whole_pieces_ = true; }
    bool checks_whole_pieces() const { return checks_whole_pieces_; }
    /// Padding is read as zeros, unless the stored bytes are asked for.
    void read_stored_padding() { reads_stored_padding_ = true; }
    bool reads_stored_padding() const { return reads_stored_padding_; }
    /// Whether any values were returned without verifying their piece's checksum.
    bool has_skipped_a_check() const { return has_skipped_a_check_; }
    void note_skipped_check() { has_skipped_a_check_ = true; }
    /// The CRCs computed under `Checksums::Defer`.
    std::vector<PartSum>& part_sums() { return part_sums_; }

    /// The CRC of `extent`, continued from `so_far`.
    std::uint32_t sum(const Extent& extent, std::uint32_t so_far = 0, Crc kind = Crc::Castagnoli) {
        return summer_.sum(extent, files_, *job_, so_far, kind);
    }

    /// Throws unless the bytes match. A checksum that pieces share is summed once.
    void require(const Checksum& checksum) {
        if (checksum.has_passed()) {
            return;
        }
        std::optional<std::uint32_t>& sum_found =
            sums_[{checksum.extent.file, checksum.extent.offset, checksum.extent.length}];
        if (!sum_found) {
            sum_found = sum(checksum.extent, 0, checksum.kind);
        }
        if (sum_found != checksum.expected) {
            throw checksum.mismatch();
        }
        checksum.note_pass();
    }

private:
    JobContext* job_;
    Checksums checksums_;
    bool checks_whole_pieces_ = false;
    bool reads_stored_padding_ = false;
    bool has_skipped_a_check_ = false;
    OpenFiles files_;
    ExtentSummer summer_;
    std::vector<PartSum> part_sums_;
    std::map<std::tuple<FilePtr, std::uint64_t, std::uint64_t>, std::optional<std::uint32_t>> sums_;
};

}  // namespace ckptscope
