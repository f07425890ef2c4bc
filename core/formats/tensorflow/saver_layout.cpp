#include "core/formats/tensorflow/saver_layout.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/natural_order.h"
#include "core/base/path.h"
#include "core/formats/tensorflow/event_log.h"
#include "core/formats/tensorflow/file_names.h"
#include "core/formats/tensorflow/save_scan.h"
#include "core/formats/tensorflow/state_file.h"

namespace ckptscope::tensorflow {
namespace {

void warn(Run& run, std::string cause, std::string hint) {
    run.findings.push_back(Finding::warning(
        {.file = join_path(run.folder, kStateFileName), .cause = std::move(cause), .hint = std::move(hint)}));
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
             "Training here would delete that folder's saves as it rotates them. `resume-from` makes the "
             "paths relative.");
    }
    const std::string name = save_name_in(state.latest);
    const std::optional<std::string> elsewhere = other_folder(storage, run.folder, state.latest);
    const Save* here = run.find(name);
    if (tensorflow_finds(storage, run.folder, state.latest)) {
        run.resume = name;
        run.resume_advice =
            fmt::format("TensorFlow resumes from {}{}.", name, elsewhere ? " in " + *elsewhere : "");
        if (run.folder.find('[') != std::string::npos) {
            warn(run, "TensorFlow takes the `[` in this folder's path for a pattern",
                 "Given that path, it would not find the saves. Rename the folder, or start training inside "
                 "it.");
        }
        if (!elsewhere && here != nullptr && here->state != SaveState::Complete) {
            warn(run, fmt::format("it names {}, which is incomplete: {}", name, here->remark),
                 "TensorFlow would pick that save and then fail to load it.");
        }
    } else if (elsewhere) {
        warn(run,
             fmt::format(
                 "it points into {}, where {} is not to be found, so this run seems to have been moved",
                 *elsewhere, name),
             "TensorFlow would not resume here until the paths in this file are made relative, as "
             "`resume-from` does.");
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

/// By step. A save without one, as training often ends with, follows the save that the state file lists
/// before it.
void order_saves(const StateFile& state, std::vector<Save>& saves) {
    std::map<std::string, std::pair<std::optional<std::uint64_t>, std::size_t>> places;
    std::optional<std::uint64_t> step;
    for (const StateFile::Listed& listed : state.listed) {
        const std::string name = save_name_in(listed.path);
        if (step_in(name)) {
            step = step_in(name);
        } else {
            places[name] = {step, places.size() + 1};
        }
    }
    const auto place_of = [&places](const Save& save) {
        const auto found = places.find(save.name);
        return found != places.end() ? found->second : std::pair(save.step, std::size_t{0});
    };
    std::ranges::sort(saves, [&](const Save& a, const Save& b) {
        return place_of(a) != place_of(b) ? place_of(a) < place_of(b) : natural_less(a.name, b.name);
    });
}

/// Steps alone, unless they would not tell the saves apart.
void label_saves(std::vector<Save>& saves) {
    std::set<std::string_view> stems;
    for (const Save& save : saves) {
        if (save.step) {
            stems.insert(std::string_view(save.name).substr(0, save.name.find_last_not_of("0123456789") + 1));
        }
    }
    for (Save& save : saves) {
        save.label = save.step && stems.size() == 1 ? std::to_string(*save.step) : save.name;
        save.label = save.label.empty() ? "(no name)" : save.label;
    }
}

}  // namespace

std::optional<Run> SaverLayout::list(const Storage& storage, const std::string& folder,
                                     Progress& progress) const {
    const std::string state_path = join_path(folder, kStateFileName);
    const bool has_state_file = storage.is_file(state_path);
    const StateFile state = has_state_file ? read_state_file(storage.file(state_path)) : StateFile();
    std::set<std::string> listed = {save_name_in(state.latest)};
    for (const StateFile::Listed& entry : state.listed) {
        listed.insert(save_name_in(entry.path));
    }
    std::map<std::string, Save> saves = scan_saves(storage, folder, listed, progress);
    add_listed(state, folder, saves);
    if (saves.empty()) {
        return std::nullopt;
    }

    Run run{.framework = framework(), .unit = "step", .folder = folder};
    for (auto& [name, save] : saves) {
        save.step = step_in(name);
        save.position = save.step;
        run.saves.push_back(std::move(save));
    }
    order_saves(state, run.saves);
    label_saves(run.saves);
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

std::vector<Series> SaverLayout::read_scalars(const Storage& storage, const Run& run, Findings& findings,
                                              Progress& progress) const {
    return read_event_scalars(storage, run.folder, findings, progress);
}

}  // namespace ckptscope::tensorflow
