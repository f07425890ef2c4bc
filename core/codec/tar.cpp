#include "core/codec/tar.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/codec/byte_cursor.h"

namespace ckptscope {
namespace {

using namespace std::string_view_literals;

struct HeaderField {
    std::size_t offset;
    std::size_t size;

    std::string_view in(std::string_view header) const { return header.substr(offset, size); }
    void put(std::string& header, std::string_view text) const { text.copy(&header[offset], size); }
};

constexpr HeaderField kName{0, 100};
constexpr HeaderField kModeAndOwner{100, 24};
constexpr HeaderField kSize{124, 12};
constexpr HeaderField kTime{136, 12};
constexpr HeaderField kChecksum{148, 8};
constexpr HeaderField kType{156, 1};
constexpr HeaderField kLinkName{157, 100};
constexpr HeaderField kMagicField{257, 8};
constexpr HeaderField kOwnerNames{265, 64};
constexpr HeaderField kPrefix{345, 155};

constexpr std::uint64_t kLargestOctalSize = (std::uint64_t{1} << 33U) - 1;

std::string_view before_nul(std::string_view text) {
    return text.substr(0, text.find('\0'));
}

std::string tidy(std::string_view name) {
    while (name.starts_with("./")) {
        name.remove_prefix(2);
    }
    return std::string(name);
}

/// Octal, or big-endian binary after a first byte of 0x80.
std::optional<std::uint64_t> number_in(std::string_view field) {
    const bool is_binary = field.front() == '\x80';
    std::uint64_t number = 0;
    for (const char digit : is_binary ? field.substr(1) : trimmed(before_nul(field))) {
        if (number >> 54U != 0 || (!is_binary && (digit < '0' || digit > '7'))) {
            return std::nullopt;
        }
        const auto byte = static_cast<unsigned char>(digit);
        number = is_binary ? (number << 8U) | byte : (number << 3U) | (byte & 7U);
    }
    return number;
}

std::uint64_t checksum_of(std::string header) {
    kChecksum.put(header, "        ");
    std::uint64_t sum = 0;
    for (const char byte : header) {
        sum += static_cast<unsigned char>(byte);
    }
    return sum;
}

std::string header_block(std::string_view name, std::uint64_t size, std::string_view type,
                         std::string_view like = {}) {
    std::string header(kTarBlockBytes, '\0');
    kName.put(header, name);
    kModeAndOwner.put(header, fmt::format("0000644{0}0000000{0}0000000", '\0'));
    kSize.put(header, size <= kLargestOctalSize
                          ? fmt::format("{:011o}", size)
                          : std::string("\x80\0\0\0"sv).append(chars_of(bytes_of(__builtin_bswap64(size)))));
    kTime.put(header, "00000000000");
    if (!like.empty()) {
        for (const HeaderField& kept : {kModeAndOwner, kTime, kOwnerNames}) {
            kept.put(header, kept.in(like));
        }
    }
    kType.put(header, type);
    kMagicField.put(header, "ustar  ");
    kChecksum.put(header, fmt::format("{:06o}{} ", checksum_of(header), '\0'));
    return header;
}

class Lister {
public:
    explicit Lister(const FilePtr& archive) : archive_(archive), cursor_(files_, Extent::whole(archive)) {}

    /// False at the end.
    bool read_member(TarListing& listing) {
        if (cursor_.at_end()) {
            return false;
        }
        const std::string header = cursor_.read_string(std::min(cursor_.remaining(), kTarBlockBytes));
        if (header.find_first_not_of('\0') == std::string::npos) {
            require_only_zeros();
            return false;
        }
        const std::optional<std::uint64_t> size =
            starts_as_tar(header) ? number_in(kSize.in(header)) : std::nullopt;
        if (!size) {
            cursor_.seek(cursor_.position() - header.size());
            throw cursor_.damage(header.size() < kTarBlockBytes
                                     ? "the archive is cut short in a member's header"
                                     : "a member's header is corrupt");
        }
        Extent data{.file = archive_, .offset = cursor_.position(), .length = *size};
        const char type = kType.in(header)[0];
        next_.start = next_.start.value_or(data.offset - kTarBlockBytes);
        if (type == 'L' || type == 'K' || type == 'x') {
            read_extension(type, data);
        } else {
            const Extensions given = std::exchange(next_, {});
            data.length = given.size.value_or(data.length);
            add(listing, header, given, data);
        }
        cursor_.skip(std::min(cursor_.remaining(), data.length));
        cursor_.skip(std::min(cursor_.remaining(), tar_padding(data.length).size()));
        return true;
    }

private:
    /// What extended headers say about the next member.
    struct Extensions {
        std::optional<std::string> name;
        std::optional<std::string> link;
        std::optional<std::uint64_t> size;
        /// Where the first of its headers lies.
        std::optional<std::uint64_t> start;
    };

