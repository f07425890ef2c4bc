#include "core/archive/packing.h"

#include <fmt/format.h>

#include "core/archive/chunk_codec.h"
#include "core/archive/lanes.h"
#include "core/archive/records.h"
#include "core/base/limits.h"
#include "core/codec/crc32c.h"

namespace ckptscope::archive {
namespace {

constexpr std::uint64_t kSamples = 128;
constexpr std::uint32_t kSampleBytes = 64 * 1024;

/// Finds each chunk's base: the last chunk with the same key, unless its chain is already at full length.
class Chains {
public:
    std::optional<std::uint32_t> link(std::uint64_t key, std::uint32_t length, std::uint32_t number) {
        End& end = ends_[{key, length}];
        const std::optional<std::uint32_t> base = end.links > 0 ? std::optional(end.number) : std::nullopt;
        end = {.number = number, .links = (end.links + 1) % kLongestChain};
        return base;
    }

private:
    struct End {
        std::uint32_t number = 0;
        std::uint32_t links = 0;
    };

    std::map<std::pair<std::uint64_t, std::uint32_t>, End> ends_;
};

/// A part of a chunk that represents `weight` bytes of the archive's files.
struct Sample {
    std::uint32_t chunk = 0;
    std::uint32_t skip = 0;
    std::uint32_t length = 0;
    std::uint64_t weight = 0;
};

std::vector<Sample> samples_of(const Index& catalog) {
    const std::uint64_t total = catalog.bytes();
    const std::uint64_t stride = total / kSamples;
    std::vector<Sample> samples;
    std::uint64_t next = stride / 2;
    std::uint64_t start = 0;
    for (std::uint32_t number = 0; number < catalog.chunks.size(); ++number) {
        const std::uint32_t length = catalog.chunks[number].length;
        if (stride < kSampleBytes) {  // Small enough to measure in full.
            samples.push_back({.chunk = number, .length = length, .weight = length});
            continue;
        }
        for (; next < start + length; next += stride) {
            const auto skip = static_cast<std::uint32_t>(next - start) / kSampleBytes * kSampleBytes;
            samples.push_back({number, skip, std::min(kSampleBytes, length - skip), stride});
        }
        start += length;
    }
    return samples;
}

}  // namespace

/// Reads and encodes chunks. A base is re-read from its own file, so that the archive can store the saves one
/// after another, and truncation loses only the last ones.
class Packing::Lane {
public:
    explicit Lane(const Packing& packing) : packing_(&packing) {}

    /// The payload for a part of a chunk. Valid until the next call.
    Bytes encode(const Chunk& chunk, std::uint32_t skip, std::uint32_t length) {
        const auto read = [&](const Chunk& from, Buffer& buffer) {
            const MutableBytes bytes = buffer.sized(length);
            files_.read(packing_->files_[from.member], from.offset + skip, bytes);
            return bytes;
        };
        return encoder_.encode(
            read(chunk, values_), chunk.width,
            chunk.base ? read(packing_->catalog_.chunks[*chunk.base], base_) : MutableBytes());
    }

private:
    const Packing* packing_;
    OpenFiles files_;
    ChunkEncoder encoder_;
    Buffer values_;
    Buffer base_;
};

Packing::Packing(std::vector<Item> items, const TensorMap& tensors) {
    std::vector<Chunk>& chunks = catalog_.chunks;
    Chains chains;
    for (auto& [member, file] : items) {
        member.size = file ? file->size() : 0;
        member.first_chunk = static_cast<std::uint32_t>(chunks.size());
        for (const Span& span : file ? tensors.spans_of(*file) : std::vector<Span>()) {
            for (std::uint64_t done = 0; done < span.length; done += kChunkBytes) {
                const auto number = static_cast<std::uint32_t>(chunks.size());
                if (number == limits::kArchiveChunks) {
                    throw bad_request(
                        fmt::format("an archive holds at most {}", count_of(limits::kArchiveChunks, "chunk")),
                        "Pack fewer saves at a time.");
                }
                const auto length =
                    static_cast<std::uint32_t>(std::min<std::uint64_t>(kChunkBytes, span.length - done));
                chunks.push_back({.member = static_cast<std::uint32_t>(files_.size()),
                                  .length = length,
                                  .offset = span.offset + done,
                                  .width = span.width,
                                  .base = chains.link(key_of(span.key, done), length, number)});
            }
        }
        member.chunk_count = static_cast<std::uint32_t>(chunks.size()) - member.first_chunk;
        catalog_.members.push_back(std::move(member));
        files_.push_back(std::move(file));
    }
}

std::uint64_t Packing::estimate(const JobContext& job) const {
    const std::vector<Sample> samples = samples_of(catalog_);
    std::atomic<std::uint64_t> total = kHeaderBytes + (2 * catalog_.payload().size()) +
                                       ((catalog_.chunks.size() + 3) * (RecordHead::kBytes + 3));
    in_lanes(
        samples.size(), [this] { return Lane(*this); },
        [&](Lane& lane, std::size_t at) {
            job.throw_if_cancelled();
            const Sample& sample = samples[at];
            total += lane.encode(catalog_.chunks[sample.chunk], sample.skip, sample.length).size() *
                     sample.weight / sample.length;
        });
    return total;
}

void Packing::write(const Sink& sink) const {
    RecordWriter records(sink);
    records.write(RecordKind::Catalog, bytes_of(catalog_.payload()));
    Index index = catalog_;
    in_order(
        index.chunks.size(), [this] { return Lane(*this); },
        [this](Lane& lane, std::size_t number) {
            return lane.encode(catalog_.chunks[number], 0, catalog_.chunks[number].length);
        },
        [&](std::size_t number, Bytes payload) {
            Chunk& chunk = index.chunks[number];
            chunk.stored_length = static_cast<std::uint32_t>(payload.size());
            chunk.place = records.write(RecordKind::Chunk, payload, static_cast<std::uint32_t>(number));
            std::optional<std::uint32_t>& crc = index.members[chunk.member].crc;
            crc = crc32c_join(crc.value_or(0), ChunkPayload::parse(payload)->crc, chunk.length);
        });
    const std::uint64_t place = records.write(RecordKind::Index, bytes_of(index.payload()));
    records.write(RecordKind::End, bytes_of(place));
}

}  // namespace ckptscope::archive
