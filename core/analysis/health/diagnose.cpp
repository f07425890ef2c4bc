#include "core/analysis/health/diagnose.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/analysis/health/divergence.h"
#include "core/analysis/health/optimizer_reset.h"
#include "core/analysis/health/resuming.h"
#include "core/analysis/health/stalls.h"
#include "core/base/path.h"
#include "core/model/run/loss_curve.h"
#include "core/model/run/trainings.h"

namespace ckptscope {

namespace {

/// With the file's path within the save, since several of its folders may have a file of that name.
std::string damage_text(Finding damage, const Save& save) {
    const std::string folder = parent_path(damage.file);
    damage.file = base_name(damage.file) == save.name ? "" : damage.file;
    return (folder.starts_with(save.path + "/") ? folder.substr(save.path.size() + 1) + "/" : "") +
           damage.summary();
}

class Diagnoser {
public:
    Diagnoser(const Run& run, const Drift& drift, const RunFacts& facts)
        : run_(&run), drift_(&drift), facts_(&facts), evidence_(run, drift) {
        for (std::size_t column = 0; column < drift.columns.size(); ++column) {
            Findings& own = failures_.emplace_back(drift.columns[column].failures);
            if (const auto verified = facts.verified.find(name_at(column));
                verified != facts.verified.end()) {
                std::ranges::copy_if(
                    verified->second, std::back_inserter(own), [&own](const Finding& finding) {
                        return finding.severity != Finding::Severity::Warning &&
                               std::ranges::count(own, finding.summary(), &Finding::summary) == 0;
                    });
            }
            if (const std::optional<Finding>& damage = save_at(column).damage; damage && !has_errors(own)) {
                own.push_back(*damage);
            }
            // A trainer has rotated the save away or rewritten it meanwhile.
            for (Finding& finding : own) {
                finding.severity = finding.is_stale ? Finding::Severity::Unread : finding.severity;
            }
            double norm = 0;
            for (const Drift::Track* weight : evidence_.weights()) {
                norm = std::hypot(norm, std::fmax(weight->cells[column].norm, 0));
            }
            norms_.push_back(norm);
        }
    }

    Diagnosis diagnose() && {
        find_damage();
        find_not_finite();
        if (drift_->is_complete) {
            find_repeatedly(find_diverging_weights);
            find_repeatedly(find_optimizer_reset);
            std::ranges::for_each(facts_->remembered | std::views::reverse,
                                  [this](const Fault& fault) { recall(fault); });
            find_stall();
            find_resume_fault();
            find_not_finite_loss();
        }
        return conclude();
    }

private:
    std::size_t size() const { return drift_->columns.size(); }
    const std::string& name_at(std::size_t column) const { return drift_->columns[column].save; }
    const Save& save_at(std::size_t column) const { return evidence_.spacing().save(column); }
    static std::optional<std::size_t> before(std::size_t column) {
        return column > 0 ? std::optional(column - 1) : std::nullopt;
    }

    bool are_of_one_training(std::size_t one, std::size_t other) const {
        return other >= size() || !are_of_different_trainings(save_at(one), save_at(other));
    }

    template <typename Test>
    std::optional<std::size_t> next_of_training(std::size_t column, const Test& test) const {
        for (std::size_t later = column + 1; later < size(); ++later) {
            // The place of `best.pt` in the list does not show that training went through it.
            const bool is_ordered = !save_at(later).pattern.empty() || name_at(later) == run_->resume;
            if (is_ordered && are_of_one_training(later, column) && !has_errors(failures_[later]) &&
                test(later)) {
                return later;
            }
        }
        return std::nullopt;
    }

    void find_damage() {
        for (std::size_t column = 0; column < size(); ++column) {
            const auto first = std::ranges::find_if(failures_[column], &Finding::is_error);
            if (first == failures_[column].end()) {
                continue;
            }
            Onset onset{.fault = {.kind = Fault::Kind::Damaged,
                                  .message = fmt::format("{} is damaged: {}", name_at(column),
                                                         damage_text(*first, save_at(column))),
                                  .label = "damaged"},
                        .column = column,
                        .before = before(column)};
            for (const Finding& finding : failures_[column]) {
                if (finding.is_error() && !finding.variable.empty() &&
                    std::ranges::count(onset.fault.variables, finding.variable) == 0) {
                    onset.fault.variables.push_back(finding.variable);
                }
            }
            if (name_at(column) == run_->resume) {
                onset.fault.remark = "Training would resume from it.";
            } else {
                onset.end = next_of_training(column, [](std::size_t /*later*/) { return true; });
            }
            onsets_.push_back(std::move(onset));
        }
    }

