#pragma once

#include <QObject>

#include "core/backend/changes.h"
#include "ui/restore/restorables.h"

namespace ckptscope::ui {

/// Which variables are ticked, where each comes from, and what the last preview made of that. The parts of
/// the Restore dialog read and change this state, and never talk to each other.
class RestoreChoices : public QObject {
    Q_OBJECT

public:
    using Item = Restorables::Item;

    /// How a variable is restored.
    struct Pick {
        CheckpointName source;
        RowChoice rows;
        /// The partition strategy that the user gave together with `rows.list`.
        std::optional<Ids> ids;
        /// Set only where a kept draft differs from `slots()`.
        std::optional<Slots> slots;

        bool operator==(const Pick& other) const {
            return source.path == other.source.path && rows == other.rows && ids == other.ids &&
                   slots == other.slots;
        }
    };

    /// `draft` must outlive it. Its restorations are the first choices, and its `ids` go with listed ids.
    explicit RestoreChoices(Draft& draft) : draft_(&draft), slots_(draft.restorations.back().slots) {}

    void set_variables(RestorablesPtr variables);
    /// Null until the base has opened.
    const RestorablesPtr& variables() const { return variables_; }

    /// Null unless the user has ticked it.
    const Pick* own_pick(Item item) const { return pick_at(states_[item].own); }
    /// The pick that counts, which is its table's if it follows a vocabulary. Null if it has neither.
    const Pick* pick(Item item) const {
        return pick_at(follows(item) ? states_[item].matched : states_[item].own);
    }
    /// Whether the backend restores it along with another variable, or asks whether it should.
    bool follows(Item item) const { return states_[item].follows; }
    bool is_undecided(Item item) const;
    bool is_ticked(Item item) const {
        return own_pick(item) != nullptr || (follows(item) && !is_undecided(item));
    }
    /// Its match, and then those of its slots. Empty unless the last preview has judged its present pick.
    std::span<const Match> matches(Item item) const;
    /// Whether the last preview is of the present choices, and has matches.
    bool is_judged() const { return is_judged_; }
    bool is_left_out(Item item) const { return draft_->dropped.contains(variables_->variable(item).name); }
    /// Those that have a pick.
    Items picked() const;
    /// The sources in use, in the order in which they were first chosen.
    std::vector<CheckpointName> sources() const;
    /// The source of all ticked variables, or of the next one if there is none. Empty if they differ.
    CheckpointName common_source() const;

    // Each of these also applies to the variables that are linked to `items`.
    void tick(const Items& items);
    void untick(const Items& items);
    void set_source(const Items& items, const CheckpointName& source);
    void set_rows(const Items& items, const RowChoice& rows);
    /// Answers that undecided variables are indexed by the vocabulary.
    void follow_vocabulary(const Items& items);

    Slots slots() const { return slots_; }
    /// For all variables.
    void set_slots(Slots slots);
    std::optional<Ids> ids() const { return draft_->ids; }
    /// For the `set_rows` that follows.
    void set_ids(std::optional<Ids> ids) { draft_->ids = ids; }

    /// One for each distinct pick, without renames or overlap. Throws if a list was meant for another
    /// partition strategy.
    std::vector<Restoration> restorations() const;
    /// `preview` must be of the present `restorations`.
    void take_preview(const Preview& preview);

    bool has_not_finite(Item item) const { return states_[item].has_not_finite; }
    /// By stored names. A slot marks its variable.
    void mark_not_finite(const std::vector<std::string>& names);

Q_SIGNALS:
    /// The user has changed a choice.
    void edited();
    /// Anything has changed, a verdict or a mark included.
    void changed();

private:
    struct State {
        /// These index `picks_`.
        std::optional<std::size_t> own;
        std::optional<std::size_t> matched;
        /// A range of `matches_`.
        std::size_t first_match = 0;
        std::size_t match_count = 0;
        bool follows = false;
        bool has_not_finite = false;
    };

    const Pick* pick_at(std::optional<std::size_t> number) const {
        return number ? &picks_[*number] : nullptr;
    }
    std::size_t number_of(const Pick& pick);
    std::vector<std::size_t> picks_in_use() const;
    void assign(Item item, std::optional<std::size_t> pick);
    bool goes_by_vocabulary(Item item) const;
    void announce_edit();

    Draft* draft_;
    Slots slots_;
    RestorablesPtr variables_;
    std::vector<Pick> picks_;
    std::vector<State> states_;
    /// For the next variable that is ticked.
    CheckpointName usual_source_;
    /// The variables that must not follow a vocabulary, each with the source that it would come from.
    std::map<std::string, CheckpointName> unrelated_;
    std::vector<Match> matches_;
    bool is_judged_ = false;
};

}  // namespace ckptscope::ui
