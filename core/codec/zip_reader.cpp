#include <fmt/format.h>

#include <set>

#include "core/base/limits.h"
#include "core/codec/byte_cursor.h"
#include "core/codec/gzip.h"
#include "core/codec/zip.h"
#include "core/codec/zip_records.h"

namespace ckptscope {
namespace {

using namespace zip;

template <typename T>
T field(std::string_view record, std::size_t offset) {
    return load<T>(bytes_of(record), offset);
}

std::string read_part(const Extent& archive, std::uint64_t skip, std::uint64_t most) {
    return skip < archive.length ? read_bytes(archive.part(skip, std::min(most, archive.length - skip)), most)
                                 : "";
}

/// Where the end record starts.
std::optional<std::uint64_t> find_end(const Extent& archive) {
    for (const std::uint64_t reach : {kEndBytes, kEndBytes + kMost16}) {  // Few zips have a comment.
        const std::uint64_t start = archive.length - std::min(reach, archive.length);
        const std::string tail = read_part(archive, start, reach);
        for (std::size_t at = tail.size(); at > 0 && (at = tail.rfind(kEnd, at - 1)) != std::string::npos;) {
            // A file may be padded with zeros. Any other byte after the record means it belongs to a member.
            if (tail.size() - at >= kEndBytes &&
                tail.find_first_not_of('\0', at + kEndBytes + field<std::uint16_t>(tail, at + 20)) ==
                    std::string::npos) {
                return start + at;
            }
        }
    }
    return std::nullopt;
}

Extent find_directory(const Extent& archive) {
    const std::optional<std::uint64_t> end = find_end(archive);
    if (!end) {
        throw damaged(archive.file->path(), "the zip is truncated: its directory is missing");
    }
    const std::string record = read_part(archive, *end, kEndBytes);
    std::uint64_t size = field<std::uint32_t>(record, 12);
    std::uint64_t offset = field<std::uint32_t>(record, 16);
    const std::string locator =
        *end >= kLocatorBytes ? read_part(archive, *end - kLocatorBytes, kLocatorBytes) : "";
    if (locator.starts_with(kLocator)) {
        const std::string wide = read_part(archive, field<std::uint64_t>(locator, 8), kWideEndBytes);
        if (wide.size() == kWideEndBytes && wide.starts_with(kWideEnd)) {
            size = field<std::uint64_t>(wide, 40);
            offset = field<std::uint64_t>(wide, 48);
        }
    }
    if (!fits_within(offset, size, archive.length) || size > limits::kMetadataBytes) {
        throw damaged(archive.file->path(), "the zip's directory is not where its end says");
    }
    return archive.part(offset, size);
}

/// Replaces each number that overflowed its field with its value from the zip64 extra field.
void widen(std::string_view extra, std::initializer_list<std::uint64_t*> numbers) {
    while (extra.size() >= 4) {
        std::string_view body = extra.substr(4, field<std::uint16_t>(extra, 2));
        const bool is_wide = field<std::uint16_t>(extra, 0) == kWideField;
        extra.remove_prefix(4 + body.size());
        for (std::uint64_t* number : numbers) {
            if (is_wide && *number == kMost32 && body.size() >= sizeof(*number)) {
                *number = field<std::uint64_t>(body, 0);
                body.remove_prefix(sizeof(*number));
            }
        }
    }
}

struct Listed {
    std::string name;
    std::uint16_t flags = 0;
    std::uint16_t method = 0;
    std::uint32_t crc = 0;
    std::uint64_t packed = 0;
    std::uint64_t size = 0;
    std::uint64_t offset = 0;
};

Listed read_listed(ByteCursor& directory) {
    const std::string record = directory.read_string(kListedBytes);
    if (!record.starts_with(kListed)) {
        throw directory.damage("the zip's directory is corrupt");
    }
    Listed listed{.name = directory.read_string(field<std::uint16_t>(record, 28)),
                  .flags = field<std::uint16_t>(record, 8),
                  .method = field<std::uint16_t>(record, 10),
                  .crc = field<std::uint32_t>(record, 16),
                  .packed = field<std::uint32_t>(record, 20),
                  .size = field<std::uint32_t>(record, 24),
                  .offset = field<std::uint32_t>(record, 42)};
    widen(directory.read_string(field<std::uint16_t>(record, 30)),
          {&listed.size, &listed.packed, &listed.offset});
    directory.skip(field<std::uint16_t>(record, 32));
    return listed;
}

std::uint64_t header_bytes(std::string_view local) {
    return kLocalBytes + field<std::uint16_t>(local, 26) + field<std::uint16_t>(local, 28);
}

/// `limit` is where the next member or the directory starts.
ZipMember zip_member_from(const Listed& listed, std::uint64_t limit, const Extent& archive,
                          OpenFiles& files) {
    constexpr std::uint64_t kBestRatio = 1032;  // Deflate's maximum.
    const auto lost = [&](std::string_view cause) {
        const Problem why{.file = archive.file->path(),
                          .cause = fmt::format("the member {} {}", listed.name, cause)};
        return ZipMember{.name = listed.name,
                         .data = {.bytes = {.file = unavailable_file(why), .length = listed.size}}};
    };
    if ((listed.flags & kEncrypted) != 0 || (listed.method != kStored && listed.method != kDeflated)) {
        return lost("is encrypted, or compressed with a method other than deflate");
    }
    std::string local(kLocalBytes + listed.name.size(), '\0');
    if (fits_within(listed.offset, local.size(), archive.length)) {
        files.read(archive.file, archive.offset + listed.offset, std::as_writable_bytes(std::span(local)));
    }
    if (!local.starts_with(kLocal)) {
        return lost("has lost its local header");
    }
    const std::uint64_t start = listed.offset + header_bytes(local);
    if (field<std::uint16_t>(local, 26) != listed.name.size() || !fits_within(start, listed.packed, limit) ||
        (listed.method == kStored ? listed.size != listed.packed
                                  : listed.size / kBestRatio > listed.packed)) {
        return lost("does not match the zip's directory");
    }
    Blob blob{.bytes = archive.part(start, listed.packed)};
    if (listed.method == kDeflated) {
        blob = {.bytes = Extent::whole(inflated(blob.bytes, listed.size)), .packed = blob.bytes};
    }
    if (listed.crc != 0) {
        blob.checksum = {.extent = blob.bytes, .expected = listed.crc, .kind = Crc::Zlib};
    }
    return {.name = listed.name, .data = std::move(blob), .is_misnamed = !local.ends_with(listed.name)};
}

}  // namespace

bool starts_as_zip(std::string_view head) {
    return head.starts_with(kLocal);
}

bool has_zip_end(const Extent& archive) {
    return find_end(archive).has_value();
}

std::string first_zip_name(const FilePtr& archive) {
    const std::string local = read_head(archive, kLocalBytes);
    return local.size() == kLocalBytes && starts_as_zip(local)
               ? read_part(Extent::whole(archive), kLocalBytes, field<std::uint16_t>(local, 26))
               : "";
}

std::vector<ZipMember> list_zip(const Extent& archive, const JobContext& job) {
    require_present(archive);
    OpenFiles files;
    const Extent directory = find_directory(archive);
    std::vector<Listed> all;
    std::set<std::uint64_t> starts = {directory.offset - archive.offset};
    for (ByteCursor cursor(files, directory); !cursor.at_end();) {
        job.throw_if_cancelled();
        starts.insert(all.emplace_back(read_listed(cursor)).offset);
    }
    std::vector<ZipMember> members;
    for (const Listed& listed : all) {
        job.throw_if_cancelled();
        if (!listed.name.ends_with('/')) {
            const auto next = starts.upper_bound(listed.offset);
            const std::uint64_t limit =
                next != starts.end() ? std::min(*next, archive.length) : archive.length;
            members.push_back(zip_member_from(listed, limit, archive, files));
        }
    }
    return members;
}

std::vector<ZipMember> list_zip_remains(
    const Extent& archive, const std::function<std::uint64_t(const std::string&, const Extent&)>& size_of) {
    constexpr std::uint64_t kReach = 512;  // Past a descriptor, and past a short member of unknown size.
    std::vector<ZipMember> members;
    for (std::uint64_t at = 0; at < archive.length;) {
        const std::size_t gap = read_part(archive, at, kReach).find(kLocal);
        const std::string local = gap != std::string::npos ? read_part(archive, at + gap, kLocalBytes) : "";
        if (local.size() < kLocalBytes || !fits_within(at + gap, header_bytes(local), archive.length)) {
            break;
        }
        const std::string header = read_part(archive, at + gap, header_bytes(local));
        std::string name = header.substr(kLocalBytes, field<std::uint16_t>(local, 26));
        std::uint64_t packed = field<std::uint32_t>(local, 18);
        std::uint64_t size = field<std::uint32_t>(local, 22);
        widen(std::string_view(header).substr(kLocalBytes + name.size()), {&size, &packed});
        at += gap + header.size();
        packed = packed > 0 ? packed : size_of(name, archive.part(at, archive.length - at));
        members.push_back({.name = std::move(name), .data = {.bytes = archive.part(at, packed)}});
        at += std::min(packed, archive.length);
    }
    return members;
}

}  // namespace ckptscope
