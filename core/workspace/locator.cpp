#include "core/workspace/locator.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "core/archive/records.h"
#include "core/base/name_pattern.h"
#include "core/base/path.h"
#include "core/codec/sniff.h"
#include "core/edit/commit/ledger.h"

namespace ckptscope {
namespace {

/// How many of a folder's entries are looked into for the sake of a better message.
constexpr std::size_t kMostEntriesTried = 64;

/// In a Hugging Face cache, only the snapshot of the main branch.
std::vector<std::string> folders_to_search(const Storage& storage, const std::string& folder) {
    if (const std::string branch = join_path(folder, "refs/main");
        base_name(folder).starts_with("models--") && storage.is_file(branch)) {
        const std::string commit(trimmed(read_head(storage.file(branch), 64)));
        if (is_plain_name(commit)) {
            return {join_path(folder, "snapshots/" + commit)};
        }
    }
    std::vector<std::string> folders;
    for (const std::shared_ptr<const Listing> listing = storage.list(folder); const Entry& entry : *listing) {
        const std::string path = join_path(folder, entry.name);
        if (entry.is_folder() && !entry.name.starts_with('.') && !entry.name.starts_with(kLedgerName) &&
            storage.canonical(path) == join_path(storage.canonical(folder), entry.name)) {
            folders.push_back(path);
        }
    }
    return folders;
}

/// The largest file that is named as a model is, in the folder or in the last of its folders.
std::optional<std::string> model_file_below(const Storage& storage, const std::string& folder, int depth) {
    static const RE2 model(R"(.*\.(?:pth?|ckpt|safetensors|h5|hdf5|keras|onnx|gguf|tflite))", RE2::Latin1);
    try {
        Listing files = *storage.list(folder);
        std::erase_if(
            files, [](const Entry& entry) { return !entry.is_file() || !RE2::FullMatch(entry.name, model); });
        if (!files.empty()) {
            return join_path(folder, std::ranges::max(files, {}, &Entry::size).name);
        }
        const std::vector<std::string> folders = folders_to_search(storage, folder);
        return depth > 0 && !folders.empty() ? model_file_below(storage, folders.back(), depth - 1)
                                             : std::nullopt;
    } catch (const Error&) {
        return std::nullopt;
    }
}

Error holds_several(const std::string& folder, const std::vector<std::string>& names) {
    return {Error::Kind::Unrecognised,
            {.file = folder,
             .cause = "the folder is neither a checkpoint nor a run",
             .hint = fmt::format("There are some in {}.", listed(names, 5))}};
}

}  // namespace

std::optional<Locator::Location> Locator::checkpoint_at(const std::string& path) const {
    if (is_remote(path)) {
        std::ignore =
            storage_.status(path);  // So that a denial names this path, and not one that a format guessed.
    }
    // In a damaged archive, one format may fail on bytes that the right format does not need.
    std::exception_ptr damage;
    for (const std::shared_ptr<const Format>& format : registry_->formats) {
        try {
            if (std::optional<std::string> located = format->locate(storage_, path)) {
                return Location{.format = format.get(), .path = *std::move(located)};
            }
        } catch (const Error& error) {
            if (error.kind() != Error::Kind::Damaged) {
                throw;
            }
            damage = damage ? damage : std::current_exception();
        }
    }
    if (damage && !storage_.is_folder(path)) {
        std::rethrow_exception(damage);
    }
    return std::nullopt;
}

std::optional<Run> Locator::list_run_at(const std::string& path) const {
    const std::optional<Entry> entry = storage_.status(path);
    for (const std::shared_ptr<const RunLayout>& layout : registry_->layouts) {
        if (entry && (entry->is_folder() || layout->is_run_file(entry->name))) {
            if (std::optional<Run> run =
                    layout->list(storage_, entry->is_folder() ? path : parent_path(path), *job_)) {
                return run;
            }
        }
    }
    return std::nullopt;
}

std::optional<Run> Locator::run_around(const std::string& path) const {
    for (const std::shared_ptr<const RunLayout>& layout : registry_->layouts) {
        try {
            std::optional<Run> run = layout->list(storage_, layout->folder_around(path), *job_);
            if (run && (std::ranges::count(run->saves, path, &Save::path) > 0 ||
                        run->find_increment(path) != nullptr)) {
                return run;
            }
        } catch (const Error&) {
            // Ignored: a checkpoint can be readable in a folder that cannot be listed.
        }
    }
    return std::nullopt;
}

std::string Locator::meant_by(const std::string& path) const {
    const bool is_just_a_folder = storage_.is_folder(path) && !checkpoint_at(path) && !run_at(path) &&
                                  std::ranges::count(*storage_.list(path), kLedgerName, &Entry::name) == 0;
    const std::vector<std::string> found =
        is_just_a_folder ? found_below(path, 2) : std::vector<std::string>();
    return found.size() == 1 ? found[0] : path;
}

std::optional<Run> Locator::run_at(const std::string& path) const {
    const std::scoped_lock lock(mutex_);
    const auto known = runs_.find(path);
    return known != runs_.end() ? known->second : runs_[path] = list_run_at(path);
}

std::vector<std::string> Locator::found_below(const std::string& folder, std::size_t most) const {
    constexpr std::size_t kMostFolders = 200;
    std::vector<std::string> found;
    std::vector<std::string> folders = {folder};
    for (std::size_t next = 0; next < folders.size() && found.size() < most; ++next) {
        const std::string path = folders[next];
        try {
            if (next > 0 && (checkpoint_at(path) || run_at(path))) {
                found.push_back(path);
            } else {
                std::ranges::move(folders_to_search(storage_, path), std::back_inserter(folders));
            }
        } catch (const Error&) {
            return found.size() > 1 ? found : std::vector<std::string>();  // It may hold another.
        }
        if (folders.size() > kMostFolders) {
            return found.size() > 1 ? found : std::vector<std::string>();
        }
    }
    return found;
}

Error Locator::explain(const std::string& path) const {
    const std::optional<Entry> entry = storage_.status(path);
    if (!entry) {
        return explain_absence(path);
    }
    if (entry->is_folder()) {
        return explain_folder(path);
    }
    const FilePtr file = storage_.file(path);
    if (file->fault() == nullptr && read_head(file, archive::kMagic.size()) == archive::kMagic) {
        return {Error::Kind::Unrecognised,
                {.file = path,
                 .cause = "this is an archive, which opens only as a file on a disk",
                 .hint = fmt::format("Its name must end in {}.", kArchiveExtension)}};
    }
    Problem problem = describe_unrecognised(file);
    if (problem.hint.empty() && file->fault() == nullptr) {
        problem.hint = formats_hint();
    }
    return {Error::Kind::Unrecognised, std::move(problem)};
}

Error Locator::explain_absence(const std::string& path) const {
    Problem problem{.file = path, .cause = "there is no such file, folder or checkpoint prefix"};
    if (!storage_.is_folder(parent_path(path))) {
        return {Error::Kind::NotFound, std::move(problem)};
    }
    const std::shared_ptr<const Listing> listing = storage_.list(parent_path(path));
    std::vector<std::string_view> names;
    const std::optional<Run> run = run_at(parent_path(path));
    if (run) {
        for (const Save& save : run->saves) {
            if (save.state != SaveState::Missing) {
                names.emplace_back(save.name);
            } else if (save.path == path) {
                problem.cause = save.remark;
            }
        }
    } else {
        for (const Entry& entry : *listing) {
            names.emplace_back(entry.name);
        }
    }
    if (std::ranges::find(*listing, base_name(path), &Entry::name) != listing->end()) {
        return {Error::Kind::NotFound,
                describe_unrecognised(storage_.file(path))};  // A link that leads nowhere.
    }
    problem.hint = suggest_names(base_name(path), names);
    return {Error::Kind::NotFound, std::move(problem)};
}

Error Locator::explain_folder(const std::string& folder) const {
    const std::shared_ptr<const Listing> listing = storage_.list(folder);
    if (listing->empty()) {
        return {Error::Kind::Unrecognised,
                {.file = folder, .cause = "the folder is empty", .hint = formats_hint()}};
    }
    if (std::ranges::count(*listing, kLedgerName, &Entry::name) > 0) {
        return {Error::Kind::NotFound,
                {.file = folder,
                 .cause = "the folder holds no save now",
                 .hint = Hint(Remedy::ShowTrash, "lists what was changed here") +
                         Hint(Remedy::Undo, "takes it back")}};
    }
    std::vector<std::string> openable;
    std::optional<Problem> placeholder;
    for (const Entry& entry : std::span(*listing).first(std::min(listing->size(), kMostEntriesTried))) {
        const std::string path = join_path(folder, entry.name);
        try {
            // A real .html, .xml or .md file is not a placeholder.
            const bool may_be_placeholder =
                entry.is_file() && !entry.name.ends_with("ml") && !entry.name.ends_with(".md");
            std::optional<Problem> found =
                may_be_placeholder ? detect_placeholder(storage_.file(path)) : std::nullopt;
            if (found) {
                placeholder = placeholder ? std::move(placeholder) : std::move(found);
            } else if (entry.name.ends_with(kArchiveExtension) || checkpoint_at(path) ||
                       (entry.is_folder() && run_at(path))) {
                openable.push_back(entry.name);
            }
        } catch (const Error&) {
            // Ignored: the message only names the entries that open.
        }
    }
    if (!openable.empty()) {
        return holds_several(folder, openable);
    }
    return placeholder ? Error(Error::Kind::Unrecognised, *std::move(placeholder))
                       : explain_subfolders(folder);
}

Error Locator::explain_subfolders(const std::string& folder) const {
    if (std::vector<std::string> found = found_below(folder, 5); !found.empty()) {
        for (std::string& path : found) {
            path.erase(0, path.find_first_not_of('/', folder.size()));
        }
        return holds_several(folder, found);
    }
    const std::optional<std::string> file = model_file_below(storage_, folder, 3);
    if (!file) {
        return {Error::Kind::Unrecognised,
                {.file = folder, .cause = "the folder holds no checkpoint", .hint = formats_hint()}};
    }
    if (!checkpoint_at(*file)) {
        return explain(*file);
    }
    return {Error::Kind::Unrecognised,
            {.file = folder,
             .cause = "ckptscope does not know how this folder's files make up saves",
             .hint = fmt::format("A single file opens, such as {}.", *file)}};
}

std::string Locator::formats_hint() const {
    std::vector<std::string> titles;
    titles.reserve(registry_->formats.size());
    for (const std::shared_ptr<const Format>& format : registry_->formats) {
        titles.emplace_back(format->info().title);
    }
    return fmt::format("The formats that open are {}.", listed(titles, titles.size()));
}

}  // namespace ckptscope
