#include "core/model/edit/commit_outcome.h"

#include <fmt/format.h>

#include <array>

namespace ckptscope {

std::string CommitOutcome::text(const PlanSummary& plan) const {
    constexpr std::array kEndings = {"was finished", "was not made", "was made only in part"};
    std::string all = fmt::format("\"{}\" {}.", plan.title, kEndings.at(static_cast<std::size_t>(state)));
    for (const std::string& remark : remarks) {
        all += " " + remark;
    }
    return all;
}

}  // namespace ckptscope
