#pragma once

#include <map>

#include "core/edit/plan/edit_target.h"
#include "core/model/edit/plan.h"
#include "core/model/run/run.h"

namespace ckptscope {

/// A save stays if any rule keeps it.
struct RetentionRules {
    struct Best {
        std::uint64_t count = 1;
        /// The tag of a logged scalar.
        std::string metric;
        bool is_highest = false;
    };

    /// Among the newest.
    std::optional<std::uint64_t> last;
    /// Its step is divisible by this.
    std::optional<std::uint64_t> every;
    /// At most this much older than the newest.
    std::optional<double> hours;
    std::optional<Best> best;
};

/// A verdict with its reasons for each of `saves` that is on the disk. They are the site's saves as a plan
/// leaves them, and one that is yet to be written has no time. Beyond the rules, all stays that a run needs
/// or that could not be judged. Throws on rules that are empty or make no sense.
std::vector<Verdict> judge_saves(const EditTarget& target, const std::vector<Save>& saves,
                                 const RetentionRules& rules, const RunLog& log, JobContext& job);

}  // namespace ckptscope
