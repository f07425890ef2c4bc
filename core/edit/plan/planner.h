#pragma once

#include <map>
#include <set>

#include "core/edit/plan/edit_target.h"
#include "core/edit/plan/links.h"

namespace ckptscope {

/// A state file as it was before a change that is being undone.
struct EarlierPointer {
    std::string name;
    std::optional<std::string> text;
    /// It is right only together with this save.
    std::optional<std::string> resumed;
    /// No trainer has written it since. A trainer's own stays, as long as the save to resume from does.
    bool is_still_ours = false;
};

/// Puts a plan together from the saves that come and go. It applies the guards that hold for every change,
/// keeps the framework's pointer in step, and orders the steps so that a complete save can be resumed from
/// between any two: data before its mark, the mark before the pointer, and the pointer before what it named.
class Planner {
public:
    /// `target` must outlive the planner.
    Planner(const EditTarget& target, std::string title);

    /// For remarks, verdicts and steps that concern no save.
    Plan& plan() { return plan_; }

    /// A save arrives by these steps. If one of its name is removed too, it takes that one's place.
    void add(Save save, std::vector<Step> steps);
    /// Throws for a save that is protected, unless it is only set aside. Its increments go with it.
    void remove(const Save& save, Step::Action action, const std::string& reason = {});
    /// Whether no step so far takes it away.
    bool keeps(const Save& save) const {
        return !removed_.contains(save.name) && !removed_increments_.contains(save.name);
    }
    void resume_from(std::string save, std::optional<std::string> increment = {});
    /// For any state file but the one that lists the saves.
    void restore_other_pointer(EarlierPointer earlier) { earlier_others_.push_back(std::move(earlier)); }
    /// What links to a removed save or names it goes along, where it would otherwise keep the save.
    void take_pointers_along() { takes_pointers_along_ = true; }
    /// The pointer's text from before the arriving saves left. Their entries come back from it.
    void merge_pointer(std::string earlier) { earlier_ = std::move(earlier); }
    /// The pointer becomes exactly this, or goes.
    void restore_pointer(std::optional<std::string> text) { restored_.emplace(std::move(text)); }

    /// The run's saves as they would be now, in order.
    std::vector<Save> saves_after() const;

    Plan finish() &&;

private:
    bool is_replaced(const std::string& save) const;
    std::optional<std::string> choose_resume(const std::vector<Save>& saves) const;
    bool must_repoint() const;
    std::optional<std::string> present_pointer() const;
    void add_pointer_step(const PointerText& pointer, const std::optional<std::string>& present);
    void add_pointer_steps_and_swaps(const std::vector<Save>& saves, const std::vector<Step>& swaps);
    void add_other_pointer_steps(const std::vector<Save>& saves);
    void remove_dependents();
    void remove_pointers_to(const Save& save, const std::set<Linker>& linkers);
    void note_rotation(const std::string& pointer);
    void require_whole_highest(const std::vector<Save>& saves) const;
    void order_by_age(const std::vector<Save>& saves_after);
    std::vector<Step> take_swaps();

    const EditTarget* target_;
    Plan plan_;
    std::vector<Save> added_;
    /// How each save goes.
    std::map<std::string, Step::Action> removed_;
    std::set<std::string> removed_increments_;
    bool takes_pointers_along_ = false;
    std::vector<EarlierPointer> earlier_others_;
    std::vector<Step> arrivals_;
    std::vector<Step> departures_;
    std::optional<std::string> resume_;
    std::optional<std::string> resume_increment_;
    std::optional<std::string> earlier_;
    std::optional<std::optional<std::string>> restored_;
};

/// The step by which an entry leaves. Throws if it is gone.
Step departure_of(const Folder& folder, const std::string& name, Step::Action action);

/// A `Write` step for each entry that the files make up. All of them lie in `folder`, by their names.
std::vector<Step> writes_of(std::vector<NewFile> files, std::string_view folder = {});

}  // namespace ckptscope
