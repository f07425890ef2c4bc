#include "core/archive/chunk_reader.h"

#include <fmt/format.h>

#include "core/archive/planes.h"
#include "core/archive/records.h"
#include "core/codec/crc32c.h"

namespace ckptscope::archive {

void ChunkReader::read(std::uint32_t number, MutableBytes out, const Shortcut& shortcut) {
    // The bytes from `shortcut` may have changed since they were decoded, so retry without it.
    if (decode(number, out, shortcut) || (shortcut && decode(number, out, {}))) {
        return;
    }
    const Chunk& chunk = archive_->index().chunks[number];
    throw Error(Error::Kind::Damaged,
                {.file = archive_->path_of(archive_->index().members[chunk.member]),
                 .offset = chunk.offset,
                 .cause = fmt::format("the archive is damaged, and has lost {} at offset {} of this file",
                                      count_of(chunk.length, "byte"), grouped(chunk.offset))});
}

std::optional<ChunkPayload> ChunkReader::stored(std::uint32_t number) {
    const Chunk& chunk = archive_->index().chunks[number];
    const MutableBytes record = record_.sized(RecordHead::kBytes + chunk.stored_length);
    if (chunk.place == 0 || !fits_within(chunk.place, record.size(), archive_->file()->size())) {
        return std::nullopt;
    }
    files_.read(archive_->file(), chunk.place, record);
    const std::optional<RecordHead> head = RecordHead::parse(record, chunk.place);
    const Bytes bytes = record.subspan(RecordHead::kBytes);
    const bool is_sound =
        head && head->kind == RecordKind::Chunk && head->number == number && head->crc == crc32c(bytes);
    const std::optional<ChunkPayload> payload = is_sound ? ChunkPayload::parse(bytes) : std::nullopt;
    return payload && (chunk.base || !payload->is_delta) ? payload : std::nullopt;
}

/// XOR commutes, so a chain is folded from its newest link back, with one link in memory at a time.
bool ChunkReader::decode(std::uint32_t number, MutableBytes out, const Shortcut& shortcut) {
    const std::vector<Chunk>& chunks = archive_->index().chunks;
    std::optional<ChunkPayload> payload = stored(number);
    if (!payload || !decoder_.decode(payload->frames, chunks[number].width, out)) {
        return false;
    }
    const std::uint32_t expected = payload->crc;
    while (payload->is_delta) {
        number = *chunks[number].base;
        if (const Bytes known = shortcut ? shortcut(number) : Bytes(); !known.empty()) {
            xor_into(out, known);
            break;
        }
        const MutableBytes link = link_.sized(out.size());
        payload = stored(number);
        if (!payload || !decoder_.decode(payload->frames, chunks[number].width, link)) {
            return false;
        }
        xor_into(out, link);
    }
    return crc32c(out) == expected;
}

}  // namespace ckptscope::archive
