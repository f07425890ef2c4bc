#pragma once

#include "core/base/bytes.h"
#include "core/io/storage_writer.h"
#include "core/model/checkpoint/variable.h"
#include "core/model/source/read_context.h"

namespace ckptscope {

/// Gives a file's bytes from first to last, in bounded memory.
using Producer = std::function<void(ReadContext&, const Sink&)>;

/// Stored bytes that a new file repeats.
struct CopiedRange {
    /// Their offset in the new file.
    std::uint64_t offset = 0;
    Extent source;
};

/// A file that is yet to be written.
struct NewFile {
    /// Relative to the folder that is being changed.
    std::string name;
    /// An estimate, if the exact size is known only after encoding.
    std::uint64_t bytes = 0;
    Producer produce;
    /// The file that it is a copy of, if any.
    FilePtr original;
    /// In order. A file system with reflinks shares these with their sources.
    std::vector<CopiedRange> copied;
    /// The path whose permissions it takes; empty for the system's default.
    std::string like;
    /// A path that it is made from, besides the plan's sources.
    std::string source;
    /// Checksums of its own cover all its bytes.
    bool is_self_checking = false;
    /// The original mode and time, for an entry that is recreated as it was. For a folder or a link,
    /// `produce` is not called.
    std::optional<Node> former;

    static NewFile with_text(std::string name, std::string text);
    /// Throws if `original` cannot be read.
    static NewFile copy_of(std::string name, const FilePtr& original);

    /// Lists the piece in `copied`, if its elements are stored as they will be written at `offset`.
    void note_copy_of(const Variable& variable, const Piece& piece, std::uint64_t offset);
    /// Lists what `part` copies, for a part that will be written at `offset`.
    void note_copies_in(const NewFile& part, std::uint64_t offset);
    /// The padding after `offset` at which this file's largest copied range lines up with the blocks of its
    /// source, as a reflink needs. 0 if it has no large range, or the padding is no multiple of `alignment`.
    std::uint64_t padding_to_share(std::uint64_t offset, std::uint64_t alignment = 1) const;
};

/// Streams stored bytes to `sink`, unchecked, and returns their CRC32C.
std::uint32_t stream_extent(const Extent& extent, ReadContext& context, const Sink& sink);

/// Streams a piece's elements in row-major chunks. Throws if its checksum does not match.
void stream_piece(const Variable& variable, const Piece& piece, ReadContext& context,
                  const std::function<void(const Values&)>& consume);

/// Like `stream_piece`, but streams little-endian bytes and returns their CRC32C. Plain bytes are checked as
/// they pass, so discard what `sink` has received if this throws.
std::uint32_t stream_piece_bytes(const Variable& variable, const Piece& piece, ReadContext& context,
                                 const Sink& sink);

}  // namespace ckptscope
