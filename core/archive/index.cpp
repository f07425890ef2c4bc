#include "core/archive/index.h"

#include <set>

#include "core/archive/chunk_codec.h"
#include "core/archive/ckptz.pb.h"
#include "core/archive/records.h"
#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/codec/message.h"
#include "core/codec/message_view.h"
#include "core/io/folder.h"

namespace ckptscope::archive {
namespace {

using WireMember = wire::ArchiveIndex::Member;

constexpr std::uint32_t kFolderKind = 1;
constexpr std::uint32_t kLinkKind = 2;
constexpr std::size_t kLongestPath = 4095;

/// Builds a validated index: no name escapes the root or passes through a link, and no delta chain is longer
/// than the format allows.
class IndexReader {
public:
    explicit IndexReader(std::uint64_t first_place) : place_(first_place) {}

    bool add(const WireMember& message) {
        Member member{
            {.is_folder = message.kind() == kFolderKind,
             .is_link = message.kind() == kLinkKind,
             .modified = Time(std::chrono::nanoseconds(std::max<std::int64_t>(message.modified_ns(), 0))),
             .mode = message.mode(),
             .target = message.target()},
            message.name(),
            static_cast<std::uint32_t>(index_.chunks.size()),
            static_cast<std::uint32_t>(message.lengths_size()),
            message.has_crc32c() ? std::optional(message.crc32c()) : std::nullopt};
        const int count = message.lengths_size();
        if (message.kind() > kLinkKind || !take_name(member) || (count > 0 && !member.is_file()) ||
            message.widths_size() != count || message.distances_size() != count ||
            message.stored_lengths_size() != (place_ != 0 ? count : 0)) {
            return false;
        }
        for (int at = 0; at < count; ++at) {
            if (!add_chunk(message, at, member.size)) {
                return false;
            }
            member.size += message.lengths(at);
        }
        index_.members.push_back(std::move(member));
        return true;
    }

    Index finish() && { return std::move(index_); }

private:
    bool take_name(const Member& member) {
        const bool is_in_place = index_.members.empty() ? member.name.empty() && member.is_folder
                                                        : is_plain_name(base_name(member.name)) &&
                                                              !member.name.starts_with('/') &&
                                                              folders_.contains(folder_of(member.name));
        if (member.is_folder) {
            folders_.insert(member.name);
        }
        return is_in_place && member.name.size() <= kLongestPath && names_.insert(member.name).second &&
               member.is_link != member.target.empty() && member.target.size() <= kLongestPath &&
               member.target.find('\0') == std::string::npos;
    }

    bool add_chunk(const WireMember& message, int at, std::uint64_t offset) {
        const auto number = static_cast<std::uint32_t>(index_.chunks.size());
        const std::uint32_t distance = message.distances(at);
        if (number == limits::kArchiveChunks || distance > number) {
            return false;
        }
        const Chunk& chunk = index_.chunks.emplace_back(
            Chunk{.member = static_cast<std::uint32_t>(index_.members.size()),
                  .length = message.lengths(at),
                  .offset = offset,
                  .width = message.widths(at),
                  .base = distance > 0 ? std::optional(number - distance) : std::nullopt,
                  .stored_length = place_ != 0 ? message.stored_lengths(at) : 0,
                  .place = place_});
        place_ += place_ != 0 ? RecordHead::kBytes + chunk.stored_length : 0;
        chains_.push_back(chunk.base ? static_cast<std::uint8_t>(chains_[*chunk.base] + 1) : 1);
        return chunk.length > 0 && chunk.length <= kChunkBytes && std::has_single_bit(chunk.width) &&
               chunk.width <= 8 && chunk.stored_length <= kMostStoredBytes &&
               chains_.back() <= kLongestChain &&
               (!chunk.base || index_.chunks[*chunk.base].length == chunk.length);
    }

    Index index_;
    /// The offset of the next chunk. It stays 0 in a catalog.
    std::uint64_t place_;
    std::vector<std::uint8_t> chains_;
    std::set<std::string> names_;
    std::set<std::string, std::less<>> folders_;
};

/// Parses one member at a time, since a few bytes of zstd can expand to more messages than fit in memory.
std::optional<Index> index_in(const MessageView& message) {
    std::uint64_t first_place = 0;
    for (const Field& field : message) {
        if (field.key.number == wire::ArchiveIndex::kFirstChunkOffsetFieldNumber) {
            first_place = static_cast<std::uint64_t>(field.integer());
        }
    }
    IndexReader reader(first_place);
    WireMember member;
    for (const Field& field : message) {
        if (field.key.number == wire::ArchiveIndex::kMembersFieldNumber &&
            !(parse_binary(field.bytes(), member) && reader.add(member))) {
            return std::nullopt;
        }
    }
    Index index = std::move(reader).finish();
    return index.members.empty() ? std::nullopt : std::optional(std::move(index));
}

}  // namespace

std::optional<Index> Index::parse(std::string_view payload) {
    const MessageFile file{.bytes = decompressed(payload, limits::kArchiveIndexBytes).value_or("")};
    try {
        return index_in(file.root());
    } catch (const Error&) {
        return std::nullopt;
    }
}

std::string Index::payload() const {
    wire::ArchiveIndex message;
    message.set_first_chunk_offset(chunks.empty() ? 0 : chunks[0].place);
    for (const Member& member : members) {
        WireMember& out = *message.add_members();
        out.set_name(member.name);
        if (!member.is_file()) {
            out.set_kind(member.is_folder ? kFolderKind : kLinkKind);
        }
        out.set_mode(member.mode);
        out.set_modified_ns(std::chrono::nanoseconds(member.modified.time_since_epoch()).count());
        out.set_target(member.target);
        if (member.crc) {
            out.set_crc32c(*member.crc);
        }
        for (const std::uint32_t number : member.chunks()) {
            const Chunk& chunk = chunks[number];
            out.add_lengths(chunk.length);
            out.add_widths(chunk.width);
            out.add_distances(number - chunk.base.value_or(number));
            if (chunk.place != 0) {
                out.add_stored_lengths(chunk.stored_length);
            }
        }
    }
    return compressed(message.SerializeAsString());
}

std::uint64_t Index::bytes() const {
    std::uint64_t total = 0;
    for (const Member& member : members) {
        total += member.is_file() ? member.size : 0;
    }
    return total;
}

std::uint32_t Index::chunk_at(const Member& file, std::uint64_t offset) const {
    const std::span<const Chunk> own = std::span(chunks).subspan(file.first_chunk, file.chunk_count);
    const auto after = std::ranges::upper_bound(own, offset, {}, &Chunk::offset);
    return file.first_chunk + static_cast<std::uint32_t>(after - own.begin()) - 1;
}

}  // namespace ckptscope::archive
