#include "core/archive/unpacking.h"

#include <algorithm>

#include "core/archive/chunk_reader.h"
#include "core/archive/lanes.h"

namespace ckptscope::archive {
namespace {

struct Lane {
    ChunkReader reader;
    OpenFiles unpacked;
    Buffer bytes;
    Buffer base;
};

/// Groups the chunks by the first chunk of their delta chain, in order.
std::vector<std::vector<std::uint32_t>> chains_of(const std::vector<Chunk>& chunks) {
    std::vector<std::vector<std::uint32_t>> chains;
    std::vector<std::size_t> chain_of(chunks.size());
    for (std::uint32_t number = 0; number < chunks.size(); ++number) {
        const std::optional<std::uint32_t> base = chunks[number].base;
        chain_of[number] = base ? chain_of[*base] : chains.size();
        (base ? chains[chain_of[number]] : chains.emplace_back()).push_back(number);
    }
    return chains;
}

/// The chunks of these files and all their possible bases, in order.
std::vector<std::uint32_t> chunks_with_bases(const Index& index, std::span<const Member* const> files) {
    std::vector<bool> is_seen(index.chunks.size());
    std::vector<std::uint32_t> numbers;
    for (const Member* file : files) {
        for (const std::uint32_t own : file->chunks()) {
            for (std::optional number = own; number && !is_seen[*number];
                 number = index.chunks[*number].base) {
                is_seen[*number] = true;
                numbers.push_back(*number);
            }
        }
    }
    std::ranges::sort(numbers);
    return numbers;
}

}  // namespace

void read_back(const Archive& archive, JobContext& job) {
    if (!archive.findings().empty()) {
        throw Error(Error::Kind::Damaged, archive.findings()[0]);
    }
    const std::vector<Chunk>& chunks = archive.index().chunks;
    const std::vector<std::vector<std::uint32_t>> chains = chains_of(chunks);
    job.expect(archive.index().bytes());
    in_lanes(
        chains.size(), [&] { return Lane{ChunkReader(archive, job.link())}; },
        [&](Lane& lane, std::size_t chain) {
            std::optional<std::uint32_t> previous;
            for (const std::uint32_t number : chains[chain]) {
                const std::uint32_t length = chunks[number].length;
                lane.reader.read(number, lane.bytes.sized(length), [&](std::uint32_t base) {
                    return base == previous ? lane.base.sized(length) : Bytes();
                });
                std::swap(lane.bytes, lane.base);
                previous = number;
                job.advance(length);
            }
        });
}

std::set<std::uint32_t> lost_chunks(const Archive& archive, std::span<const Member* const> files,
                                    JobContext& job) {
    enum class State : std::uint8_t { Lost, Delta, Whole };
    const std::vector<Chunk>& chunks = archive.index().chunks;
    const std::vector<std::uint32_t> numbers = chunks_with_bases(archive.index(), files);
    std::vector<State> states(chunks.size(), State::Lost);
    job.expect(numbers.size());
    in_lanes(
        numbers.size(), [&] { return ChunkReader(archive, job.link()); },
        [&](ChunkReader& reader, std::size_t at) {
            if (const std::optional<ChunkPayload> payload = reader.stored(numbers[at])) {
                states[numbers[at]] = payload->is_delta ? State::Delta : State::Whole;
            }
            job.advance(1);
        });
    std::set<std::uint32_t> lost;
    for (const std::uint32_t number : numbers) {
        if (states[number] == State::Lost ||
            (states[number] == State::Delta && lost.contains(*chunks[number].base))) {
            lost.insert(number);
        }
    }
    return lost;
}

void unpack(const Archive& archive, const Member& file, const std::set<std::uint32_t>& lost,
            const FindUnpacked& find_unpacked, const Sink& sink, const JobLink& job) {
    const Index& index = archive.index();
    std::map<std::uint32_t, FilePtr> unpacked;
    for (const std::uint32_t number : file.chunks()) {
        const std::optional<std::uint32_t> base = index.chunks[number].base;
        if (base && !unpacked.contains(index.chunks[*base].member)) {
            const Member& other = index.members[index.chunks[*base].member];
            const FilePtr copy = find_unpacked(other);
            unpacked[index.chunks[*base].member] = copy && copy->size() == other.size ? copy : nullptr;
        }
    }
    const auto read_unpacked = [&](Lane& lane, std::uint32_t number) -> Bytes {
        const Chunk& chunk = index.chunks[number];
        const auto found = unpacked.find(chunk.member);
        const MutableBytes bytes =
            lane.base.sized(found != unpacked.end() && found->second ? chunk.length : 0);
        if (!bytes.empty()) {
            lane.unpacked.read(found->second, chunk.offset, bytes);
        }
        return bytes;
    };
    in_order(
        file.chunk_count, [&] { return Lane{ChunkReader(archive, job)}; },
        [&](Lane& lane, std::size_t at) {
            const std::uint32_t number = file.first_chunk + static_cast<std::uint32_t>(at);
            const MutableBytes bytes = lane.bytes.sized(index.chunks[number].length);
            if (lost.contains(number)) {
                std::ranges::fill(bytes, std::byte{0});
            } else {
                lane.reader.read(number, bytes, std::bind_front(read_unpacked, std::ref(lane)));
            }
            return bytes;
        },
        [&sink](std::size_t /*at*/, Bytes bytes) { sink(chars_of(bytes)); });
}

}  // namespace ckptscope::archive
