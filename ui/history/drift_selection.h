#pragma once

#include <Qt>

#include <span>
#include <unordered_set>

#include "ui/history/drift_grid.h"

namespace ckptscope::ui {

/// The rows of the drift map that were selected with Ctrl, Shift or Ctrl+A. It is empty while only the chosen
/// row is highlighted.
class DriftSelection {
public:
    using Rows = std::span<const DriftRow* const>;

    bool empty() const { return rows_.empty(); }
    bool contains(const DriftRow* row) const { return rows_.contains(row); }

    void clear();
    void select_all(Rows listed) { rows_ = {listed.begin(), listed.end()}; }
    /// Follows a click on `listed[row]`, or a move to it. `chosen` is the row that was chosen before.
    void move_to(Rows listed, std::size_t row, std::optional<std::size_t> chosen, Qt::KeyboardModifiers keys);
    /// Finds the same rows in a grid that replaces `before`.
    void carry_over(const DriftGrid& before, const DriftGrid& after);
    /// Deselects the rows that are not listed.
    void keep_to(Rows listed);

private:
    std::unordered_set<const DriftRow*> rows_;
    /// Where a range that is selected with Shift starts. May be null.
    const DriftRow* anchor_ = nullptr;
};

}  // namespace ckptscope::ui