    void find_not_finite() {
        for (std::size_t column = 0; column < size(); ++column) {
            const auto covers = [&](const Onset& onset) {
                return onset.fault.kind == Fault::Kind::NotFinite && affects(onset, column);
            };
            if (!drift_->columns[column].has_not_finite || std::ranges::any_of(onsets_, covers)) {
                continue;
            }
            std::vector<const Drift::Track*> hit;
            for (const Drift::Track& track : drift_->tracks) {
                if (track.cells[column].not_finite > 0) {
                    hit.push_back(&track);
                }
            }
            std::ranges::stable_sort(hit, {}, [column](const Drift::Track* track) {
                return std::tuple(track->role, !track->is_parameter,
                                  -static_cast<double>(track->cells[column].not_finite));
            });
            Onset onset{.fault = {.kind = Fault::Kind::NotFinite, .label = "NaN"},
                        .column = column,
                        .before = before(column)};
            std::vector<std::string> names;
            for (const Drift::Track* track : hit) {
                onset.fault.variables.push_back(track->name);
                names.push_back(track->display_name);
            }
            onset.fault.message =
                fmt::format("NaN or Inf first appears in {}, in {}.", name_at(column), listed(names, 2));
            onset.end = next_of_training(column, [&](std::size_t later) {
                return !drift_->columns[later].has_not_finite &&
                       std::ranges::all_of(
                           hit, [later](const Drift::Track* track) { return track->cells[later].is_read(); });
            });
            // A later clean save is no help while the framework would load one with NaN.
            const std::optional<std::size_t> resumed = drift_->column_of(run_->resume.value_or(""));
            onset.end = resumed && affects(onset, *resumed) ? std::nullopt : onset.end;
            onsets_.push_back(std::move(onset));
        }
    }

    /// Looks again after each fault that has been repaired. What follows an unresolved one is its effect.
    void find_repeatedly(std::optional<Onset> (*find)(const Evidence&, std::size_t)) {
        for (std::optional<std::size_t> first = 0; first;) {
            std::optional<Onset> onset = find(evidence_, *first);
            if (!onset) {
                return;
            }
            onset->end = repair_of(*onset);
            first = onset->end > first ? onset->end : std::nullopt;
            onsets_.push_back(*std::move(onset));
        }
    }

    /// Layers behind a diverged one often lose their gradient. That is an effect, and no fault of its own.
    void find_stall() {
        std::optional<Onset> stall = find_stalled_weights(evidence_);
        if (stall && std::ranges::none_of(onsets_, [&](const Onset& onset) {
                return (onset.fault.kind == Fault::Kind::Divergence ||
                        onset.fault.kind == Fault::Kind::Stalled) &&
                       affects(onset, stall->column);
            })) {
            onsets_.push_back(*std::move(stall));
        }
    }

    std::optional<std::size_t> repair_of(const Onset& onset) const {
        if (onset.fault.kind != Fault::Kind::OptimizerReset) {
            return evidence_.repair_of(onset.fault.variables, onset.column);
        }
        // Only going back to a save from before the reset brings the state back.
        std::vector<std::string> trained;
        for (const Drift::Track* weight : evidence_.weights()) {
            if (weight->cells[onset.column].state == Drift::Cell::State::Changed) {
                trained.push_back(weight->name);
            }
        }
        return evidence_.repair_of(trained, onset.column);
    }

