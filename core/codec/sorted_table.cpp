#include "core/codec/sorted_table.h"

#include <snappy.h>

#include "core/base/limits.h"
#include "core/codec/crc32c.h"

namespace ckptscope {
namespace {

constexpr std::uint64_t kTableMagic = 0xDB4775248B80FB57;
constexpr std::uint64_t kFooterBytes = 48;
constexpr std::uint64_t kTrailerBytes = 5;
constexpr std::uint64_t kRestartBytes = 4;
/// Writers store every 16th key in full. Without a limit, a few bytes could repeat a long key endlessly.
constexpr std::uint64_t kMostSharing = 64;

std::uint64_t decompressed_size(const Extent& stored) {
    OpenFiles files;
    ByteCursor cursor(files, stored);
    const std::uint64_t size = cursor.read_varint();
    // At best, Snappy encodes 64 bytes in 3.
    if (size > limits::kMetadataBytes || size / 22 > stored.length) {
        throw cursor.damage("a compressed block claims an impossible size");
    }
    return size;
}

class SnappyFile final : public File {
public:
    explicit SnappyFile(Extent stored)
        : File(stored.file->path(), decompressed_size(stored)), stored_(std::move(stored)) {}

    std::unique_ptr<FileReader> open(const JobLink& job) const override {
        const std::string packed = read_bytes(stored_, limits::kMetadataBytes, job);
        std::size_t claimed = 0;
        std::string plain;
        if (!snappy::GetUncompressedLength(packed.data(), packed.size(), &claimed) || claimed != size() ||
            !snappy::Uncompress(packed.data(), packed.size(), &plain)) {
            throw damaged(path(), "a compressed block does not decompress");
        }
        return memory_file(path(), std::move(plain))->open(job);
    }

private:
    Extent stored_;
};

TableBlock block_at(OpenFiles& files, const Extent& stored) {
    require_present(stored);
    ByteCursor trailer(files, stored.part(stored.length, kTrailerBytes));
    // An impossible type needs no check of its own: the checksum covers it.
    const bool compressed = trailer.read_fixed<std::uint8_t>() == 1;
    return {.stored = stored,
            .compressed = compressed,
            .checksum = {.extent = stored.part(0, stored.length + 1),
                         .expected = unmask_crc(trailer.read_fixed<std::uint32_t>())}};
}

Extent read_handle(ByteCursor& cursor, const FilePtr& table) {
    const std::uint64_t offset = cursor.read_varint();
    return {.file = table, .offset = offset, .length = cursor.read_varint()};
}

Extent block_entries_of(OpenFiles& files, const Extent& contents) {
    ByteCursor cursor(files, contents);
    cursor.skip(contents.length - std::min(contents.length, kRestartBytes));
    const std::uint64_t tail = (std::uint64_t{cursor.read_fixed<std::uint32_t>()} + 1) * kRestartBytes;
    if (tail > contents.length) {
        throw cursor.damage("a table block claims more entries than it has room for");
    }
    return contents.part(0, contents.length - tail);
}

/// Passes over a block's entries and restart array. Only the first key can be empty, so the array's first
/// offset, which is zero, cannot be taken for an entry.
void skip_block_contents(ByteCursor& cursor) {
    for (std::uint64_t entry = cursor.position(); cursor.read_fixed<std::uint32_t>() != 0;
         entry = cursor.position()) {
        cursor.seek(entry);
        cursor.read_varint();
        const std::uint64_t key_bytes = cursor.read_varint();
        const std::uint64_t value_bytes = cursor.read_varint();
        cursor.skip(key_bytes);
        cursor.skip(value_bytes);
    }
    // The array ends with its own length, which is smaller than any offset that could be at that position.
    std::uint32_t restarts = 1;
    while (cursor.read_fixed<std::uint32_t>() > restarts) {
        ++restarts;
    }
}

}  // namespace

Extent TableBlock::contents() const {
    return compressed ? Extent::whole(std::make_shared<SnappyFile>(stored)) : stored;
}

Extent TableBlock::load() const {
    std::string bytes = read_bytes(checksum.extent, limits::kMetadataBytes);
    if (crc32c(bytes_of(bytes)) != checksum.expected) {
        throw checksum.mismatch();
    }
    bytes.pop_back();
    TableBlock loaded = *this;
    loaded.stored = Extent::whole(memory_file(stored.file->path(), std::move(bytes)));
    return loaded.contents();
}

bool has_table_footer(const FilePtr& file) {
    const Extent magic{
        .file = file, .offset = file->size() - sizeof(kTableMagic), .length = sizeof(kTableMagic)};
    return file->size() >= kFooterBytes &&
           read_bytes(magic, sizeof(kTableMagic)) == chars_of(bytes_of(kTableMagic));
}

std::vector<TableBlock> read_table_blocks(const FilePtr& file) {
    if (!has_table_footer(file)) {
        throw damaged(file->path(),
                      "the file does not end with a table footer, so it was cut short or overwritten");
    }
    OpenFiles files;
    ByteCursor footer(files, {.file = file, .offset = file->size() - kFooterBytes, .length = kFooterBytes});
    read_handle(footer, file);  // The metaindex, which TensorFlow leaves empty.
    const Extent index = block_at(files, read_handle(footer, file)).load();

    std::vector<TableBlock> blocks;
    ByteCursor handles(files, index);
    for (BlockCursor entry(files, index); entry.next();) {
        handles.seek(entry.value().offset);
        const Extent stored = read_handle(handles, file);
        if (!blocks.empty() && stored.offset < blocks.back().stored.end()) {
            throw damaged(file->path(), "the table's blocks overlap");
        }
        blocks.push_back(block_at(files, stored));
    }
    return blocks;
}

std::vector<TableBlock> salvage_table_blocks(const FilePtr& file, const JobContext& job) {
    OpenFiles files;
    ExtentSummer summer;
    std::vector<TableBlock> blocks;
    try {
        for (ByteCursor cursor(files, Extent::whole(file)); !cursor.at_end(); cursor.skip(kTrailerBytes)) {
            const std::uint64_t start = cursor.position();
            skip_block_contents(cursor);
            TableBlock block =
                block_at(files, {.file = file, .offset = start, .length = cursor.position() - start});
            const bool is_metaindex = block.stored.length == 2 * kRestartBytes;
            if (is_metaindex || summer.sum(block.checksum.extent, files, job) != block.checksum.expected) {
                break;
            }
            blocks.push_back(std::move(block));
        }
    } catch (const Error&) {
        // Ignored: the walk has reached the point where the file is truncated.
    }
    return blocks;
}

BlockCursor::BlockCursor(OpenFiles& files, const Extent& contents)
    : cursor_(files, block_entries_of(files, contents)),
      value_(contents.part(0, 0)),
      sharable_bytes_(kMostSharing * contents.length) {}

bool BlockCursor::next() {
    cursor_.seek(value_.end());
    if (cursor_.at_end()) {
        return false;
    }
    const std::uint64_t shared = cursor_.read_varint();
    const std::uint64_t unshared = cursor_.read_varint();
    const std::uint64_t value_bytes = cursor_.read_varint();
    if (shared > std::min(key_.size(), sharable_bytes_) || unshared > limits::kTextBytes - shared) {
        throw cursor_.damage("a table entry has an impossible key");
    }
    sharable_bytes_ -= shared;
    key_.resize(shared);
    key_ += cursor_.read_string(unshared);
    value_ = cursor_.skip(value_bytes);
    return true;
}

std::string BlockCursor::read_value() {
    if (value_.length > limits::kMetadataBytes) {
        throw cursor_.damage("a table entry is too large to be metadata");
    }
    cursor_.seek(value_.offset);
    return cursor_.read_string(value_.length);
}

}  // namespace ckptscope
