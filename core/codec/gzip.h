#pragma once

#include "core/base/bytes.h"
#include "core/base/job_context.h"
#include "core/io/file.h"

namespace ckptscope {

struct Gunzipped {
    /// Everything that could be decompressed, under the compressed file's path. Supports random access.
    FilePtr file;
    std::optional<Problem> damage;
};

bool starts_as_gzip(std::string_view head);

/// Decompresses the file once, to learn its size and check its CRC. Keeps a bounded number of restart points,
/// and none of the contents.
Gunzipped gunzip(const FilePtr& packed, JobContext& job);

/// The first few hundred KiB of the contents, or as much as can be decompressed.
std::string gunzipped_head(const FilePtr& packed);

/// A raw deflate stream as a file of `size` bytes, under the compressed file's path. Reads nothing yet.
FilePtr inflated(const Extent& packed, std::uint64_t size);

/// Compresses the output of `produce`.
void gzip(const std::function<void(const Sink&)>& produce, const Sink& sink);

}  // namespace ckptscope
