#include "ui/history/drift_selection.h"

#include <algorithm>
#include <utility>

namespace ckptscope::ui {

void DriftSelection::clear() {
    rows_.clear();
    anchor_ = nullptr;
}

void DriftSelection::move_to(Rows listed, std::size_t row, std::optional<std::size_t> chosen,
                             Qt::KeyboardModifiers keys) {
    if (keys.testFlag(Qt::ShiftModifier)) {
        const auto anchor = std::ranges::find(listed, anchor_);
        const std::size_t start =
            anchor != listed.end() ? static_cast<std::size_t>(anchor - listed.begin()) : chosen.value_or(row);
        anchor_ = listed[start];
        select_all(listed.first(std::max(start, row) + 1).subspan(std::min(start, row)));
    } else if (keys.testFlag(Qt::ControlModifier)) {
        if (rows_.empty() && chosen) {
            rows_.insert(listed[*chosen]);
        }
        if (rows_.erase(listed[row]) == 0) {
            rows_.insert(listed[row]);
        }
        anchor_ = listed[row];
    } else {
        clear();
    }
}

void DriftSelection::carry_over(const DriftGrid& before, const DriftGrid& after) {
    anchor_ = nullptr;
    for (const DriftRow* row : std::exchange(rows_, {})) {
        if (row->is_group) {
            if (const auto group = std::ranges::find(after.groups(), row->title, &DriftRow::title);
                group != after.groups().end()) {
                rows_.insert(&*group);
            }
        } else if (const std::optional<std::size_t> variable = after.find(before.track_of(*row).name)) {
            rows_.insert(&after.variables()[*variable]);
        }
    }
}

void DriftSelection::keep_to(Rows listed) {
    const std::unordered_set<const DriftRow*> before = std::exchange(rows_, {});
    std::ranges::copy_if(listed.first(before.empty() ? 0 : listed.size()), std::inserter(rows_, rows_.end()),
                         [&before](const DriftRow* row) { return before.contains(row); });
}

}  // namespace ckptscope::ui
