#include "core/model/source/deferred_checks.h"

#include <algorithm>

namespace ckptscope {

void DeferredChecks::watch(const Checksum& checksum) {
    if (const Extent& extent = checksum.extent; extent.length > 0 && !checksum.has_passed()) {
        watched_.try_emplace({extent.file.get(), extent.offset},
                             Watched{.extent = extent, .kind = checksum.kind});
    }
}

void DeferredChecks::on_read(const File& file, std::uint64_t offset, Bytes bytes) {
    // A transposed tensor is read in countless small parts. What is not summed here is read again.
    constexpr std::size_t kMostParts = std::size_t{1} << 18U;
    const auto after = watched_.upper_bound({&file, offset});
    if (after == watched_.begin()) {
        return;
    }
    auto& [extent, kind, parts] = std::prev(after)->second;
    if (extent.file.get() != &file || offset >= extent.end()) {
        return;
    }
    const std::uint64_t skip = offset - extent.offset;
    if (parts.empty() || parts.back().skip + parts.back().length != skip) {
        if (part_count_ == kMostParts) {
            return;
        }
        ++part_count_;
        parts.push_back({.skip = skip});
    }
    bytes = bytes.first(std::min(bytes.size(), extent.length - skip));
    parts.back().crc = crc_sum(kind, bytes, parts.back().crc.value_or(0));
    parts.back().length += bytes.size();
}

void DeferredChecks::merge(DeferredChecks& other) {
    watched_.merge(other.watched_);
    for (const auto& [place, theirs] : other.watched_) {
        if (Watched& ours = watched_.at(place); ours.extent == theirs.extent && ours.kind == theirs.kind) {
            ours.parts.insert(ours.parts.end(), theirs.parts.begin(), theirs.parts.end());
        }
    }
    decoded.merge(other.decoded);
    due.insert(due.end(), other.due.begin(), other.due.end());
}

std::vector<DeferredChecks::Part> DeferredChecks::parts_of(const Checksum& checksum,
                                                           std::uint64_t most_unread) const {
    const auto found = watched_.find({checksum.extent.file.get(), checksum.extent.offset});
    const bool is_watched = found != watched_.end() && found->second.extent == checksum.extent &&
                            found->second.kind == checksum.kind;
    std::vector<Part> known = is_watched ? found->second.parts : std::vector<Part>();
    std::ranges::sort(known, {}, &Part::skip);
    std::vector<Part> parts;
    std::uint64_t position = 0;
    const auto add_unread_up_to = [&](std::uint64_t end) {
        for (; position < end; position += parts.back().length) {
            parts.push_back({.skip = position, .length = std::min(most_unread, end - position)});
        }
    };
    for (const Part& part : known) {
        if (part.skip >= position) {
            add_unread_up_to(part.skip);
            position += parts.emplace_back(part).length;
        }
    }
    add_unread_up_to(checksum.extent.length);
    return parts;
}

}  // namespace ckptscope
