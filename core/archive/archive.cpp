#include "core/archive/archive.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "core/archive/bad_sectors.h"
#include "core/archive/chunk_codec.h"
#include "core/archive/records.h"
#include "core/base/path.h"
#include "core/codec/sniff.h"
#include "core/io/folder.h"

namespace ckptscope::archive {
namespace {

std::optional<Index> index_at(const FilePtr& file, std::uint64_t place, RecordKind kind) {
    const std::optional<std::string> payload = read_record(file, place, kind);
    return payload ? Index::parse(*payload) : std::nullopt;
}

std::string below(std::string_view folder, std::string_view name) {
    return folder.empty() ? std::string(name) : join_path(folder, name);
}

}  // namespace

Archive::Archive(FilePtr file) : file_(with_bad_sectors_zeroed(std::move(file))) {
    if (file_->fault() != nullptr) {
        throw Error(Error::Kind::InputOutput, *file_->fault());
    }
    const std::string head = read_head(file_, kHeaderBytes);
    const std::optional<std::uint32_t> version = version_in(head);
    if (version > kVersion) {
        throw unsupported(file_->path(),
                          fmt::format("this archive is of version {}, and this ckptscope knows version {}",
                                      *version, kVersion),
                          "Open it with a later release.");
    }
    if (!read_index()) {
        salvage(head.starts_with(kMagic));
    } else if (!version || !read_record(file_, kHeaderBytes, RecordKind::Catalog)) {
        findings_.push_back(
            Finding::warning({.file = file_->path(),
                              .cause = "the archive's start is damaged, so its index is used instead"}));
    }
    for (const Member& member : index_.members) {
        by_name_.emplace(member.name, &member);
    }
}

bool Archive::read_index() {
    constexpr std::uint64_t kEndBytes = RecordHead::kBytes + sizeof(std::uint64_t);
    const std::optional<std::string> end =
        read_record(file_, file_->size() - std::min(file_->size(), kEndBytes), RecordKind::End);
    std::optional<Index> index = end && end->size() == sizeof(std::uint64_t)
                                     ? index_at(file_, load<std::uint64_t>(bytes_of(*end)), RecordKind::Index)
                                     : std::nullopt;
    if (!index) {
        return false;
    }
    index_ = *std::move(index);
    return true;
}

void Archive::salvage(bool has_header) {
    std::optional<Index> index = index_at(file_, kHeaderBytes, RecordKind::Catalog);
    scan_records(file_, [&](const RecordHead& head) {
        if (head.kind == RecordKind::Chunk && index && head.number < index->chunks.size() &&
            head.length <= kMostStoredBytes) {
            index->chunks[head.number].place = head.place;
            index->chunks[head.number].stored_length = head.length;
        } else if (head.kind == RecordKind::Index) {
            if (std::optional<Index> whole = index_at(file_, head.place, head.kind)) {
                index = std::move(whole);
            }
        }
    });
    if (!index && has_header) {
        throw damaged(file_->path(),
                      "the archive is cut short or damaged, and both lists of its files are lost");
    }
    if (!index) {
        throw Error(Error::Kind::Unrecognised,
                    detect_placeholder(file_).value_or(Problem{
                        .file = file_->path(), .cause = "this is named as an archive, but is not one"}));
    }
    index_ = *std::move(index);
    report_losses();
}

void Archive::report_losses() {
    std::vector<std::string> lost;
    for (const Member& member : index_.members) {
        const auto is_lost = [this](std::uint32_t number) { return index_.chunks[number].place == 0; };
        if (std::ranges::any_of(member.chunks(), is_lost)) {
            lost.push_back((is_gone(member) ? "" : "part of ") + member.name);
        }
    }
    constexpr std::string_view kCause = "the archive is cut short, or its end is damaged";
    findings_.push_back(
        lost.empty()
            ? Finding::warning(
                  {.file = file_->path(), .cause = fmt::format("{}, but all its files are there", kCause)})
            : Finding::error({.file = file_->path(),
                              .cause = fmt::format("{}, and it has lost {}", kCause, listed(lost, 8)),
                              .hint = "The rest can be read and extracted."}));
}

const Member* Archive::find(std::string_view name) const {
    const auto found = by_name_.find(name);
    return found != by_name_.end() ? found->second : nullptr;
}

const Member* Archive::resolve(std::string_view name) const {
    constexpr int kMostLinks = 40;
    std::optional<std::string> wanted(name);
    for (int links = 0; wanted && links < kMostLinks; ++links) {
        std::string_view known = *wanted;
        while (find(known) == nullptr) {
            known = folder_of(known);
        }
        const Member* member = find(known);
        if (!member->is_link) {
            return known == *wanted ? member : nullptr;
        }
        wanted = resolve_link_name(known, member->target + wanted->substr(known.size()));
    }
    return nullptr;
}

std::vector<const Member*> Archive::members_in(const Member& folder) const {
    const std::string prefix = below(folder.name, {});
    std::vector<const Member*> members;
    for (auto next = by_name_.upper_bound(prefix); next != by_name_.end() && next->first.starts_with(prefix);
         ++next) {
        if (folder_of(next->first) == folder.name) {
            members.push_back(next->second);
        }
    }
    return members;
}

std::string Archive::path_of(const Member& member) const {
    return member.name.empty() ? file_->path() : join_path(file_->path(), member.name);
}

std::uint64_t Archive::bytes_left(const Member& file) const {
    for (const std::uint32_t number : file.chunks() | std::views::reverse) {
        if (const Chunk& chunk = index_.chunks[number]; chunk.place != 0) {
            return chunk.offset + chunk.length;
        }
    }
    return 0;
}

std::optional<std::string> resolve_link_name(std::string_view link, std::string_view target) {
    if (target.starts_with('/')) {
        return std::nullopt;
    }
    std::string name(folder_of(link));
    for (const std::string_view part : split(target, '/')) {
        if (part == "..") {
            if (name.empty()) {
                return std::nullopt;
            }
            name.resize(folder_of(name).size());
        } else if (!part.empty() && part != ".") {
            name = below(name, part);
        }
    }
    return name;
}

}  // namespace ckptscope::archive
