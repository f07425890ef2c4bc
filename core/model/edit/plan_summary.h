#pragma once

#include <algorithm>

#include "core/model/edit/plan.h"

namespace ckptscope {

/// Steps as they are shown: the numbered files of one save make one line.
struct StepLine {
    /// Examples: "Write", "Copy", "Set aside"
    std::string_view verb;
    /// Example: "model.ckpt-12.data-*-of-00008"
    std::string name;
    std::string remark;
    std::uint64_t bytes = 0;
    std::uint64_t files = 0;
};

/// What the user is shown of a plan. It is plain values, while a plan also holds the code that writes its
/// files.
struct PlanSummary : PlanHeader {
    struct Entry {
        Step::Action action = Step::Action::Write;
        std::string name;
        std::string save;
        std::uint64_t bytes = 0;
    };

    std::vector<Entry> steps;
    std::vector<StepLine> lines;
    /// The disk space that it needs and frees, in a sentence or two.
    std::string space_text;
    std::uint64_t bytes_needed = 0;
    std::uint64_t bytes_freed = 0;
    bool is_empty = false;
    bool is_permanent = false;
    /// Whether it removes or replaces a save, and so needs the user's consent.
    bool takes_saves_away = false;
    std::shared_ptr<const PlanSummary> prerequisite;

    static PlanSummary of(const Plan& plan);

    std::uint64_t bytes_of(Step::Action action) const;
    /// What is left of `freed` after the archive that is written first, if that seems to be on the same disk.
    std::uint64_t less_its_archive(std::uint64_t freed) const {
        return prerequisite && prerequisite->space.total == space.total
                   ? freed - std::min(freed, prerequisite->bytes_needed)
                   : freed;
    }
};

}  // namespace ckptscope