    /// The columns that had a remembered fault and are unchanged. Empty if the run can be judged afresh,
    /// because no evidence has been deleted or because training has gone back and written those saves again.
    std::vector<std::size_t> columns_to_recall(const Fault& fault) const {
        std::vector<std::size_t> columns;
        bool has_lost_evidence = drift_->column_of(fault.first_save) < fault.earlier_saves;
        bool is_one_missing = false;
        for (const Fault::AffectedSave& save : fault.affected) {
            const std::optional<std::size_t> column = drift_->column_of(save.name);
            if (!column) {
                is_one_missing = true;
            } else if (std::abs(norms_[*column] - save.norm) <= 1e-9 * save.norm) {
                columns.push_back(*column);
                has_lost_evidence = has_lost_evidence || is_one_missing;
            } else if (columns.empty() && !save_at(*column).pattern.empty()) {
                return {};
            }
        }
        return has_lost_evidence ? columns : std::vector<std::size_t>();
    }

    /// A fault is remembered for the sake of its last good save, so it lapses with that save.
    void recall(const Fault& fault) {
        const std::vector<std::size_t> columns = columns_to_recall(fault);
        if (columns.empty() || columns.front() == 0) {
            return;
        }
        if (const Drift::Track* worst =
                fault.variables.empty() ? nullptr : drift_->track(fault.variables.front());
            fault.kind == Fault::Kind::Stalled &&
            (worst == nullptr || !is_still_since(evidence_, *worst, columns.back()))) {
            return;
        }
        Onset onset{.fault = fault, .column = columns.front(), .before = before(columns.front())};
        onset.end = repair_of(onset);
        const auto same = std::ranges::find_if(onsets_, [&](const Onset& other) {
            return other.fault.kind == fault.kind &&
                   (affects(other, onset.column) || affects(onset, other.column));
        });
        if (same == onsets_.end()) {
            onsets_.push_back(std::move(onset));
        } else if (onset.column <= same->column) {
            *same = std::move(onset);
        }
    }

    void find_resume_fault() {
        if (std::optional<Fault> fault = resume_fault_of(*run_)) {
            const std::size_t column = drift_->column_of(fault->first_save).value_or(size());
            onsets_.push_back({.fault = *std::move(fault), .column = column, .before = before(column)});
        }
    }

    /// The loss may turn NaN after the last save, or a loss scaler may skip every step from then on.
    void find_not_finite_loss() {
        const ScalarSeries* loss = UsualCurves::among(facts_->log.series).train_loss;
        if (loss == nullptr || !find_divergence(*loss)) {
            return;
        }
        const ScalarSeries::Point start = find_divergence(*loss).value_or(ScalarSeries::Point());
        // After a rollback or a repair, the log still ends as the abandoned attempt did.
        const bool is_outdated =
            std::ranges::count(run_->shelved, ShelvedSave::Shelf::SetAside, &ShelvedSave::shelf) > 0 ||
            std::ranges::any_of(run_->saves, [](const Save& save) { return !save.origin.empty(); });
        if (is_outdated || drift_->first_not_finite() ||
            (size() > 0 && save_at(size() - 1).position > loss->points.back().position)) {
            return;
        }
        std::size_t column = 0;
        while (column < size() && save_at(column).position.value_or(0) < start.position) {
            ++column;
        }
        onsets_.push_back({.fault = {.kind = Fault::Kind::NotFinite,
                                     .message = fmt::format("The logged {} is {} from {} {} on.", loss->name,
                                                            std::isnan(start.value) ? "NaN" : "Inf",
                                                            run_->unit, position_text(start.position)),
                                     .remark = "No save holds NaN or Inf.",
                                     .label = "loss is NaN"},
                           .column = column,
                           .before = before(column)});
    }

    static std::string position_text(double position) {
        return position >= 0 && position < 1e15 && position == std::floor(position)
                   ? grouped(static_cast<std::uint64_t>(position))
                   : fmt::format("{:g}", position);
    }

    bool affects(const Onset& onset, std::size_t column) const {
        if (onset.fault.kind <= Fault::Kind::CannotResume) {
            return column == onset.column;
        }
        const bool needs_nan = onset.fault.kind == Fault::Kind::NotFinite && !onset.fault.variables.empty();
        return column >= onset.column && column < onset.end.value_or(size()) &&
               are_of_one_training(column, onset.column) &&
               (!needs_nan || drift_->columns[column].has_not_finite);
    }

    bool is_resumable(std::size_t column) const {
        return drift_->columns[column].can_resume &&
               (save_at(column).has_optimizer || std::ranges::none_of(run_->saves, &Save::has_optimizer));
    }

