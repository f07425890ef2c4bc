#include "ui/window/row_repair.h"

#include <algorithm>

#include "ui/session/scan_results.h"

namespace ckptscope::ui {

namespace {

constexpr std::size_t kMostRepairedWeights = 8;

/// At most 5%.
bool is_small_share(std::uint64_t part, std::uint64_t whole) {
    return part <= whole / 20;
}

/// The variables with NaN or Inf. Empty if one of them has too many for a few rows, which spares a plan.
std::set<std::string> slightly_damaged(const Drift& drift, std::size_t column) {
    std::set<std::string> names;
    for (const Drift::Track& track : drift.tracks) {
        if (const std::uint64_t count = track.cells[column].not_finite; count > 0) {
            // A keyed table may have grown since its size was noted.
            if (track.keys.empty() && !is_small_share(count, track.count)) {
                return {};
            }
            names.insert(track.name);
        }
    }
    return names;
}

/// Replaces each slot by its weight.
std::set<std::string> weights_of(const Checkpoint& model, std::set<std::string> names) {
    for (const Group& group : model.groups) {
        for (const Group::Member& member : group.members) {
            if (names.erase(model.variables[member.variable].name) > 0) {
                names.insert(model.variables[group.head].name);
            }
        }
    }
    return names;
}

/// The count comes from the plan itself, so that the offer and the dialog agree.
std::optional<RowRepair::Offer> plan_row_repair(const Backend& backend, const CheckpointName& base,
                                                Restoration restoration, const std::string& run,
                                                JobContext& job) {
    const CheckpointPtr model = join_tables(backend.open(base.path, Opening::Replayed, job.quiet()));
    restoration.targets = weights_of(*model, std::move(restoration.targets));
    if (restoration.targets.size() > kMostRepairedWeights) {
        return std::nullopt;
    }
    const Preview preview = backend.plan(backend.begin_planning(),
                                         request::Write{{.base = base, .restorations = {restoration}},
                                                        {.kind = Destination::Kind::Into, .path = run}},
                                         job);
    std::uint64_t rows = 0;
    for (const Match& match : preview.matches) {
        const Variable& target = preview.draft.base->variables.at(match.target);
        const bool is_repaired = match.fit == Match::Fit::Rows && match.not_finite_after == 0 &&
                                 !target.shape.empty() && is_small_share(match.rows, target.shape[0]);
        if (!is_repaired && match.fit != Match::Fit::Kept) {
            return std::nullopt;
        }
        rows += match.slot.empty() ? match.rows : 0;
    }
    return rows > 0 ? std::optional(RowRepair::Offer{std::move(restoration), rows}) : std::nullopt;
}

}  // namespace

std::optional<RowRepair::Offer> RowRepair::offer_for(const Save& base, const Save& clean) {
    const std::shared_ptr<const Drift> drift = session_->scans().drift();
    const std::optional<std::size_t> column = drift ? drift->column_of(base.name) : std::nullopt;
    if (!column || !session_->can_change()) {
        return std::nullopt;
    }
    Question question{base.path, base.time, clean.path, clean.time, slightly_damaged(*drift, *column)};
    if (question == asked_) {
        return offer_;
    }
    asked_ = std::move(question);
    offer_.reset();
    counting_.drop();
    if (!asked_.variables.empty()) {
        const Restoration restoration{.source = {clean.path, clean.name},
                                      .targets = asked_.variables,
                                      .rows = {.kind = RowChoice::Kind::NotFinite}};
        counting_.start(
            "Counting the rows with NaN",
            session_->backend_call(plan_row_repair, CheckpointName{base.path, base.name}, restoration,
                                   session_->run()->folder),
            [this](std::optional<Offer> offer) {
                offer_ = std::move(offer);
                on_found_();
            },
            [](const Error& /*error*/) {});  // The offer to restore whole variables stays.
    }
    return std::nullopt;
}

}  // namespace ckptscope::ui
