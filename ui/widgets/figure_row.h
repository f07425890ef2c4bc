#pragma once

#include "core/model/results/statistics.h"
#include "ui/widgets/cell_model.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {

/// `Cell::of_figure`, with as many digits as fit a column of this width in design pixels.
Cell fitted_figure(long double figure, int column_width);

/// Numbers side by side, each under its title. None is ever elided: if they do not fit, they lose digits, and
/// then the least important are left out.
class FigureRow : public QWidget {
public:
    struct Title {
        QString text;
        /// The lowest is left out first.
        int importance = 0;
    };
    struct Figure {
        Cell cell;
        /// The text with fewer digits. Empty if there is no shorter one.
        QString brief;

        static Figure of(long double figure);
        static Figure of_count(std::uint64_t count, Cell (*make)(std::uint64_t) = Cell::of_count);
    };

    explicit FigureRow(const std::vector<Title>& titles);

    /// One for each title. Those that are missing or empty show a dash.
    void set_figures(std::vector<Figure> figures);

protected:
    void resizeEvent(QResizeEvent* /*event*/) override { arrange(); }

private:
    struct Item {
        Label* title;
        Label* value;
        int importance;
        Figure figure;

        int width() const { return std::max(title->sizeHint().width(), value->sizeHint().width()); }
    };

    void show_texts(bool is_brief);
    void arrange();

    std::vector<Item> items_;
};

/// A row for `statistics_figures`.
FigureRow* statistics_row();
std::vector<FigureRow::Figure> statistics_figures(const Statistics& statistics);

}  // namespace ckptscope::ui
