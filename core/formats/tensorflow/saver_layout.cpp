#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <ranges>

#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/codec/text_file.h"
#include "core/formats/save_files.h"
#include "core/formats/save_order.h"
#include "core/formats/tensorflow/event_log.h"
#include "core/formats/tensorflow/file_names.h"
#include "core/formats/tensorflow/layouts.h"
#include "core/formats/tensorflow/state_file.h"
#include "core/model/run/numbered_name.h"

namespace ckptscope::tensorflow {
namespace {

void warn(Run& run, std::string cause, Hint hint) {
    add_warning(run.findings, join_path(run.folder, kStateFileName), std::move(cause), std::move(hint));
}

void decide_resume(const Storage& storage, const StateFile& state, Run& run) {
    run.resume_advice = "TensorFlow would not resume from this folder.";
    if (state.rejection) {
        warn(run, "TensorFlow cannot use this state file, because " + *state.rejection,
             "Training would not resume. The saves themselves are not affected.");
        return;
    }
    if (const std::optional<std::string> original = folder_outside(storage, run.folder, state)) {
        warn(run,
             fmt::format("it names saves in another folder, {}, so this run seems to be a copy", *original),
             "Training here would delete that folder's saves as it rotates them." +
                 Hint(Remedy::ResumeFrom, "makes the paths relative"));
    }
    const std::string name = save_name_in(state.latest);
    const std::optional<std::string> elsewhere = other_folder(storage, run.folder, state.latest);
    const Save* here = run.find(name);
    if (tensorflow_finds(storage, run.folder, state.latest)) {
        run.resume = name;
        run.resume_advice =
            fmt::format("TensorFlow resumes from {}{}.", name, elsewhere ? " in " + *elsewhere : "");
        if (run.folder.find('[') != std::string::npos) {
            warn(run, "TensorFlow mistakes the `[` in this folder's path for a pattern",
                 "Given that path, it would not find the saves. Rename the folder, or start training inside "
                 "it.");
        }
        if (!elsewhere && here != nullptr && !here->may_be_complete()) {
            warn(run, fmt::format("it names {}, which is incomplete: {}", name, here->remark),
                 "TensorFlow would pick that save and then fail to load it.");
        }
    } else if (elsewhere) {
        warn(run,
             fmt::format("it points into {}, where {} cannot be found, so this run seems to have been moved",
                         *elsewhere, name),
             "TensorFlow would not resume here until the paths in this file are relative." +
                 Hint(Remedy::ResumeFrom, "makes them so"));
    } else {
        warn(run, fmt::format("it names {}, which TensorFlow would not find", state.latest),
             "Training would start from scratch: TensorFlow never tries the other saves.");
    }
}

std::optional<Time> time_from(double unix_seconds) {
    constexpr double kLatest = 9e9;
    if (unix_seconds > 0 && unix_seconds < kLatest) {
        return Time(std::chrono::duration_cast<Time::duration>(std::chrono::duration<double>(unix_seconds)));
    }
    return std::nullopt;
}

void add_listed(const StateFile& state, const std::string& folder, std::map<std::string, Save>& saves) {
    std::vector<StateFile::Listed> all = state.listed;
    all.push_back({.path = state.latest});
    for (const auto& [path, stamp] : all) {
        const std::string name = save_name_in(path);
        if (path.empty() || (name.empty() && !saves.contains(name))) {
            continue;
        }
        Save& save =
            saves
                .try_emplace(name,
                             Save{.name = name,
                                  .path = join_path(folder, name),
                                  .state = SaveState::Missing,
                                  .remark = path == name ? "the state file lists it, but its files are gone"
                                                         : "the state file lists it as " + path +
                                                               ", and its files are not in this folder"})
                .first->second;
        const std::optional<Time> time = time_from(stamp.value_or(0));
        save.time = time ? time : save.time;  // Unlike a file's time, this survives copying.
        save.is_rotated = true;
    }
}

/// A save without a number, such as a final save, follows the save that the state file lists before it.
void follow_the_list(const StateFile& state, std::vector<Save>& saves) {
    const auto find = [&saves](const StateFile::Listed& listed) {
        return std::ranges::find(saves, save_name_in(listed.path), &Save::name);
    };
    for (std::size_t index = 1; index < state.listed.size(); ++index) {
        const auto own = find(state.listed[index]);
        if (own != saves.end() && own->pattern.empty() && find(state.listed[index - 1]) != saves.end() &&
            own != find(state.listed[index - 1])) {
            Save save = std::move(*own);
            saves.erase(own);
            saves.insert(std::next(find(state.listed[index - 1])), std::move(save));
        }
    }
}

/// A second Saver, such as one for the best save, has a state file under another name.
void follow_other_state_files(const Storage& storage, Run& run) {
    static const RE2 usual(R"((?i).*(?:checkpoint|ckpt|latest|best|state)[^.]*(?:\.txt)?)", RE2::Latin1);
    const auto is_one = [&](const Entry& entry, const std::string& path) {
        return entry.is_file() && entry.name != kStateFileName && entry.size <= limits::kMiB &&
               RE2::FullMatch(entry.name, usual) && !NumberedName(entry.name).is_labelled() &&
               entry.name.find("-of-") == std::string::npos &&
               decode_text(read_head(storage.file(path), 128)).text.find("model_checkpoint_path") !=
                   std::string::npos;
    };
    for (const Entry& entry : entries_where(storage, run.folder, is_one)) {
        StateFile state = read_state_file(storage.file(join_path(run.folder, entry.name)));
        state.listed.push_back({.path = state.latest});
        for (const StateFile::Listed& listed : state.listed) {
            const auto save = std::ranges::find(run.saves, save_name_in(listed.path), &Save::name);
            if (save != run.saves.end()) {
                save->keep_reason = entry.name + " names it";
                if (&listed == &state.listed.back()) {
                    save->is_best = lower_case(entry.name).find("best") != std::string::npos;
                    save->pointers.push_back(entry.name);
                }
            }
        }
    }
}

}  // namespace

std::optional<Run> SaverLayout::list(const Storage& storage, const std::string& folder,
                                     JobContext& job) const {
    const std::string state_path = join_path(folder, kStateFileName);
    const bool has_state_file = storage.is_file(state_path);
    const StateFile state = has_state_file ? read_state_file(storage.file(state_path)) : StateFile();
    std::set<std::string> listed = {save_name_in(state.latest)};
    for (const StateFile::Listed& entry : state.listed) {
        listed.insert(save_name_in(entry.path));
    }
    std::map<std::string, Save> saves = scan_saves(storage, folder, listed, job);
    add_listed(state, folder, saves);
    if (saves.empty()) {
        return std::nullopt;
    }

    Run run{.framework = framework(), .folder = folder, .resuming = Resuming::ByPointer};
    std::ranges::move(saves | std::views::values, std::back_inserter(run.saves));
    read_names(run);
    put_in_order(run, false);
    follow_the_list(state, run.saves);
    label_saves(run);
    follow_other_state_files(storage, run);
    if (has_state_file) {
        run.pointed_at = state.latest.empty() ? std::nullopt : std::optional(save_name_in(state.latest));
        decide_resume(storage, state, run);
        run.needs_repair =
            !run.resume ||
            run.resume != (run.representative() != nullptr ? run.representative()->name : "") ||
            folder_outside(storage, folder, state);
    } else {
        run.resume_advice =
            "There is no `checkpoint` state file, so TensorFlow would not resume from this folder.";
    }
    return run;
}

bool SaverLayout::is_run_file(std::string_view name) const {
    return name == kStateFileName || name == "graph.pbtxt" || name == "graph.pb" || is_event_file(name);
}

std::vector<ScalarSeries> SaverLayout::read_scalars(const Storage& storage, const Run& run,
                                                    Findings& findings, JobContext& job) const {
    return read_event_scalars(storage, run.folder, findings, job);
}

}  // namespace ckptscope::tensorflow
