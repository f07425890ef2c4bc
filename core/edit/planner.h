#pragma once

#include "core/edit/increments.h"

namespace ckptscope {

/// Puts a plan together from the saves that come and go. It applies the guards that hold for every change,
/// keeps the framework's pointer in step, and orders the steps so that a complete save can be resumed from
/// between any two: data before its mark, the mark before the pointer, and the pointer before what it named.
class Planner {
public:
    /// `site` must outlive the planner.
    Planner(const Site& site, std::string title);

    /// For remarks, verdicts and steps that concern no save.
    Plan& plan() { return plan_; }

    /// A save arrives by these steps. If one of its name is removed too, it takes that one's place.
    void add(Save save, std::vector<Step> steps);
    /// Throws for a save that is protected, unless it is only set aside. Its increments go with it.
    void remove(const Save& save, Step::Action action, const std::string& reason = {});
    void resume_from(std::string save) { resume_ = std::move(save); }
    /// Sets aside the increments after this step, which would be applied to a save that is not their base.
    void set_aside_increments_after(std::optional<std::uint64_t> step);
    void resume_with_increment(std::string name) { increments_.chosen = std::move(name); }
    void restore_increment_pointer(EarlierPointer earlier) { restored_increments_ = std::move(earlier); }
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
    void add_pointer_step(std::optional<std::string>& present, std::optional<std::string> text,
                          std::string reason);
    void add_pointer_steps_and_swaps(const std::vector<Save>& saves, const std::vector<Step>& swaps);
    void remove_files(const Save& save, Step::Action action, const std::string& reason);
    void remove_increments_of_removed_saves();
    void add_increment_pointer_step(const std::vector<Save>& saves);
    void note_rotation(const std::string& pointer);
    void require_no_broken_links();
    void order_by_age(const std::vector<Save>& saves_after);

    const Site* site_;
    Plan plan_;
    std::vector<Save> added_;
    /// How each save goes.
    std::map<std::string, Step::Action> removed_;
    IncrementOutlook increments_;
    std::optional<EarlierPointer> restored_increments_;
    std::vector<Step> arrivals_;
    std::vector<Step> departures_;
    std::optional<std::string> resume_;
    std::optional<std::string> earlier_;
    std::optional<std::optional<std::string>> restored_;
};

/// The folder within the run that a save lies in, if it is shelved or an increment. Its files may lie deeper.
std::string shelf_of(const Run& run, const Save& save);

/// The step by which an entry leaves. Throws if it is gone.
Step departure_of(const Folder& folder, const std::string& name, Step::Action action);

/// A `Write` step for each entry that the files make up. All of them lie in `folder`, by their names.
std::vector<Step> writes_of(std::vector<NewFile> files, std::string_view folder = {});

}  // namespace ckptscope
