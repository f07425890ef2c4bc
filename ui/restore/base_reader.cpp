#include "ui/restore/base_reader.h"

#include <numeric>

#include "ui/session/scan_results.h"

namespace ckptscope::ui {
namespace {

bool has_faulty_figures(const Outcome<Statistics>& outcome) {
    return outcome.value.not_finite() > 0 && !looks_like_a_mask(outcome.value);
}

bool is_quick_to_read(const Checkpoint& base) {
    const ReadCost cost = read_cost(base);
    return cost.remote == 0 && !Download::takes_minutes(cost);
}

std::vector<std::string> faulty_variables_of(const Backend& backend, const CheckpointPtr& base,
                                             JobContext& job) {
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
    backend.statistics(base, all, 0, take, job);
    return names;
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
                shown ? shown : backend->open(path, Opening::Replayed, job), asked);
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
    if (!is_quick_to_read(*base)) {
        return;
    }
    reading_.start(
        "Looking for NaN", session_->backend_call(faulty_variables_of, base),
        [this](const std::vector<std::string>& names) { choices_->mark_not_finite(names); },
        leave_to_the_plan);
}

void BaseReader::read_for_the_plan(CheckpointPtr base, std::function<void()> done) {
    if (is_read_for_the_plan_ || !is_quick_to_read(*base)) {
        return;
    }
    is_read_for_the_plan_ = true;
    // The scans that are under way leave their figures in the cache, so it waits for them.
    const auto start_when_free = [this, base = std::move(base), done = std::move(done)] {
        if (!reading_.is_busy() && !session_->scans().is_measuring()) {
            disconnect(&session_->jobs(), &Jobs::changed, this, nullptr);
            reading_.start(
                "Looking for NaN", session_->backend_call(faulty_variables_of, base),
                [done](const std::vector<std::string>& /*names*/) { done(); }, leave_to_the_plan);
        }
    };
    connect(&session_->jobs(), &Jobs::changed, this, start_when_free);
    start_when_free();
}

}  // namespace ckptscope::ui
