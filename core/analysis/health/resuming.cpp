#include "core/analysis/health/resuming.h"

#include <fmt/format.h>

#include <algorithm>

namespace ckptscope {

namespace {

Fault cannot_resume(std::string save, std::string message, std::string remark = {}) {
    return {.kind = Fault::Kind::CannotResume,
            .first_save = std::move(save),
            .message = std::move(message),
            .remark = std::move(remark),
            .label = "cannot resume"};
}

std::string state_with_reason(const Save& save) {
    return std::string(name_of(save.state)) + (save.remark.empty() ? "" : ": " + save.remark);
}

/// Where the framework picks no save, a script is likely to pick the highest number. Null unless that is
/// incomplete.
const Save* incomplete_newest(const Run& run) {
    const auto newest = std::ranges::find_if(run.saves.rbegin(), run.saves.rend(),
                                             [](const Save& save) { return !save.pattern.empty(); });
    return run.resuming == Resuming::ByName && newest != run.saves.rend() &&
                   newest->state == SaveState::Incomplete
               ? &*newest
               : nullptr;
}

}  // namespace

std::optional<Fault> resume_fault_of(const Run& run) {
    const Save* picked = run.find(run.resume.value_or(run.pointed_at.value_or("")));
    const Save* save = picked != nullptr ? picked : incomplete_newest(run);
    if (save != nullptr && save->is_being_written) {
        return std::nullopt;
    }
    if (save != nullptr && !save->may_be_complete()) {
        return cannot_resume(save->name, save == picked
                                             ? fmt::format("Training would resume from {}, which is {}.",
                                                           save->name, state_with_reason(*save))
                                             : fmt::format("The newest save, {}, is {}.", save->name,
                                                           state_with_reason(*save)));
    }
    if (save != nullptr && save->is_weights_only && std::ranges::any_of(run.saves, &Save::has_optimizer)) {
        return cannot_resume(
            save->name,
            fmt::format("Training would resume from {}, which lacks the optimizer's state.", save->name));
    }
    if (run.is_interrupted) {
        return cannot_resume({}, "A change to this run was interrupted, and needs to be recovered.");
    }
    if (run.needs_repair) {
        return cannot_resume({}, "The run's state file does not lead to one of its saves.",
                             run.resume_advice);
    }
    if (std::ranges::none_of(run.saves, &Save::may_be_complete)) {
        return cannot_resume({}, "This run has no complete save.");
    }
    return std::nullopt;
}

}  // namespace ckptscope
