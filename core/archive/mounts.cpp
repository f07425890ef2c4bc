#include "core/archive/mounts.h"

#include <cerrno>

#include "core/base/path.h"
#include "core/io/local_storage.h"

namespace ckptscope::archive {
namespace {

constexpr std::size_t kMostMounts = 4;

/// The member that a name resolves to. A file that is completely lost counts as missing.
const Member* member_at(const Archive& archive, std::string_view name) {
    const Member* member = archive.resolve(name);
    return member != nullptr && !archive.is_gone(*member) ? member : nullptr;
}

Entry entry_of(const Archive& archive, std::string_view name, const Member* member) {
    if (member == nullptr) {
        return {.name = std::string(base_name(name))};
    }
    return {.name = std::string(base_name(name)),
            .kind = member->is_folder ? Entry::Kind::Folder : Entry::Kind::File,
            .size = archive.bytes_left(*member),
            .modified = member->modified};
}

}  // namespace

std::string name_within(std::string_view root, std::string_view path) {
    return std::string(path.substr(std::min(path.size(), join_path(root, {}).size())));
}

std::shared_ptr<const Mounts> Mounts::charged_to(const JobLink& job) const {
    const auto mounts = std::make_shared<Mounts>(*this);
    const std::shared_ptr<const Storage> outer = outer_->for_job(job);
    mounts->outer_ = outer ? outer : outer_;
    mounts->job_ = job;
    return mounts;
}

std::optional<std::string> Mounts::archive_around(const std::string& path) const {
    for (std::size_t at = path.find(kArchiveExtension); at != std::string::npos;
         at = path.find(kArchiveExtension, at + 1)) {
        if (std::string archive = path.substr(0, at + kArchiveExtension.size());
            is_within(path, archive) && outer_->is_file(archive)) {
            return archive;
        }
    }
    return std::nullopt;
}

void Mounts::require_changeable(const std::string& path) const {
    require_local(path);
    if (const std::optional<std::string> archive = archive_around(path)) {
        throw bad_request_for(*archive, "this is an archive, which can only be read",
                              "Extract it, and work on the copy.");
    }
}

Mounts::Mount Mounts::mount(const std::string& archive) const {
    const FilePtr file = outer_->file(archive);
    auto& [mutex, mounts] = *recent_;
    const std::scoped_lock lock(mutex);
    const auto known =
        std::ranges::find(mounts, archive, [](const Mount& each) { return each.archive->file()->path(); });
    if (known != mounts.end() && !file->identity().empty() &&
        known->archive->file()->identity() == file->identity()) {
        mounts.splice(mounts.begin(), mounts, known);
        return mounts.front();
    }
    if (known != mounts.end()) {
        mounts.erase(known);
    }
    mounts.push_front({std::make_shared<const Archive>(file), std::make_shared<ChunkCache>()});
    mounts.resize(std::min(mounts.size(), kMostMounts));
    return mounts.front();
}

std::optional<Entry> Mounts::status(const std::string& path) const {
    const std::optional<std::string> root = archive_around(path);
    if (!root) {
        return outer_->status(path);
    }
    if (*root == path) {
        return Entry{.name = std::string(base_name(path)),
                     .kind = Entry::Kind::Folder,
                     .modified = outer_->status(path).value_or(Entry()).modified};
    }
    const ArchivePtr archive = open(*root);
    const Member* member = member_at(*archive, name_within(*root, path));
    return member != nullptr ? std::optional(entry_of(*archive, path, member)) : std::nullopt;
}

std::shared_ptr<const Listing> Mounts::list(const std::string& folder) const {
    const std::optional<std::string> root = archive_around(folder);
    if (!root) {
        return outer_->list(folder);
    }
    const ArchivePtr archive = open(*root);
    const Member* listed = archive->resolve(name_within(*root, folder));
    if (listed == nullptr || !listed->is_folder) {
        throw Error(Error::Kind::NotFound, {.file = folder, .cause = "the archive has no such folder"});
    }
    Listing entries;
    for (const Member* member : archive->members_in(*listed)) {
        if (!archive->is_gone(*member)) {
            entries.push_back(entry_of(*archive, member->name, member_at(*archive, member->name)));
        }
    }
    return std::make_shared<const Listing>(std::move(entries));
}

FilePtr Mounts::file(const std::string& path) const {
    try {
        const std::optional<std::string> root = archive_around(path);
        if (!root || *root == path) {
            return outer_->file(path);
        }
        const auto [archive, cache] = mount(*root);
        const Member* member = archive->resolve(name_within(*root, path));
        if (member == nullptr || member->is_folder) {
            return unavailable_file(
                {.file = path,
                 .cause = member == nullptr ? "the file is missing" : "this is not a regular file",
                 .error_number = member == nullptr ? ENOENT : 0});
        }
        return archive->is_gone(*member)
                   ? unavailable_file({.file = path, .cause = "the archive has lost this file"})
                   : archived_file(archive, cache, *member, path, job_);
    } catch (const Error& error) {
        return unavailable_file({.file = path, .cause = error.problem().cause});
    }
}

void Mounts::visit(const std::string& folder, const EntryVisitor& visitor) const {
    archive_around(folder) ? Storage::visit(folder, visitor) : outer_->visit(folder, visitor);
}

std::string Mounts::canonical(const std::string& folder) const {
    const std::optional<std::string> root = archive_around(folder);
    if (!root) {
        return outer_->canonical(folder);
    }
    const std::string name = name_within(*root, folder);
    const ArchivePtr archive = name.empty() ? nullptr : open(*root);
    const Member* member = archive ? archive->resolve(name) : nullptr;
    const std::string inner = member != nullptr ? member->name : name;
    return inner.empty() ? outer_->canonical(*root) : join_path(outer_->canonical(*root), inner);
}

}  // namespace ckptscope::archive
