#pragma once

#include <array>

#include "core/model/results/comparison.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {

/// The figures of one variable's change, side by side.
class ChangeFigures : public QWidget {
public:
    ChangeFigures();

    /// Hides the strip if `row` is null or has no statistics.
    void show_row(const ComparisonRow* row);
    /// Replaces the count of changed values, until the next row is shown.
    void show_rank(const QString& text);

protected:
    void resizeEvent(QResizeEvent* /*event*/) override { drop_lesser_figures(); }

private:
    void drop_lesser_figures();

    std::array<Label*, 5> figures_{};
    std::array<Label*, 5> titles_{};
    Label* remark_ = named("NaN in the pair", new Label);
};

}  // namespace ckptscope::ui
