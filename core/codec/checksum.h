#pragma once

#include <atomic>

#include "core/base/buffer.h"
#include "core/base/job_context.h"
#include "core/io/open_files.h"

namespace ckptscope {

enum class Crc : std::uint8_t { Castagnoli, Zlib };

/// Continues the CRC `so_far` over `bytes`.
std::uint32_t crc_sum(Crc kind, Bytes bytes, std::uint32_t so_far = 0);
/// Combines the CRCs of two adjacent byte ranges, so that the ranges can be summed on different threads.
std::uint32_t crc_join(Crc kind, std::uint32_t first, std::uint32_t second, std::uint64_t second_length);

/// A stored CRC over an extent: a piece, a table block that several pieces share, or a file.
struct Checksum {
    Extent extent;
    std::uint32_t expected = 0;
    Crc kind = Crc::Castagnoli;
    /// Not null where many variables may lie under one checksum, so that it is not summed again for each.
    std::shared_ptr<std::atomic<bool>> verdict;
    /// What the bytes are, for a message: a zip's member. It is a constant, or empty.
    std::string_view label;

    bool has_passed() const { return verdict && *verdict; }
    void note_pass() const {
        if (verdict) {
            *verdict = true;
        }
    }
    /// The error to report when the computed CRC differs.
    Error mismatch() const;
};

/// Computes the CRCs of extents with one reused buffer. Not thread-safe.
class ExtentSummer {
public:
    /// The CRC of `extent`, continued from `so_far`.
    std::uint32_t sum(const Extent& extent, OpenFiles& files, const JobContext& job, std::uint32_t so_far = 0,
                      Crc kind = Crc::Castagnoli);

private:
    Buffer<> buffer_;
};

}  // namespace ckptscope
