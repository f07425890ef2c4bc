#include "ui/changes/plan_description.h"

#include <set>

#include "ui/style/text.h"

namespace ckptscope::ui {

namespace {

/// The saves that have a step with this action, in the plan's order.
std::vector<std::string> saves_with(const PlanSummary& plan, Step::Action action) {
    std::vector<std::string> saves;
    std::set<std::string_view> seen;
    for (const PlanSummary::Entry& step : plan.steps) {
        // An entry inside a save's folder is only a part of that save.
        if (step.action == action && !step.save.empty() && !step.name.starts_with(step.save + "/") &&
            seen.insert(step.save).second) {
            saves.push_back(step.save);
        }
    }
    return saves;
}

}  // namespace

PlanDescription describe_plan(const PlanSummary& plan) {
    constexpr std::size_t kMostNotes = 3;
    PlanDescription description{.headline = qstr(plan.title) + ".",
                                .icon = plan.is_empty ? Icon::Ring : Icon::Check};
    if (plan.is_permanent) {
        description.icon = Icon::Warning;
        description.tone = Tone::Warning;
    }
    for (const auto& [action, pattern] : {std::pair(Step::Action::Return, "Puts back %1."),
                                          {Step::Action::SetAside, "Sets aside %1."},
                                          {Step::Action::Trash, "Moves %1 to the trash."},
                                          {Step::Action::Delete, "Deletes %1 for good."}}) {
        if (const std::vector<std::string> saves = saves_with(plan, action); !saves.empty()) {
            const bool are_replaced =
                action == Step::Action::Trash && (saves == saves_with(plan, Step::Action::Write) ||
                                                  saves == saves_with(plan, Step::Action::Return));
            description.sentences << qformat(
                are_replaced ? "Moves the replaced files of %1 to the trash." : pattern, listed(saves));
        }
    }
    // Where no save comes or goes, as for a pin or an archive, the notes are all that there is to say.
    const bool shows_notes = description.sentences.isEmpty() && plan.notes.size() <= kMostNotes;
    for (const std::string& note : plan.notes) {
        if (shows_notes || note == plan.advice) {
            description.sentences << qstr(note);
            description.covered.push_back(note);
        }
    }
    return description;
}

PlanDescription describe_deletion(const PlanSummary& plan, std::uint64_t run_bytes, const QString& resumed) {
    if (plan.is_empty) {
        return {.headline = "Every save stays.", .icon = Icon::Ring};
    }
    std::set<std::string> going;
    for (const PlanSummary::Entry& step : plan.steps) {
        if (step.action >= Step::Action::Trash && !step.save.empty()) {
            going.insert(step.save);
        }
    }
    const std::uint64_t bytes =
        plan.less_its_archive(plan.is_permanent ? plan.bytes_freed : plan.bytes_of(Step::Action::Trash));
    PlanDescription description{
        .headline =
            qformat(plan.is_permanent ? "Deletes %1 for good and frees %2."
                                      : "Deletes %1 and frees %2 once the trash is emptied.",
                    count_of(going.size(), "save"), (plan.prerequisite ? "about " : "") + byte_text(bytes)),
        .icon = plan.is_permanent ? Icon::Warning : Icon::Check,
        .tone = plan.is_permanent ? Tone::Warning : Tone::Plain};
    if (bytes > 0 && bytes <= run_bytes) {
        const double share = 100.0 * static_cast<double>(bytes) / static_cast<double>(run_bytes);
        description.sentences << qformat("That is %1 of the %2 that the saves take.",
                                         share < 1 ? "under 1%" : QString::number(share, 'f', 0) + "%",
                                         byte_text(run_bytes));
    }
    if (plan.bytes_needed == 0 && plan.bytes_freed == plan.bytes_of(Step::Action::Delete) &&
        plan.bytes_of(Step::Action::SetAside) == 0) {
        description.covered.push_back(plan.space_text);
    }
    if (plan.prerequisite) {
        description.sentences << qformat("First: %1.", plan.prerequisite->title);
    }
    if (plan.resumed_after && plan.resumed_after == plan.resumed_before) {
        description.sentences << qformat("Training still resumes from %1.", resumed);
    } else if (!plan.advice.empty()) {
        description.sentences << qstr(plan.advice);
        description.covered.push_back(plan.advice);
    }
    return description;
}

}  // namespace ckptscope::ui