    /// Prefers a save that was read whole. If each has a part that cannot be decoded, the rest must be
    /// enough.
    std::string last_good(std::optional<std::size_t> newest, std::size_t like, bool must_resume) const {
        std::string partly_read;
        for (std::size_t column = newest ? *newest + 1 : 0; column-- > 0;) {
            const bool is_foreign = like == drift_->first_not_finite()
                                        ? drift_->columns[column].is_of_another_training
                                        : !are_of_one_training(column, like);
            if (has_errors(failures_[column]) || is_foreign || (must_resume && !is_resumable(column)) ||
                std::ranges::any_of(onsets_, [&](const Onset& onset) { return affects(onset, column); })) {
                continue;
            }
            if (failures_[column].empty()) {
                return name_at(column);
            }
            partly_read = partly_read.empty() && norms_[column] > 0 ? name_at(column) : partly_read;
        }
        return partly_read;
    }

    std::string remark_on_loss(const Onset& onset) const {
        const ScalarSeries* loss = UsualCurves::among(facts_->log.series).train_loss;
        const std::optional<double> from = onset.before ? save_at(*onset.before).position : std::nullopt;
        const std::optional<ScalarSeries::Point> spike =
            loss != nullptr && from ? find_spike(*loss, *from) : std::nullopt;
        return spike ? fmt::format("The loss spiked {}at {} {}.",
                                   spike->position > save_at(onset.column).position ? "later, " : "",
                                   run_->unit, position_text(spike->position))
                     : "";
    }

    Fault completed(const Onset& onset) const {
        Fault fault = onset.fault;
        fault.first_save =
            fault.first_save.empty() && onset.column < size() ? name_at(onset.column) : fault.first_save;
        fault.last_good = last_good(onset.before, onset.column, false);
        fault.last_resumable = last_good(onset.before, onset.column, true);
        fault.resolved_by = onset.end ? name_at(*onset.end) : "";
        fault.earlier_saves = std::max<std::uint64_t>(fault.earlier_saves, onset.column);
        fault.affected.clear();
        for (std::size_t column = onset.column; column < size(); ++column) {
            if (affects(onset, column)) {
                fault.affected.push_back({.name = name_at(column), .norm = norms_[column]});
            }
        }
        if (fault.affected.empty() && !fault.first_save.empty()) {
            fault.affected.push_back({.name = fault.first_save});
        }
        if (fault.kind == Fault::Kind::Divergence && fault.remark.empty()) {
            fault.remark = remark_on_loss(onset);
        }
        return fault;
    }

    Diagnosis conclude() {
        std::ranges::stable_sort(onsets_, {}, [](const Onset& onset) {
            return std::tuple(onset.end.has_value(), onset.column, onset.fault.kind);
        });
        Diagnosis diagnosis{.save_count = size(), .is_complete = drift_->is_complete};
        std::ranges::transform(onsets_, std::back_inserter(diagnosis.faults),
                               std::bind_front(&Diagnoser::completed, this));
        const Onset earliest = !onsets_.empty() && !onsets_.front().end
                                   ? onsets_.front()
                                   : Onset{.column = size(), .before = before(size())};
        diagnosis.last_good = last_good(earliest.before, earliest.column, false);
        diagnosis.last_resumable = last_good(earliest.before, earliest.column, true);
        for (const Findings& own : failures_) {
            std::ranges::copy_if(own, std::back_inserter(diagnosis.unread), &Finding::is_unread);
        }
        for (const Save& save : run_->saves) {
            if (save.state == SaveState::Unknown) {
                diagnosis.unread.push_back(Finding::unread({.file = save.path, .cause = save.remark}));
            }
        }
        return diagnosis;
    }

    const Run* run_;
    const Drift* drift_;
    const RunFacts* facts_;
    Evidence evidence_;
    /// For each column.
    std::vector<Findings> failures_;
    std::vector<double> norms_;
    std::vector<Onset> onsets_;
};

}  // namespace

Diagnosis diagnose(const Run& run, const Drift& drift, const RunFacts& facts) {
    return Diagnoser(run, drift, facts).diagnose();
}

}  // namespace ckptscope
