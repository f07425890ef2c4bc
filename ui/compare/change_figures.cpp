#include "ui/compare/change_figures.h"

#include <QGridLayout>

#include <algorithm>
#include <cmath>

#include "ui/style/text.h"
#include "ui/widgets/cell_model.h"

namespace ckptscope::ui {

ChangeFigures::ChangeFigures() {
    const std::array titles = {"Relative change", "L2 of B − A", "Cosine", "Largest change",
                               "Values changed"};
    auto* grid = new QGridLayout(this);
    grid->setContentsMargins(px(16), 0, px(8), px(8));
    grid->setVerticalSpacing(px(1));
    grid->setHorizontalSpacing(px(10));
    for (int column = 0; Label*& figure : figures_) {
        const QString& title = titles.at(static_cast<std::size_t>(column));
        figure = named(title, new Label({.type = Type::Name, .strong = true}));
        Label*& above = titles_.at(static_cast<std::size_t>(column));
        above = new Label(kLabelStyle, title);
        grid->addWidget(above, 0, column);
        grid->addWidget(figure, 1, column++);
    }
    grid->addWidget(remark_, 2, 0, 1, -1);
}

void ChangeFigures::show_row(const ComparisonRow* row) {
    setVisible(row != nullptr && row->has_statistics());
    const Difference change = row != nullptr ? row->difference : Difference();
    const bool is_from_zero = change.norm_a == 0 && change.l2 > 0;
    const std::array<QString, 5> texts = {
        is_from_zero ? "from 0" : qstr(percent_text(change.relative_l2)), Cell::of_figure(change.l2).text,
        std::isnan(change.cosine) ? QString() : QString::number(change.cosine, 'f', 5),
        Cell::of_figure(change.max_abs).text, qstr(change.changed)};
    for (std::size_t index = 0; const QString& text : texts) {
        figures_.at(index++)->set_text(text.isEmpty() ? "–" : text);
    }
    titles_.back()->setText("Values changed");
    figures_.back()->setAccessibleName(titles_.back()->text());
    remark_->set_state(qformat("NaN or Inf: %1 in A, %2 in B. The figures leave them out.",
                               change.not_finite_a, change.not_finite_b),
                       Icon::NotFinite, Tone::NotFinite);
    remark_->setVisible(change.not_finite_a + change.not_finite_b > 0);
    drop_lesser_figures();
}

void ChangeFigures::show_rank(const QString& text) {
    titles_.back()->setText("Effective rank");
    figures_.back()->setAccessibleName(titles_.back()->text());
    figures_.back()->set_text(text);
    drop_lesser_figures();
}

void ChangeFigures::drop_lesser_figures() {
    constexpr std::array<std::size_t, 5> kByImportance = {0, 4, 3, 2, 1};
    int room = width() - px(14);
    for (const std::size_t index : kByImportance) {
        room -=
            std::max(titles_.at(index)->sizeHint().width(), figures_.at(index)->sizeHint().width()) + px(10);
        titles_.at(index)->setVisible(index == 0 || room >= 0);
        figures_.at(index)->setVisible(index == 0 || room >= 0);
    }
}

}  // namespace ckptscope::ui
