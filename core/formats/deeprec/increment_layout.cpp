#include "core/formats/deeprec/increment_layout.h"

#include <fmt/format.h>

#include "core/base/path.h"
#include "core/formats/deeprec/side_files.h"

namespace ckptscope::deeprec {
namespace {

/// The trainer's last finished full save before the increment, even if it is gone. An export under another
/// name does not count as one of the trainer's saves.
std::string base_of(const Save& increment, const Run& run) {
    const Save* resumed = run.pointed_at ? run.find(*run.pointed_at) : nullptr;
    const auto could_be = [&](const Save& save) {
        const bool is_the_trainers = resumed == nullptr || save.pattern == resumed->pattern;
        return save.step && save.step < increment.step &&
               (save.is_rotated || (is_the_trainers && save.state == SaveState::Complete));
    };
    const auto base = std::ranges::find_if(run.saves.rbegin(), run.saves.rend(), could_be);
    if (base == run.saves.rend()) {
        return {};
    }
    // Training was rolled back to an earlier step, and the later save predates the rollback.
    const bool was_rolled_back = resumed != nullptr && could_be(*resumed) && base->time &&
                                 base->time < resumed->time && resumed->time < increment.time;
    return was_rolled_back ? resumed->name : base->name;
}

/// DeepRec applies the latest increment to whichever full save it loads, if that has a lower step.
void decide_resume(const Run& inner, Run& run) {
    const Save* full = run.resume ? run.find(*run.resume) : nullptr;
    const Save* latest = inner.resume ? run.find_increment(*inner.resume) : nullptr;
    if (full == nullptr || latest == nullptr || latest->step <= full->step) {
        return;
    }
    run.resume_increment = latest->name;
    run.resume_advice += fmt::format(" DeepRec then applies {}.", latest->name);
    if (latest->base != full->name) {
        run.needs_repair = true;
        add_warning(
            run.findings, latest->path,
            fmt::format("DeepRec would apply it to {}, though its base is {}", full->name, latest->base),
            "That gives a model that never existed in training." + Hint(Remedy::ResumeFrom, "sets it aside"));
    }
}

void add_increments(const Run& inner, Run& run) {
    for (const Save& save : inner.saves) {
        if (save.state != SaveState::Missing && save.step) {
            Save& increment = run.increments.emplace_back(save);
            increment.base = base_of(save, run);
            increment.replayed_path = save.path + std::string(kReplaySuffix);
            increment.subfolder = kIncrementFolder;
            increment.label = fmt::format("increment {}", *save.step);
            increment.remark =
                increment.remark.empty() && increment.base.empty() ? "its base is gone" : increment.remark;
            std::ranges::for_each(increment.files,
                                  [](std::string& file) { file = join_path(kIncrementFolder, file); });
        }
    }
    run.latest_increment = inner.pointed_at;
    run.needs_repair = run.needs_repair || !inner.findings.empty();
    for (Finding finding : inner.findings) {
        finding.cause = "for the increments, " + finding.cause;
        finding.hint = "The full saves are not affected." +
                       Hint(Remedy::ResumeFrom, "on the run's folder rewrites this file");
        run.findings.push_back(std::move(finding));
    }
    decide_resume(inner, run);
}

}  // namespace

std::optional<Run> IncrementLayout::list(const Storage& storage, const std::string& folder,
                                         JobContext& job) const {
    if (std::optional<Run> around =
            base_name(folder) == kIncrementFolder ? list(storage, parent_path(folder), job) : std::nullopt) {
        return around;
    }
    std::optional<Run> run = SaverLayout::list(storage, folder, job);
    if (run) {
        claim_side_files(storage, *run);
    }
    if (!run || run->saves.empty()) {
        return std::nullopt;
    }
    if (const std::string place = join_path(folder, kIncrementFolder); storage.is_folder(place)) {
        try {
            add_increments(SaverLayout::list(storage, place, job).value_or(Run()), *run);
        } catch (const Error& error) {
            run->findings.push_back(Finding::warning(error.problem()));
        }
    }
    return run;
}

}  // namespace ckptscope::deeprec
