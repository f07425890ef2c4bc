#include "core/io/folder.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/io/local_storage.h"

namespace ckptscope {

Folder::Folder(const Storage& storage, std::string path, bool keeps_ledger_beside)
    : storage_(&storage), writer_(storage.writer()), path_(std::move(path)) {
    require_local(path_);
    if (writer_ == nullptr) {
        throw Error(Error::Kind::Forbidden, {.file = path_, .cause = "this location can only be read"});
    }
    if (keeps_ledger_beside || has_ledger_beside(storage, path_)) {
        ledger_beside_ = ledger_beside(storage, path_);
    }
}

std::string Folder::path_of(std::string_view name) const {
    // A trainer's hook knows only the run's own folder.
    const bool is_beside = keeps_ledger_beside() && is_within(name, kLedgerName) &&
                           !is_within(name, join_path(kLedgerName, "live"));
    return is_beside ? ledger_beside_ + std::string(name.substr(kLedgerName.size())) : join_path(path_, name);
}

std::string Folder::operator/(std::string_view name) const {
    std::string path = path_;
    if (name.empty()) {
        return path;
    }
    for (const std::string_view part : split(name, '/')) {
        if (!is_plain_name(part)) {
            throw bad_request_for(path_, fmt::format("\"{}\" is no name in this folder", name));
        }
        if (const std::optional<Node> passed = path == path_ ? std::nullopt : writer_->node(path);
            passed && passed->is_link) {
            throw Error(
                Error::Kind::Forbidden,
                {.file = path, .cause = "this is a link, and ckptscope changes nothing through a link"});
        }
        path = path_of({name.begin(), part.end()});
    }
    return path_of(name);
}

void Folder::keeping_time_of(std::string_view name, const std::function<void()>& change) const {
    const std::optional<Node> before = name.empty() ? std::nullopt : node(name);
    change();
    if (before && before->is_folder && has(name)) {
        writer_->set_attributes(*this / name, *before);
    }
}

std::vector<std::string> Folder::names_in(std::string_view name) const {
    std::vector<std::string> names;
    const std::string path = *this / name;
    const std::optional<Node> found = writer_->node(path);
    if (name.empty() ? storage_->is_folder(path) : found && found->is_folder) {
        const std::shared_ptr<const Listing> listing = storage_->list(path);
        std::ranges::transform(*listing, std::back_inserter(names), &Entry::name);
    }
    return names;
}

void Folder::walk(const std::string& name,
                  const std::function<void(const std::string&, const Node&, bool)>& visit) const {
    std::ignore = *this / name;
    for (std::vector<std::string> ahead = {name}; !ahead.empty();) {
        const std::string next = std::move(ahead.back());
        ahead.pop_back();
        const std::optional<Node> found = writer_->node(path_of(next));
        const std::shared_ptr<const Listing> inside =
            found && found->is_folder ? storage_->list(path_of(next)) : nullptr;
        for (const Entry& entry : inside ? *inside : Listing()) {
            ahead.push_back(join_path(next, entry.name));
        }
        if (found) {
            visit(next, *found, !inside || inside->empty());
        }
    }
}

std::vector<std::string> Folder::files_in(const std::string& name) const {
    std::vector<std::string> files;
    walk(name, [&files](const std::string& inner, const Node& found, bool /*is_leaf*/) {
        if (!found.is_folder) {
            files.push_back(inner);
        }
    });
    std::ranges::sort(files);
    return files;
}

std::vector<std::string> Folder::links_in(const std::string& name) const {
    std::vector<std::string> links;
    walk(name, [&links](const std::string& inner, const Node& found, bool /*is_leaf*/) {
        if (found.is_link) {
            links.push_back(inner);
        }
    });
    return links;
}

std::uint64_t Folder::hard_linked_bytes(const std::string& name) const {
    std::uint64_t bytes = 0;
    walk(name, [&bytes](const std::string& /*inner*/, const Node& found, bool /*is_leaf*/) {
        bytes += found.has_other_links ? found.size : 0;
    });
    return bytes;
}

void Folder::require_removable(const std::string& name) const {
    walk(name, [this](const std::string& inner, const Node& /*found*/, bool is_leaf) {
        if (!is_leaf) {
            writer_->require_writable(path_of(inner));
        }
    });
}

std::optional<FileStamp> Folder::stamp(const std::string& name) const {
    std::optional<FileStamp> whole;
    walk(name, [&whole](const std::string& /*inner*/, const Node& found, bool is_leaf) {
        whole = whole.value_or(FileStamp{.is_folder = found.is_folder});
        whole->files += found.is_folder ? 0 : 1;
        whole->bytes += found.size;
        whole->modified = is_leaf ? std::max(whole->modified, found.modified) : whole->modified;
    });
    return whole;
}

std::optional<std::string> Folder::read_text(std::string_view name) const {
    if (!has(name)) {
        return std::nullopt;
    }
    const FilePtr file = storage_->file(*this / name);
    if (file->fault() != nullptr) {
        throw Error(Error::Kind::InputOutput, *file->fault());
    }
    return read_bytes(Extent::whole(file), limits::kMetadataBytes);
}

void Folder::make_folders(std::string_view name, const std::string& like) const {
    if (!name.empty() && !has(name)) {
        make_folders(folder_of(name), like);
        writer_->make_folder(*this / name, like);
        writer_->sync_folder(parent_path(*this / name));
    }
}

void Folder::write_text(std::string_view name, std::string_view text, const std::string& like) const {
    const std::unique_ptr<FileWriter> file = writer_->create(*this / name, {.like = like});
    file->append(text);
    file->sync();
}

void Folder::remove_all(const std::string& name) const {
    for (const std::string& inner : names_in(name)) {
        remove_all(join_path(name, inner));
    }
    if (has(name)) {
        writer_->remove(*this / name);
    }
}

void Folder::remove_if_empty(std::string_view name) const {
    if (const std::optional<Node> found = node(name); found && found->is_folder && names_in(name).empty()) {
        writer_->remove(*this / name);
    }
}

std::string ledger_beside(const Storage& storage, const std::string& folder) {
    const std::string real = storage.canonical(folder);
    return join_path(parent_path(real), std::string(kLedgerBesideStem).append(base_name(real)));
}

bool has_ledger_beside(const Storage& storage, const std::string& folder) {
    try {
        const std::string path = ledger_beside(storage, folder);
        return storage.writer() != nullptr && !is_remote(folder) && is_plain_name(base_name(path)) &&
               storage.is_folder(path);
    } catch (const Error&) {
        return false;  // The folder around it may be somebody else's.
    }
}

std::string_view folder_of(std::string_view name) {
    const std::size_t slash = name.rfind('/');
    return name.substr(0, slash == std::string_view::npos ? 0 : slash);
}

std::string nearest_folder(const Storage& storage, std::string path) {
    while (!storage.is_folder(path) && path != parent_path(path)) {
        path = parent_path(path);
    }
    return path;
}

}  // namespace ckptscope
