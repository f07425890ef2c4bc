#include "ui/compare/change_figures.h"

#include <QGridLayout>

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
        last_title_ = new Label(kLabelStyle, title);
        grid->addWidget(last_title_, 0, column);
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
    last_title_->setText("Values changed");
    figures_.back()->setAccessibleName(last_title_->text());
    remark_->set_state(qformat("NaN or Inf: %1 in A, %2 in B. The figures leave them out.",
                               change.not_finite_a, change.not_finite_b),
                       Icon::NotFinite, Tone::NotFinite);
    remark_->setVisible(change.not_finite_a + change.not_finite_b > 0);
}

void ChangeFigures::show_rank(const QString& text) {
    last_title_->setText("Effective rank");
    figures_.back()->setAccessibleName(last_title_->text());
    figures_.back()->set_text(text);
}

}  // namespace ckptscope::ui
