#pragma once

#include <map>
#include <set>

#include "core/edit/plan/links.h"
#include "core/edit/plan/pointer_steps.h"

namespace ckptscope {

/// Builds a plan from the saves to add and remove. It applies the guards common to all changes, updates the
/// framework's pointer, and orders the steps so that training can resume from a complete save after any step:
/// data before its commit marker, the marker before the pointer, and the pointer before the old save's
/// removal.
class Planner {
public:
    /// `target` must outlive the planner.
    Planner(const EditTarget& target, std::string title, const Remarks& remarks = {});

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
    /// Also removes links and pointers to a removed save. By default, they block the removal.
    void take_pointers_along() { takes_pointers_along_ = true; }
    PointerUndo& pointer_undo() { return undo_; }

    /// The run's saves after the steps so far, in order.
    std::vector<Save> saves_after() const;

    Plan finish() &&;

private:
    bool is_replaced(const std::string& save) const;
    std::optional<std::string> choose_resume(const std::vector<Save>& saves) const;
    bool must_repoint() const;
    void remove_dependents();
    void remove_pointers_to(const Save& save, const std::set<Linker>& linkers);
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
    std::vector<Step> arrivals_;
    std::vector<Step> departures_;
    std::optional<std::string> resume_;
    std::optional<std::string> resume_increment_;
    PointerUndo undo_;
};

/// The step that removes a file or folder. Throws if it no longer exists.
Step departure_of(const Folder& folder, const std::string& name, Step::Action action);

/// `choice` is what the user should change.
Error name_is_taken(std::string path, std::string_view choice = "name");

/// One `Write` step for each direct child of `folder` that `files` create. Their names start with `folder`.
std::vector<Step> writes_of(std::vector<NewFile> files, std::string_view folder = {});

}  // namespace ckptscope
