#pragma once

#include "ui/runs/runs_model.h"

namespace ckptscope::ui {

struct RowLook {
    bool is_highlighted = false;
    bool has_cursor = false;
    /// The window shows this folder, run or save.
    bool is_shown = false;
};

/// Draws a row of the sidebar in `rect`, which is as wide as the list.
void draw_sidebar_row(QPainter& painter, const QRect& rect, const RunsModel& model, int number,
                      const RowLook& look);

/// A click to the left of this expands or collapses a row.
int fold_arrow_end();

}  // namespace ckptscope::ui
