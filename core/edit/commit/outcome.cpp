#include "core/edit/commit/outcome.h"

#include <fmt/format.h>

#include <thread>

#include "core/edit/commit/ledger.h"
#include "core/edit/commit/recovery.h"

namespace ckptscope {
namespace {

void wait_until_unused(const Folder& folder, JobContext& job) {
    const auto is_in_use = [](const Ledger& ledger) {
        try {
            return !ledger.try_lock();
        } catch (const Error&) {
            return false;  // A temporary ledger has just been removed.
        }
    };
    while (is_in_use(Ledger(folder)) || std::ranges::any_of(Ledger::all_in(folder), is_in_use)) {
        job.set_status("waiting for a change that is still under way");
        job.throw_if_cancelled();
        std::this_thread::sleep_for(std::chrono::milliseconds(200));
    }
    job.set_status({});
}

/// By the entries that the plan removes and does not replace.
CommitOutcome::State state_of_removals(const Folder& folder, const PlanSummary& plan) {
    std::set<std::string> leaving;
    for (const PlanSummary::Entry& step : plan.steps) {
        if (step.action >= Step::Action::Trash) {
            leaving.insert(step.name);
        }
    }
    for (const PlanSummary::Entry& step : plan.steps) {
        if (step.action < Step::Action::Trash) {
            leaving.erase(step.name);
        }
    }
    const auto left =
        std::ranges::count_if(leaving, [&folder](const std::string& name) { return folder.has(name); });
    using enum CommitOutcome::State;
    if (left == 0) {
        return Made;
    }
    return left == std::ssize(leaving) ? NotMade : PartlyMade;
}

CommitOutcome::State state_of_plan(const Folder& folder, const PlanSummary& plan) {
    using enum CommitOutcome::State;
    if (plan.kind == PlanSummary::Kind::Unrecorded) {
        // The plan may have been to fill a folder that was empty.
        const auto has_arrived = [&folder](const PlanSummary::Entry& step) {
            const std::optional<Node> node = folder.node(step.name);
            return node && (!node->is_folder || !folder.names_in(step.name).empty());
        };
        return std::ranges::all_of(plan.steps, has_arrived) ? Made : NotMade;
    }
    const Ledger ledger(folder);
    if (plan.kind == PlanSummary::Kind::Recorded && folder.has(ledger.record(plan.number)) &&
        ledger.read(plan.number).title == plan.title) {
        return state_of_removals(folder, plan) == Made ? Made : PartlyMade;
    }
    // On a full disk, a permanent deletion leaves no record.
    return plan.is_permanent && plan.bytes_needed == 0 ? state_of_removals(folder, plan) : NotMade;
}

}  // namespace

CommitOutcome outcome_of(const Storage& storage, const PlanSummary& plan, JobContext& job) {
    using enum CommitOutcome::State;
    if (plan.is_empty) {
        return {.state = Made};
    }
    // The prerequisite comes first, so while it is under way the plan's own folder is not locked yet.
    const bool has_prerequisite =
        plan.prerequisite && outcome_of(storage, *plan.prerequisite, job).state == Made;
    CommitOutcome outcome;
    if (storage.is_folder(plan.folder)) {
        const Folder folder(storage, plan.folder, plan.keeps_ledger_beside);
        wait_until_unused(folder, job);
        outcome.remarks = recover(folder);
        outcome.state = state_of_plan(folder, plan);
    }
    if (has_prerequisite && outcome.state != Made) {
        outcome.remarks.push_back(fmt::format("{} has been written, and stays.", plan.prerequisite->written));
    } else if (outcome.state == NotMade) {
        outcome.remarks.emplace_back("Nothing was changed.");
    }
    return outcome;
}

}  // namespace ckptscope
