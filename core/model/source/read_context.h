#pragma once

#include <map>
#include <optional>
#include <utility>

#include "core/model/source/deferred_checks.h"

namespace ckptscope {

enum class Checksums : std::uint8_t {
    Check,
    /// For reading values that are known to be damaged.
    Ignore,
    /// Only a piece with replicas is checked, since the outcome decides which copy is read.
    OfReplicas,
    /// For a scan, which sums what it reads and passes `deferred()` to `check_sources` afterwards.
    Defer,
};

/// The state of one thread while it reads for one job.
class ReadContext {
public:
    explicit ReadContext(JobContext& job, Checksums checksums = Checksums::Check)
        : job_(&job),
          checksums_(checksums),
          deferred_(checksums == Checksums::Defer ? std::make_unique<DeferredChecks>() : nullptr),
          files_(job.link(), deferred_.get()) {}
    /// For checking sources that have been read already. `known` must outlive the context.
    ReadContext(JobContext& job, const DeferredChecks& known) : ReadContext(job) { known_ = &known; }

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
    /// Null except under `Checksums::Defer`.
    DeferredChecks* deferred() { return deferred_.get(); }
    /// A source calls this as it is opened, with the checksum over the bytes that it will read.
    void will_read_under(const std::optional<Checksum>& checksum) {
        if (deferred_ && checksum) {
            deferred_->watch(*checksum);
        }
    }
    /// Whether the source's encoding is known to be valid.
    bool has_decoded(const Source& source) const {
        return known_ != nullptr && known_->decoded.contains(&source);
    }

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
            sum_found = known_ != nullptr ? sum_the_rest(checksum) : sum(checksum.extent, 0, checksum.kind);
        }
        if (sum_found != checksum.expected) {
            throw checksum.mismatch();
        }
        checksum.note_pass();
    }

private:
    std::uint32_t sum_the_rest(const Checksum& checksum) {
        std::uint32_t crc = 0;
        for (const DeferredChecks::Part& part : known_->parts_of(checksum, checksum.extent.length)) {
            crc = part.crc ? crc_join(checksum.kind, crc, *part.crc, part.length)
                           : sum(checksum.extent.part(part.skip, part.length), crc, checksum.kind);
        }
        return crc;
    }

    JobContext* job_;
    Checksums checksums_;
    bool checks_whole_pieces_ = false;
    bool reads_stored_padding_ = false;
    bool has_skipped_a_check_ = false;
    std::unique_ptr<DeferredChecks> deferred_;
    const DeferredChecks* known_ = nullptr;
    OpenFiles files_;
    ExtentSummer summer_;
    std::map<std::tuple<FilePtr, std::uint64_t, std::uint64_t>, std::optional<std::uint32_t>> sums_;
};

}  // namespace ckptscope
