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
    /// The text is valid only if training resumes from this save.
    std::optional<std::string> resumed;
    /// No trainer has rewritten it since. A trainer's text is kept unless the save to resume from changes.
    bool is_still_ours = false;
};

/// Builds a plan from the saves to add and remove. It applies the guards common to all changes, updates the
/// framework's pointer, and orders the steps so that training can resume from a complete save after any step:
/// data before its commit marker, the marker before the pointer, and the pointer before the old save's
/// removal.
class Planner {
public:
    /// `target` must outlive the planner.
    Planner(const EditTarget& target, std::string title);

    /// For remarks, verdicts and steps that concern no save.
    Plan& plan() { return plan_; }

    /// Adds a save, which `steps` create. If a save with the same name is also removed, this one replaces it.
    void add(Save save, std::vector<Step> steps);
    /// Throws for a save that is protected, unless it is only set aside. Its increments go with it.
    void remove(const Save& save, Step::Action action, const std::string& reason = {});
    /// Whether no step so far removes the save.
    bool keeps(const Save& save) const {
        return !removed_.contains(save.name) && !removed_increments_.contains(save.name);
    }
    void resume_from(std::string save, std::optional<std::string> increment = {});
    /// For any state file but the one that lists the saves.
    void restore_other_pointer(EarlierPointer earlier) { earlier_others_.push_back(std::move(earlier)); }
    /// Also removes links and pointers to a removed save. By default, they block the removal.
    void take_pointers_along() { takes_pointers_along_ = true; }
    /// The pointer's text from before the returning saves were removed. Their entries are restored from it.
    void merge_pointer(std::string earlier) { earlier_ = std::move(earlier); }
    /// Sets the pointer to exactly this text, or removes it if there is none.
    void restore_pointer(std::optional<std::string> text) { restored_.emplace(std::move(text)); }

    /// The run's saves after the steps so far, in order.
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
    void require_whole_highest(const std::vector<Save>& saves);
    void order_by_age(const std::vector<Save>& saves_after);
    std::vector<Step> take_swaps();

    const EditTarget* target_;
    Plan plan_;
    std::vector<Save> added_;
    /// The action that removes each save.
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

/// The step that removes a file or folder. Throws if it no longer exists.
Step departure_of(const Folder& folder, const std::string& name, Step::Action action);

/// One `Write` step for each direct child of `folder` that `files` create. Their names start with `folder`.
std::vector<Step> writes_of(std::vector<NewFile> files, std::string_view folder = {});

}  // namespace ckptscope
