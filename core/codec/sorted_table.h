#pragma once

#include <string>
#include <vector>

#include "core/codec/byte_cursor.h"
#include "core/codec/checksum.h"

// LevelDB's sorted table, which TensorFlow uses for V2 indexes and V1 files:
//
//     data block... | metaindex block | index block | footer
//
// LevelDB's own reader crashes on damaged tables and loads a block whole, though one can be 2 GiB.
namespace ckptscope {

struct TableBlock {
    /// The bytes in the file, without the trailer.
    Extent stored;
    bool compressed = false;
    Checksum checksum;

    /// The block's entries: the stored bytes, or a file that decompresses them when it is opened.
    Extent contents() const;
    /// `contents`, checked against the checksum and held in memory.
    Extent load() const;
};

bool has_table_footer(const FilePtr& file);

/// The data blocks, from the footer and the index block. Throws if either is damaged.
std::vector<TableBlock> read_table_blocks(const FilePtr& file);

/// The complete blocks at the start of a truncated, uncompressed table, found by walking the entries.
std::vector<TableBlock> salvage_table_blocks(const FilePtr& file, const JobContext& job);

/// Walks a block's entries in order. A value is read only when asked for.
class BlockCursor {
public:
    BlockCursor(OpenFiles& files, const Extent& contents);

    /// Moves to the next entry, if there is one.
    bool next();
    const std::string& key() const { return key_; }
    const Extent& value() const { return value_; }
    std::string read_value();

private:
    ByteCursor cursor_;
    std::string key_;
    Extent value_;
    /// How many more bytes keys may share with the keys before them.
    std::uint64_t sharable_bytes_;
};

}  // namespace ckptscope
