#include "ui/variables/matrix_pane.h"

#include <algorithm>
#include <cmath>

#include "ui/plots/colours.h"
#include "ui/style/text.h"
#include "ui/variables/far_outliers.h"
#include "ui/widgets/figure_row.h"
#include "ui/widgets/row_labels.h"

namespace ckptscope::ui {
namespace {

constexpr int kOutlierNormWidth = 76;

std::vector<MatrixPane::Outlier> ranked_outliers(const MatrixNorms& norms) {
    std::vector<MatrixPane::Outlier> all;
    all.reserve(norms.rows.first_not_finite.size() + norms.rows.outliers + norms.columns.outliers +
                norms.untouched.first.size());
    for (const std::int64_t row : norms.rows.first_not_finite) {
        all.push_back({.index = row, .reason = {.text = "NaN, Inf", .tone = Tone::NotFinite}});
    }
    for (const LineNorms* lines : {&norms.rows, &norms.columns}) {
        for (const LineNorms::Entry& entry : std::span(lines->largest).first(lines->outliers)) {
            all.push_back({.index = entry.index,
                           .is_a_column = lines == &norms.columns,
                           .l2 = entry.l2,
                           .times_the_median = entry.l2 / lines->median});
        }
    }
    std::ranges::stable_sort(std::span(all).subspan(norms.rows.first_not_finite.size()), std::greater(),
                             &MatrixPane::Outlier::times_the_median);
    const bool are_zero = norms.untouched.sign == UntouchedRows::Sign::Zero;
    for (const std::int64_t row : norms.untouched.first) {
        all.push_back(
            {.index = row, .reason = {.text = are_zero ? "all zero" : "no gradient", .tone = Tone::Muted}});
    }
    return all;
}

std::vector<Cell> outlier_cells(const MatrixPane::Outlier& outlier, const RowLabels& labels,
                                double farthest) {
    const Cell name{.text = outlier.is_a_column ? "Column " + RowLabels::number(outlier.index)
                                                : capitalised(labels.title(outlier.index))};
    if (!outlier.reason.text.isEmpty()) {
        return {name, {}, {}, outlier.reason};
    }
    return {name,
            fitted_figure(outlier.l2, kOutlierNormWidth),
            {.bar = Cell::Bar{.solid = std::fmin(1, outlier.times_the_median / farthest),
                              .colour = QColor(sequential(0.5))}},
            {.text = times_text(outlier.times_the_median),
             .exact = Cell::of_figure(outlier.times_the_median).exact}};
}

}  // namespace

MatrixPane::MatrixPane(Session& session)
    : session_(&session),
      table_(new RowsTable(session, "Outliers",
                           {{.title = "Outliers"},
                            {.title = "L2 norm", .width = kOutlierNormWidth, .kind = Column::Kind::Figure},
                            {.width = 64},
                            {.title = "Of the median", .width = 100, .kind = Column::Kind::Figure}})) {
    table_->setMinimumHeight(px(80));
    table_->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Ignored);
    stack({rule(), plots_, table_}, table_, this);
    qobject_cast<QBoxLayout*>(layout())->setStretchFactor(plots_, 2);

    connect(plots_, &MatrixPlots::row_chosen, this, &MatrixPane::row_wanted);
    connect(plots_, &MatrixPlots::column_chosen, this, &MatrixPane::column_wanted);
    connect(plots_, &MatrixPlots::norms_changed, this, &MatrixPane::list_outliers);
    connect(table_, &TableView::clicked, this, &MatrixPane::go_to_outlier);
    connect(table_, &TableView::activated, this, &MatrixPane::go_to_outlier);
}

void MatrixPane::show_variable(VariableRef variable) {
    variable_ = std::move(variable);
    plots_->show_matrix(variable_);
}

void MatrixPane::list_outliers() {
    const std::optional<MatrixNorms>& norms = plots_->norms();
    const RowLabels labels = RowLabels::of(*session_, variable_.get());
    outliers_ = norms ? ranked_outliers(*norms) : std::vector<Outlier>();
    double farthest = 0;
    for (const Outlier& outlier : outliers_) {
        farthest = std::fmax(farthest, outlier.times_the_median);
    }
    table_->set_rows(outliers_.size(), [all = outliers_, labels, farthest](std::size_t row) {
        return outlier_cells(all[row], labels, farthest);
    });
    table_->set_empty_note(norms ? "No row or column stands out." : plots_->note());
}

void MatrixPane::go_to_outlier(const QModelIndex& index) {
    const Outlier& outlier = outliers_.at(static_cast<std::size_t>(index.row()));
    Q_EMIT outlier.is_a_column ? column_wanted(outlier.index) : row_wanted(outlier.index);
}

}  // namespace ckptscope::ui
