#include "core/formats/numbered_layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/base/natural_order.h"
#include "core/base/path.h"
#include "core/formats/pointer_files.h"
#include "core/formats/save_files.h"
#include "core/formats/tensorflow/event_log.h"
#include "core/model/run/numbered_name.h"
#include "core/model/run/same_sizes.h"

namespace ckptscope {
namespace {

void warn_of(Run& run, const std::string& name, std::string cause, Hint hint) {
    add_warning(run.findings, join_path(run.folder, name), std::move(cause), std::move(hint));
}

void follow_pointer_files(const Storage& storage, Run& run) {
    for (const PointerFile& pointer : PointerFile::all_in(storage, run)) {
        const auto save = std::ranges::find(run.saves, pointer.save, &Save::name);
        if (!pointer.is_for_resuming()) {
            if (save != run.saves.end()) {
                save->is_best = save->is_best || lower_case(pointer.name).find("best") != std::string::npos;
                save->keep_reason = pointer.name + " names it";
                save->pointers.push_back(pointer.name);
            }
            continue;
        }
        run.pointed_at = pointer.save;
        if (save == run.saves.end()) {
            run.needs_repair = true;
            warn_of(run, pointer.name, fmt::format("it names {}, which is not there", pointer.save),
                    "Training would not resume." + Hint(Remedy::ResumeFrom, "makes it name a save"));
        } else if (pointer.folder() && !is_remote(run.folder) &&
                   storage.canonical(*pointer.folder()) != storage.canonical(run.folder)) {
            run.needs_repair = true;
            warn_of(run, pointer.name, fmt::format("it points to another folder, {}", *pointer.folder()),
                    "This run seems to be a copy, or to have been moved." +
                        Hint(Remedy::ResumeFrom, "makes it point to this folder"));
        }
    }
}

/// The save that a copy or a link such as `last.ckpt` refers to. The link may also point to a folder.
std::optional<std::string> latest_in(const Storage& storage, const Run& run) {
    const Save* newest = nullptr;
    for (const Save& save : run.saves) {
        // A dangling link has no time.
        if (is_named_latest(save.name) && save.time > Time() &&
            (newest == nullptr || save.time >= newest->time)) {
            newest = &save;
        }
    }
    for (const std::shared_ptr<const Listing> listing = storage.list(run.folder);
         const Entry& entry : *listing) {
        if (newest == nullptr && entry.is_folder() && is_named_latest(entry.name)) {
            newest = run.find(base_name(storage.canonical(join_path(run.folder, entry.name))));
        }
    }
    return newest != nullptr ? std::optional(newest->name) : std::nullopt;
}

}  // namespace

std::optional<Run> NumberedLayout::list(const Storage& storage, const std::string& folder,
                                        JobContext& job) const {
    Run run{.framework = rules_.framework, .folder = folder, .saves = find_saves(storage, folder, job)};
    if (run.saves.empty()) {
        return std::nullopt;
    }
    job.expect(run.saves.size());
    examine_all(storage, run, job);
    number_saves(run);
    put_in_order(run, std::ranges::any_of(*storage.list(folder), is_ledger));
    label_saves(run);
    examine_in_order(storage, run);
    decide_resume(storage, run);
    finish(storage, run, job.quiet());
    return run;
}

void NumberedLayout::examine_all(const Storage& storage, Run& run, JobContext& job) const {
    // The saves are not in order yet, and their names say which are the newest.
    Run by_name{.folder = run.folder, .saves = is_remote(run.folder) ? run.saves : std::vector<Save>()};
    std::ranges::sort(by_name.saves, natural_less,
                      [](const Save& save) -> std::string_view { return save.name; });
    std::map<std::string, std::string> models;
    for (std::size_t index = 0; const std::size_t newest : newest_of_same_sizes(storage, by_name)) {
        models.emplace(by_name.saves[index++].name, by_name.saves[newest].name);
    }
    const auto is_its_own_model = [&models](const Save& save) {
        return models.empty() || models.at(save.name) == save.name;
    };
    std::set<std::string> sound;
    for (const bool takes_models : {true, false}) {
        for (Save& save : run.saves) {
            if (is_its_own_model(save) != takes_models) {
                continue;
            }
            try {
                takes_models || !sound.contains(models.at(save.name))
                    ? examine(storage, save, job.quiet())
                    : examine_with_sound_sizes(storage, save, job.quiet());
                if (!models.empty() && save.state == SaveState::Complete) {
                    sound.insert(save.name);
                }
            } catch (const Error& error) {
                save.mark_failed(error);
            }
            job.advance(1);
        }
    }
}

const Save* NumberedLayout::highest(const Storage& storage, const Run& run) const {
    const Save* found = nullptr;
    for (const Save& save : run.saves) {
        const bool counts = rules_.resuming == Resuming::Highest || save.state == SaveState::Unknown ||
                            storage.is_file(join_path(run.folder, commit_marker_of(save)));
        found = save.step && save.can_resume && counts && (found == nullptr || save.step >= found->step)
                    ? &save
                    : found;
    }
    return found;
}

std::optional<std::string> NumberedLayout::follow_pointers(const Storage& storage, Run& run) const {
    follow_pointer_files(storage, run);
    return run.pointed_at ? run.pointed_at : latest_in(storage, run);
}

void NumberedLayout::decide_resume(const Storage& storage, Run& run) const {
    const std::optional<std::string> pointed = follow_pointers(storage, run);
    run.resuming = pointed && rules_.resuming != Resuming::Highest ? Resuming::ByPointer : rules_.resuming;
    const Save* save = nullptr;
    if (run.resuming == Resuming::ByPointer) {
        save = run.find(pointed.value_or(""));
    } else if (run.resuming != Resuming::ByName) {
        save = highest(storage, run);
    }
    if (save == nullptr) {
        run.resume_advice =
            pointed ? "The save that training would resume from is not there." : rules_.no_resume;
        return;
    }
    run.resume = save->name;
    run.resume_advice = advice(*save);
    if (save->state == SaveState::Incomplete) {
        run.resume_advice = fmt::format("Training would resume from {}, and fail.", save->name);
        warn_of(run, save->name, "training would resume from this, and fail: " + save->remark,
                run.newest_complete() != nullptr ? Hint(Remedy::ResumeFrom, "an earlier save sets it aside")
                                                 : "");
    }
}

void NumberedLayout::add_missing(Run& run, const std::string& name, std::string remark) {
    const NumberedName numbered(name);
    const std::optional<std::uint64_t> step = numbered.unit() == run.unit ? numbered.count() : std::nullopt;
    run.saves.insert(std::ranges::find_if(run.saves, [step](const Save& save) { return save.step > step; }),
                     {.name = name,
                      .path = join_path(run.folder, name),
                      .step = step,
                      .pattern = numbered.is_ordered() ? numbered.pattern() : "",
                      .state = SaveState::Missing,
                      .remark = std::move(remark)});
    label_saves(run);
}

bool NumberedLayout::is_run_file(std::string_view name) const {
    return tensorflow::is_event_file(name) || name == "metrics.csv" || name.ends_with(".log") ||
           name.ends_with(".wandb");
}

std::vector<ScalarSeries> NumberedLayout::read_scalars(const Storage& storage, const Run& run,
                                                       Findings& findings, JobContext& job) const {
    // Scripts log in no fixed way, and their logs are indexed by step.
    return run.unit == "step" ? tensorflow::read_event_scalars(storage, log_folder(run), findings, job)
                              : std::vector<ScalarSeries>();
}

const Save* NumberedLayout::naming_example_for(const Run& run, const Checkpoint& base) {
    const Save* own = run.find(base.name);
    const std::string pattern = own != nullptr ? own->pattern : NumberedName(base.name).pattern();
    const Save* model = nullptr;
    for (const Save& save : run.saves) {
        if (NumberedName(save.name).is_ordered() && !save.pattern.empty() &&
            (save.pattern == pattern || model == nullptr || model->pattern != pattern)) {
            model = &save;
        }
    }
    return model;
}

std::string NumberedLayout::name_save(const Run& run, const Checkpoint& base, std::uint64_t step,
                                      const RunOptions& /*options*/) const {
    if (const Save* model = naming_example_for(run, base)) {
        return name_after(run, model->name, step);
    }
    const bool sets_an_example = accepts(base.format) && NumberedName(base.name).is_labelled();
    return name_after(run, sets_an_example ? base.name : std::string(rules_.first_name), step);
}

std::string NumberedLayout::commit_marker_of(const Save& save) const {
    return rules_.commit_marker.empty() ? save.name : join_path(save.name, rules_.commit_marker);
}

std::string NumberedLayout::other_name_for(const Save& save) const {
    const NumberedName name(save.name);
    return name.count() ? name.padded() : "";
}

std::vector<PointerText> NumberedLayout::repoint_others(const Storage& storage, const Run& run,
                                                        const SaveList& save_list,
                                                        Remarks& /*remarks*/) const {
    const auto stays = [&save_list](const std::string& name) {
        return std::ranges::find(save_list.saves, name, &Save::name);
    };
    const auto resumed = stays(save_list.resume);
    std::vector<PointerText> texts;
    for (const PointerFile& pointer :
         storage.is_folder(run.folder) ? PointerFile::all_in(storage, run) : std::vector<PointerFile>()) {
        const bool loses_its_save =
            run.find(pointer.save) != nullptr && stays(pointer.save) == save_list.saves.end();
        if (!pointer.is_for_resuming() || (!save_list.repairs && !loses_its_save)) {
            continue;
        }
        texts.push_back(
            resumed != save_list.saves.end()
                ? PointerText{pointer.name, pointer.naming(run, *resumed), "resumes from " + save_list.resume}
                : PointerText{pointer.name, std::nullopt, "no complete save is left"});
    }
    return texts;
}

}  // namespace ckptscope
