#pragma once

#include "core/base/bytes.h"
#include "core/base/job_context.h"
#include "core/io/file.h"

namespace ckptscope {

struct Gunzipped {
    /// All that could be unpacked, under the packed file's path. It can be read at any offset.
    FilePtr file;
    std::optional<Problem> damage;
};

bool starts_as_gzip(std::string_view head);

/// Unpacks the file once, to learn its size and check its CRC. It keeps a bounded number of points to start
/// again from, and none of the contents.
Gunzipped gunzip(const FilePtr& packed, JobContext& job);

/// The first few hundred KiB of the contents, or as much as can be had.
std::string gunzipped_head(const FilePtr& packed);

/// The `size` bytes of a bare deflate stream, under the packed file's path. Making it reads nothing.
FilePtr inflated(const Extent& packed, std::uint64_t size);

/// Packs what `produce` hands over.
void gzip(const std::function<void(const Sink&)>& produce, const Sink& sink);

}  // namespace ckptscope
