#include "core/model/edit/plan.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/base/path.h"

namespace ckptscope {

void Remarks::add(const Remarks& more) {
    std::ranges::copy(more.notes, std::back_inserter(notes));
    std::ranges::copy(more.warnings, std::back_inserter(warnings));
}

std::string_view name_of(Step::Action action) {
    constexpr std::array<std::string_view, 7> kNames = {"write", "return",    "spare", "point",
                                                        "trash", "set_aside", "delete"};
    return kNames.at(static_cast<std::size_t>(action));
}

FileStamp stamp_of_kept(const std::vector<KeptFile>& files, std::string_view name) {
    FileStamp total;
    for (const KeptFile& file : files) {
        total += is_within(file.name, name) ? file.stamp : FileStamp();
    }
    return total;
}

std::uint64_t Plan::bytes_of(Step::Action action) const {
    std::uint64_t total = 0;
    for (const Step& step : steps) {
        total += step.action == action ? step.bytes : 0;
    }
    return total;
}

std::uint64_t Plan::bytes_freed() const {
    std::uint64_t total = 0;
    for (const Step& step : steps) {
        total +=
            step.action == Step::Action::Delete ? step.bytes - std::min(step.bytes_linked, step.bytes) : 0;
    }
    return total;
}

bool Plan::is_permanent() const {
    return std::ranges::find(steps, Step::Action::Delete, &Step::action) != steps.end();
}

bool Plan::takes_saves_away() const {
    return is_permanent() ||
           std::ranges::any_of(steps, [](const Step& step) { return step.leaves() && !step.save.empty(); });
}

}  // namespace ckptscope
