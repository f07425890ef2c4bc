#pragma once

#include "core/model/edit/plan_summary.h"

namespace ckptscope {

/// What has become of a commit whose end was not seen, because the connection was lost.
struct CommitOutcome {
    enum class State : std::uint8_t { Made, NotMade, PartlyMade };

    State state = State::NotMade;
    /// Whole sentences, such as what recovery has done.
    std::vector<std::string> remarks;

    /// Example: `"Delete model-10" was finished.`
    std::string text(const PlanSummary& plan) const;
};

}  // namespace ckptscope
