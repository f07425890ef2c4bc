#include "ui/restore/base_reader.h"

#include <numeric>

#include "ui/session/scan_results.h"

namespace ckptscope::ui {
namespace {

bool has_faulty_figures(const Outcome<Statistics>& outcome) {
    return outcome.value.not_finite() > 0 && !looks_like_a_mask(outcome.value);
}

/// The plan meets the same error, and shows it.
void leave_to_the_plan(const Error& /*error*/) {}

}  // namespace

BaseReader::BaseReader(Session& session, const Draft& draft, RestoreChoices& choices)
    : session_(&session), choices_(&choices) {
    std::set<std::string> asked;
    for (const Restoration& restoration : draft.restorations) {
        asked.insert(restoration.targets.begin(), restoration.targets.end());
    }
    const DocumentPtr& document = session.document();
    const CheckpointPtr shown =
        document && document->checkpoint.path == draft.base.path ? document->handle : nullptr;
    reading_.start(
        "Listing the variables",
        [backend = session.backend(), path = draft.base.path, shown,
         asked = std::move(asked)](JobContext& job) {
            return std::make_shared<const Restorables>(
                shown ? shown : backend->open(path, IncrementMode::Replayed, job), asked);
        },
        [this, is_shown = shown != nullptr](RestorablesPtr variables) {
            choices_->set_variables(std::move(variables));
            connect(&session_->scans(), &ScanResults::statistics_changed, this,
                    &BaseReader::mark_from_the_scan);
            is_shown ? mark_from_the_scan() : measure();
        },
        leave_to_the_plan);
}

void BaseReader::mark_from_the_scan() {
    const DocumentPtr& document = session_->document();
    if (!document || document->checkpoint.path != choices_->variables()->stored()->path ||
        !session_->scans().has_not_finite()) {
        return;
    }
    std::vector<std::string> names;
    for (std::size_t index = 0; index < document->traits.size(); ++index) {
        const Outcome<Statistics>* outcome = session_->scans().statistics(index);
        if (outcome != nullptr && has_faulty_figures(*outcome)) {
            names.push_back(document->model_name(index));
        }
    }
    choices_->mark_not_finite(names);
}

void BaseReader::measure() {
    const CheckpointPtr& base = choices_->variables()->base();
    if (session_->location_of(base->path).is_remote) {
        return;
    }
    reading_.start(
        "Looking for NaN",
        [backend = session_->backend(), base](JobContext& job) {
            std::vector<std::size_t> all(base->variables.size());
            std::iota(all.begin(), all.end(), std::size_t{0});
            std::vector<std::string> names;
            const auto take = [&](const std::vector<VariableStatistics>& batch) {
                for (const auto& [index, outcome] : batch) {
                    if (has_faulty_figures(outcome)) {
                        names.push_back(base->variables[index].name);
                    }
                }
            };
            backend->statistics(base, all, 0, take, job);
            return names;
        },
        [this](const std::vector<std::string>& names) { choices_->mark_not_finite(names); },
        leave_to_the_plan);
}

}  // namespace ckptscope::ui
