#include "core/formats/deeprec/increment_layout.h"

#include <fmt/format.h>

#include "core/base/path.h"
#include "core/formats/deeprec/side_files.h"

namespace ckptscope::deeprec {
namespace {

/// The last full save before it that was ever finished, even if it is gone.
std::string base_of(const Save& increment, const std::vector<Save>& saves) {
    const auto base = std::ranges::find_if(saves.rbegin(), saves.rend(), [&increment](const Save& save) {
        return save.step && save.step < increment.step &&
               (save.state == SaveState::Complete || save.is_rotated);
    });
    return base != saves.rend() ? base->name : "";
}

/// DeepRec applies the latest increment to whichever full save it loads, if that has a lower step.
void decide_resume(const Run& inner, Run& run) {
    const Save* full = run.resume ? run.find(*run.resume) : nullptr;
    const Increment* latest = inner.resume ? run.find_increment(*inner.resume) : nullptr;
    if (full == nullptr || latest == nullptr || latest->step <= full->step) {
        return;
    }
    run.resume_increment = latest->name;
    run.resume_advice += fmt::format(" DeepRec then applies {}.", latest->name);
    if (latest->base != full->name) {
        run.needs_repair = true;
        run.findings.push_back(
            Finding::warning({.file = latest->path,
                              .cause = fmt::format("DeepRec would apply it to {}, though its base is {}",
                                                   full->name, latest->base),
                              .hint = "That gives a model that never was. `resume-from` sets it aside."}));
    }
}

void add_increments(const Run& inner, Run& run) {
    for (const Save& save : inner.saves) {
        if (save.state != SaveState::Missing && save.step) {
            Increment& increment = run.increments.emplace_back(
                Increment{save, base_of(save, run.saves), save.path + std::string(kReplayMark)});
            increment.label = fmt::format("+{}", *save.step);
            increment.remark =
                increment.remark.empty() && increment.base.empty() ? "its base is gone" : increment.remark;
            std::ranges::for_each(increment.files,
                                  [](std::string& file) { file = join_path(kIncrementFolder, file); });
        }
    }
    run.latest_increment = inner.pointed_at;
    for (Finding finding : inner.findings) {
        finding.cause = "for the increments, " + finding.cause;
        finding.hint = "The full saves are not affected. `resume-from` writes this file anew.";
        run.findings.push_back(std::move(finding));
    }
    decide_resume(inner, run);
}

}  // namespace

std::optional<Run> IncrementLayout::list(const Storage& storage, const std::string& folder,
                                         Progress& progress) const {
    if (std::optional<Run> around = base_name(folder) == kIncrementFolder
                                        ? list(storage, parent_path(folder), progress)
                                        : std::nullopt) {
        return around;
    }
    std::optional<Run> run = SaverLayout::list(storage, folder, progress);
    if (run) {
        claim_side_files(storage, *run);
    }
    if (!run || run->saves.empty()) {
        return std::nullopt;
    }
    if (const std::string place = join_path(folder, kIncrementFolder); storage.is_folder(place)) {
        try {
            add_increments(SaverLayout::list(storage, place, progress).value_or(Run()), *run);
        } catch (const Error& error) {
            error.rethrow_if_cancelled();
            run->findings.push_back(Finding::warning(error.problem()));
        }
    }
    return run;
}

}  // namespace ckptscope::deeprec
