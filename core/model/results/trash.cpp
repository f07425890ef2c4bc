#include "core/model/results/trash.h"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace ckptscope {

std::uint64_t Trash::bytes() const {
    std::uint64_t total = 0;
    for (const PastChange& change : changes) {
        total += change.trash_bytes;
    }
    return total;
}

const PastChange* Trash::last_change() const {
    const auto last = std::ranges::find_if(changes.rbegin(), changes.rend(), [](const PastChange& change) {
        return !change.is_undo && !change.is_undone;
    });
    return last != changes.rend() ? &*last : nullptr;
}

}  // namespace ckptscope
