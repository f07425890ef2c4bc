#pragma once

#include "core/codec/zip.h"
#include "core/model/edit/plan.h"
#include "core/model/edit/resolved_edit.h"

// Helpers shared by the format writers.
namespace ckptscope {

Error cannot_store(const Variable& variable, std::string cause, Hint hint = {});
Error cannot_store_dtype(const Variable& variable, const FormatInfo& format);
Error cannot_store_name(const Variable& variable, std::string cause);

/// Throws if the user has asked for shards or partitions, which `format` does not have.
void require_unsharded(const ResolvedEdit& resolved, const FormatInfo& format);

/// Throws if the user has asked for partitions.
void require_unpartitioned(const ResolvedEdit& resolved, const FormatInfo& format);

/// The dtype that the edit casts to, if it has a cast.
std::optional<DType> cast_type(const ResolvedEdit& resolved);
/// Whether a copy of the base's files would do.
bool changes_nothing(const ResolvedEdit& resolved, const FormatInfo& format);
/// For each of the edit's shards, the base's file if a copy of that would do, and else null.
std::vector<FilePtr> unchanged_shards(const ResolvedEdit& resolved, const FormatInfo& format);

/// Names the files that lie in the base's folder without belonging to it, if there are any.
void note_not_copied(const std::vector<std::string>& foreign, Remarks& remarks);

/// Streams the elements in row-major order, as little-endian bytes.
void stream_values(const Variable& variable, ReadContext& context, const Sink& sink);

/// A file of `header` and then the variable's elements.
NewFile values_after(std::string header, const Variable& variable);

/// A copy of stored bytes, which may be a part of a file.
NewFile copy_of_extent(std::string name, const Extent& extent);

/// Runs the producers one after another.
Producer in_sequence(std::vector<Producer> producers);
/// A file that has the bytes of `parts`, end to end.
NewFile concatenated(std::string name, std::vector<NewFile> parts);
/// Adds a part to a list for `concatenated` that has `size` bytes so far, and returns the part's offset.
/// Zeros go before it where they let it share blocks with its source.
std::uint64_t append_shareable(std::vector<NewFile>& parts, std::uint64_t& size, NewFile part);
/// Runs `produce`, and returns the zlib CRC-32 of what it gave to `sink`.
std::uint32_t produce_with_crc32(const Producer& produce, ReadContext& context, const Sink& sink);

/// A zip of these members. Their sizes must be exact, and the zip's size is then exact too. Each starts at a
/// multiple of `alignment`, which must divide 64.
NewFile zip_of(std::vector<NewFile> members, std::uint64_t alignment);

/// Copies the blob's bytes, verifying them on the way. If it throws, discard what was already written.
/// `variable` names a variable in the blob, for the error message.
NewFile copy_of_blob(std::string name, const Blob& blob, const std::string& variable = {});

}  // namespace ckptscope