    /// A crash can leave a hole of zeros, which looks like the end.
    void require_only_zeros() {
        const std::uint64_t end = cursor_.position();
        while (!cursor_.at_end()) {
            const std::string rest = cursor_.read_string(std::min(cursor_.remaining(), limits::kMiB));
            if (rest.find_first_not_of('\0') != std::string::npos) {
                cursor_.seek(end - kTarBlockBytes);
                throw cursor_.damage("the archive continues after a block of zeros");
            }
        }
    }

    void read_extension(char type, const Extent& data) {
        if (data.length > limits::kMiB) {
            throw cursor_.damage("a member's extended header is too long");
        }
        const std::string text = cursor_.read_string(data.length);
        cursor_.seek(data.offset);
        if (type != 'x') {
            (type == 'L' ? next_.name : next_.link) = before_nul(text);
            return;
        }
        // Each record is "LENGTH KEY=VALUE\n".
        for (std::string_view rest = text; !rest.empty();) {
            const std::size_t space = rest.find(' ');
            const std::size_t length = parse_number<std::size_t>(rest.substr(0, space)).value_or(0);
            if (space == std::string_view::npos || length < space + 2 || length > rest.size()) {
                throw cursor_.damage("a member's extended header is corrupt");
            }
            const std::string_view record = rest.substr(space + 1, length - space - 2);
            const std::string_view value = record.substr(record.find('=') + 1);
            if (record.starts_with("path=")) {
                next_.name = value;
            } else if (record.starts_with("linkpath=")) {
                next_.link = value;
            } else if (record.starts_with("size=")) {
                next_.size = parse_number<std::int64_t>(value);
            }
            rest.remove_prefix(length);
        }
    }

    void add(TarListing& listing, std::string_view header, const Extensions& given, const Extent& data) {
        std::string name(before_nul(kName.in(header)));
        if (const std::string_view prefix = before_nul(kPrefix.in(header));
            !prefix.empty() && kMagicField.in(header).starts_with("ustar\0"sv)) {
            name = fmt::format("{}/{}", prefix, name);
        }
        name = tidy(given.name.value_or(name));
        const char type = kType.in(header)[0];
        const std::string link = tidy(given.link.value_or(std::string(before_nul(kLinkName.in(header)))));
        const std::uint64_t start = given.start.value_or(0);
        TarEntry& entry = listing.entries.emplace_back();
        entry.name = name;
        entry.stored = {.file = archive_, .offset = start, .length = data.end() - start};
        entry.header = {.file = archive_, .offset = data.offset - kTarBlockBytes, .length = kTarBlockBytes};
        entry.linked_to = type == '1' ? link : "";
        const auto target = data_of_.find(link);
        if (type == '1' && target != data_of_.end()) {
            listing.members.push_back({.name = name, .data = target->second});
        } else if ((type == '0' || type == '\0' || type == '7') && !name.empty() && !name.ends_with('/')) {
            listing.members.push_back({.name = name, .data = data});
            data_of_.insert_or_assign(name, data);
        } else if (type == '2') {
            listing.links.push_back(name);
        } else if (type == 'S') {
            throw damaged(
                archive_->path(),
                fmt::format("the member {} is stored sparse, so neither it nor the rest is read", name),
                "Unpack the archive with tar.");
        }
    }

    FilePtr archive_;
    OpenFiles files_;
    ByteCursor cursor_;
    Extensions next_;
    std::map<std::string, Extent> data_of_;
};

}  // namespace

bool starts_as_tar(std::string_view head) {
    return head.size() >= kTarBlockBytes &&
           number_in(kChecksum.in(head)) == checksum_of(std::string(head.substr(0, kTarBlockBytes)));
}

TarListing list_tar(const FilePtr& archive, JobContext& job, std::size_t most) {
    TarListing listing;
    Lister lister(archive);
    try {
        for (std::size_t count = 0; lister.read_member(listing); job.throw_if_cancelled()) {
            if (++count == most) {
                throw damaged(archive->path(),
                              fmt::format("only the first {} members are read", grouped(most)));
            }
        }
    } catch (const Error& error) {
        if (error.kind() != Error::Kind::Damaged) {
            throw;
        }
        listing.damage = error.problem();
    }
    return listing;
}

std::string tar_header(std::string_view name, std::uint64_t size, std::string_view like) {
    std::string blocks;
    if (name.size() > kName.size) {
        blocks = header_block("././@LongLink", name.size() + 1, "L");
        blocks.append(name).append(1, '\0').append(tar_padding(name.size() + 1));
    }
    return blocks + header_block(name, size, "0", like);
}

std::string tar_padding(std::uint64_t size) {
    std::string zeros((kTarBlockBytes - (size % kTarBlockBytes)) % kTarBlockBytes, '\0');
    return zeros;
}

}  // namespace ckptscope
