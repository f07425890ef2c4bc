#include "core/formats/mindspore/folder_layout.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "core/base/limits.h"
#include "core/base/natural_order.h"
#include "core/base/path.h"
#include "core/formats/mindspore/rank_files.h"
#include "core/formats/mindspore/tensors.h"
#include "core/model/variable_reader.h"

namespace ckptscope::mindspore {
namespace {

struct Listed {
    Save save;
    /// Nothing for one that a script has named.
    std::optional<SaveName> name;

    std::string series() const { return series_of(save.name); }
};

/// Those that a script has named come first, so that a folder stands for the trainer's newest.
bool trains_earlier(const Listed& a, const Listed& b) {
    if (!a.name || !b.name) {
        return a.name || b.name ? !a.name : natural_less(a.save.name, b.save.name);
    }
    const auto key = [](const SaveName& name) {
        return std::tie(name.prefix, name.restart, name.epoch, name.step, name.is_breakpoint,
                        name.is_unfinished);
    };
    return key(*a.name) < key(*b.name);
}

std::optional<std::uint64_t> step_in(const FileContents& contents, Progress& progress) {
    const auto counter = std::ranges::find(contents.variables, "step_num", &Variable::name);
    if (counter == contents.variables.end() || counter->count() != 1 || !is_numeric(counter->dtype)) {
        return std::nullopt;
    }
    ReadContext context(progress);
    return parse_number<std::uint64_t>(read_box(*counter, Box::whole(counter->shape), context).text(0));
}

void mark_incomplete(Save& save, std::string why) {
    if (save.state == SaveState::Complete) {
        save.state = SaveState::Incomplete;
        save.remark = std::move(why);
    }
}

/// Only walking a file's entries shows whether it is cut.
void add_file(const Storage& storage, const std::string& folder, const std::string& name, const Entry& entry,
              Save& save, Progress& progress) {
    save.files.push_back(name);
    save.bytes += entry.size;
    save.time = std::max(save.time.value_or(Time()), entry.modified);
    const std::string subject = name == save.name ? "it" : name;
    if (name.ends_with(".tmp") || entry.size == 0) {
        mark_incomplete(save, subject + (entry.size == 0 ? " is empty" : " was never finished"));
        return;
    }
    try {
        Progress quiet(progress.stop_token());
        const FileContents contents = FileContents::read(storage.file(join_path(folder, name)), quiet);
        if (contents.is_cut() && (!contents.entries.cut || contents.entries.cut->offset == entry.size)) {
            mark_incomplete(save, subject + " is cut short");
        }
        save.step = save.step ? save.step : step_in(contents, quiet);
    } catch (const Error& error) {
        error.rethrow_if_fatal();
        if (error.problem().offset == entry.size) {
            mark_incomplete(save, subject + " is cut short");
        } else if (error.kind() == Error::Kind::Unsupported && save.remark.empty()) {
            save.remark = "it is encrypted";
        }
    }
}

Listed begin_save(const std::string& folder, const std::string& name) {
    return {.save = {.name = name, .label = name.substr(0, name.rfind('.')), .path = join_path(folder, name)},
            .name = SaveName::parse(name)};
}

std::vector<Listed> list_saves(const Storage& storage, const std::string& folder, Progress& progress) {
    const std::vector<Entry> files = checkpoint_files_in(storage, folder);
    const RankFiles ranks = RankFiles::in(storage, folder);
    progress.expect(files.size() + ranks.saves.size());
    std::vector<Listed> saves;
    for (const Entry& file : files) {
        add_file(storage, folder, file.name, file, saves.emplace_back(begin_save(folder, file.name)).save,
                 progress);
        progress.advance(1);
    }
    for (const auto& [name, of_ranks] : ranks.saves) {
        progress.advance(1);
        if (storage.status(join_path(folder, name))) {
            continue;  // A file of that name is what the path opens.
        }
        Save& save = saves.emplace_back(begin_save(folder, name)).save;
        for (const std::uint64_t rank : ranks.ranks) {
            if (const auto file = of_ranks.find(rank); file != of_ranks.end()) {
                add_file(storage, folder, join_path(rank_folder(rank), file->second.name), file->second, save,
                         progress);
            } else {
                mark_incomplete(save, rank_folder(rank) + " does not have it");
            }
        }
    }
    return saves;
}

/// A label says only what tells a save from the others.
void label(std::vector<Listed>& saves) {
    const bool is_one_series = std::ranges::all_of(saves, [&saves](const Listed& listed) {
        return !listed.name || listed.series() == saves.back().series();
    });
    for (auto& [save, name] : saves) {
        if (name && is_one_series) {
            save.label = fmt::format("{}{}_{}", name->restart > 0 ? fmt::format("{}-", name->restart) : "",
                                     name->epoch, name->step);
        }
        if (name && name->is_breakpoint && save.remark.empty()) {
            save.remark = "it was written on an exception";
        }
        // A breakpoint's counter has the step within its epoch.
        if (save.state != SaveState::Complete || (name && name->is_breakpoint)) {
            save.step.reset();
        }
    }
}

/// By their steps if those are known and rise, and else evenly.
void place(std::vector<Listed>& saves, Run& run) {
    std::map<std::string, std::size_t> sizes;
    std::vector<std::uint64_t> steps;
    for (const Listed& listed : saves) {
        ++sizes[listed.series()];
        if (listed.name && listed.save.step) {
            steps.push_back(*listed.save.step);
        }
    }
    const bool has_steps =
        !steps.empty() && std::ranges::adjacent_find(steps, std::greater_equal()) == steps.end();
    run.unit = has_steps ? "step" : "save";
    for (std::size_t index = 0; index < saves.size(); ++index) {
        Save& save = saves[index].save;
        save.is_placed_by_name = saves[index].name || sizes[saves[index].series()] > 1;
        save.position = has_steps ? save.step : std::optional(index + 1);
    }
}

/// MindFormers resumes from the file that `meta.json` names.
std::string named_in_meta(const Storage& storage, const std::string& folder) {
    static const RE2 last_file(R"re("last_ckpt_file"\s*:\s*"(?:[^"]*/)?([^"/]+)")re", RE2::Latin1);
    std::string name;
    const std::string path = join_path(folder, "meta.json");
    const FilePtr file = storage.is_file(path) ? storage.file(path) : nullptr;
    if (file && file->fault() == nullptr) {
        RE2::PartialMatch(read_head(file, limits::kMiB), last_file, &name);
    }
    return name;
}

void note_worth(const Storage& storage, std::vector<Listed>& saves) {
    std::map<std::string, Save*> newest;
    for (Listed& listed : saves) {
        Save& save = listed.save;
        if (!save.is_placed_by_name) {
            save.worth = "it was named by a script, and is of no series";
        } else if (save.state == SaveState::Complete) {
            newest[listed.series()] = &save;
        }
    }
    for (const auto& [series, save] : newest) {
        save->worth = newest.size() > 1 ? "it is the newest of its series" : "";
    }
    for (auto& [save, name] : saves) {
        const std::string first = join_path(parent_path(save.path), save.files[0]);
        if (named_in_meta(storage, parent_path(first)) == base_name(first)) {
            save.worth = "MindFormers resumes from it, by its meta.json";
        }
    }
}

}  // namespace

std::optional<Run> FolderLayout::list(const Storage& storage, const std::string& folder,
                                      Progress& progress) const {
    std::vector<Listed> saves = list_saves(storage, folder, progress);
    if (saves.empty()) {
        return std::nullopt;
    }
    std::ranges::stable_sort(saves, trains_earlier);
    Run run{.framework = kFramework,
            .folder = folder,
            .resume_advice = "MindSpore resumes from no save by itself: the script names one."};
    label(saves);
    place(saves, run);
    note_worth(storage, saves);
    std::ranges::transform(saves, std::back_inserter(run.saves), &Listed::save);
    return run;
}

}  // namespace ckptscope::mindspore
