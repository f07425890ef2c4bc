#include "core/edit/plan/own_files.h"

#include <re2/re2.h>

#include <algorithm>

#include "core/base/path.h"
#include "core/model/checkpoint/parts.h"

namespace ckptscope {
namespace {

std::string without_digits(std::string name) {
    std::erase_if(name, is_digit);
    return name;
}

bool is_left_by_a_writer(std::string_view name) {
    return base_name(name).starts_with(".tmp") || base_name(name).starts_with("._") ||
           name.ends_with(".tmp") || is_in_a_ledger(name);
}

/// The paths of the files in its folder that the save is read from, and that a trainer loads.
std::set<std::string> files_read_of(const EditTarget& target, const Save& save, JobContext& job) {
    std::set<std::string> paths;
    try {
        const Checkpoint checkpoint = target.open(save.path, job);
        for (const std::vector<FilePtr>& files : {main_part(checkpoint).shards, checkpoint.documents}) {
            for (const FilePtr& file : files) {
                // What lies deeper may be another model, though it is read along with this one.
                if (parent_path(file->path()) == save.path || main_part(checkpoint).shards.size() == 1) {
                    paths.insert(file->path());
                }
            }
        }
    } catch (const Error&) {
        // Ignored: the run's other saves still show which files belong to a save.
    }
    return paths;
}

/// Adds the entry if it contains no foreign file. Otherwise, recurses into its children.
void add_own_entries(const Folder& folder, const std::string& entry, OwnFiles::Split& split) {
    if (std::ranges::none_of(split.foreign,
                             [&entry](const std::string& file) { return is_within(file, entry); })) {
        split.own.push_back(entry);
        return;
    }
    for (const std::string& name : folder.names_in(entry)) {
        add_own_entries(folder, join_path(entry, name), split);
    }
}

}  // namespace

/// Users may keep such files in every save. `README.md` is excluded because PEFT writes it.
bool is_for_people(std::string_view name) {
    static const RE2 document(
        R"((?i).*\.(?:txt|md|jsonl?|csv|tsv|log|png|jpe?g|gif|svg|pdf|html|ipynb|wav|mp4))", RE2::Latin1);
    return name != "README.md" && RE2::FullMatch(name, document);
}

OwnFiles::Split OwnFiles::split(const Save& save, JobContext& job) {
    const bool is_a_folder =
        save.files == std::vector{save.name} && target_->folder().node(save.name).value_or(Node()).is_folder;
    Split result{.foreign = is_a_folder ? foreign_in(save, job) : std::vector<std::string>()};
    for (const std::string& entry : save.files) {
        add_own_entries(target_->folder(), entry, result);
    }
    return result;
}

std::vector<std::string> OwnFiles::foreign_in(const Save& save, JobContext& job) {
    constexpr std::chrono::minutes kSavingTime{1};
    const Folder& folder = target_->folder();
    const auto inner = [&save](const std::string& file) {
        return std::string_view(file).substr(save.name.size() + 1);
    };
    const auto time_of = [&folder](const std::string& file) {
        return folder.node(file).value_or(Node()).modified;
    };
    std::vector<std::string> files = folder.files_in(save.name);
    std::optional<Time> saved;
    const auto set_apart = [&](const std::function<bool(const std::string&)>& is_own) {
        std::erase_if(files, [&](const std::string& file) {
            saved = is_own(file) ? std::max<std::optional<Time>>(saved, time_of(file)) : saved;
            return is_own(file);
        });
    };
    set_apart([&](const std::string& file) {
        return target_->policy()->is_own_file(inner(file)) || is_left_by_a_writer(inner(file)) ||
               join_path(folder.path(), file) == save.path;
    });
    if (!files.empty()) {
        const std::set<std::string> read = files_read_of(*target_, save, job.quiet());
        set_apart([&](const std::string& file) { return read.contains(join_path(folder.path(), file)); });
    }
    std::erase_if(files, [&](const std::string& file) {
        return !is_for_people(inner(file)) && (!saved || time_of(file) <= *saved + kSavingTime) &&
               is_in_most_others(save, inner(file));
    });
    return files;
}

bool OwnFiles::is_in_most_others(const Save& save, std::string_view name) {
    const std::vector<Save>& saves = target_->run.saves;
    const auto is_a_witness = [](const Save& other) {
        return other.state == SaveState::Complete && other.files == std::vector{other.name};
    };
    if (!holders_) {
        holders_.emplace();
        for (const Save& other : saves) {
            for (const std::string& file :
                 is_a_witness(other) ? target_->folder().files_in(other.name) : std::vector<std::string>()) {
                (*holders_)[without_digits(file.substr(std::min(file.size(), other.name.size() + 1)))].insert(
                    other.name);
            }
        }
    }
    const std::set<std::string>& holders = (*holders_)[without_digits(std::string(name))];
    const auto others =
        static_cast<std::size_t>(std::ranges::count_if(saves, is_a_witness)) - (is_a_witness(save) ? 1 : 0);
    return 2 * (holders.size() - holders.count(save.name)) > others;
}

}  // namespace ckptscope
