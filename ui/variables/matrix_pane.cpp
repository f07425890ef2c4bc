#include "ui/variables/matrix_pane.h"

#include <algorithm>
#include <cmath>

#include "core/model/checkpoint/remote_bytes.h"
#include "ui/plots/colours.h"
#include "ui/session/open_vocabulary.h"
#include "ui/style/text.h"
#include "ui/variables/far_outliers.h"
#include "ui/variables/row_tables.h"
#include "ui/widgets/figure_row.h"
#include "ui/widgets/row_labels.h"

namespace ckptscope::ui {
namespace {

/// The singular values take about this many passes over a matrix.
constexpr std::uint64_t kSpectrumPasses = 10;
constexpr std::uint64_t kMostValuesUnasked = std::uint64_t{1} << 26U;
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
    const Cell name{.text = outlier.is_a_column ? "Column " + RowLabels().number(outlier.index)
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

QString special_rows_text(const MatrixNorms& norms) {
    QStringList parts;
    if (const std::uint64_t count = norms.rows.not_finite; count > 0) {
        parts << qformat(count == 1 ? "%1 has NaN or Inf" : "%1 have NaN or Inf", count_of(count, "row"));
    }
    if (norms.untouched.count > 0) {
        parts << qstr(norms.untouched.text());
    }
    if (parts.isEmpty()) {
        return norms.untouched.sign == UntouchedRows::Sign::Zero
                   ? "No row is all zero or holds NaN."
                   : "Every row has had a gradient, and none holds NaN.";
    }
    return parts.join(", and ") + ".";
}

}  // namespace

MatrixPane::MatrixPane(Session& session)
    : session_(&session),
      table_(new RowsTable(session, "Outliers",
                           {{.title = "Outliers"},
                            {.title = "L2 norm", .width = kOutlierNormWidth, .kind = Column::Kind::Figure},
                            {.width = 64},
                            {.title = "Of the median", .width = 100, .kind = Column::Kind::Figure}})) {
    const auto titled = [](Plot* plot, Label* remark, QWidget* button) {
        QWidget* header = strip({heading(plot->accessibleName()), kStretch, remark}, 0, 0);
        header->setFixedHeight(px(28));
        if (button != nullptr) {
            header->layout()->addWidget(button);
        }
        return stack({header, plot}, plot);
    };
    QWidget* norms =
        strip({titled(rows_, rows_remark_, nullptr), titled(columns_, columns_remark_, nullptr)}, QMargins());
    norms->layout()->setSpacing(0);
    qobject_cast<QBoxLayout*>(norms->layout())->setStretch(0, 1);
    qobject_cast<QBoxLayout*>(norms->layout())->setStretch(1, 1);
    QWidget* values = titled(spectrum_, spectrum_remark_, compute_);
    table_->setMinimumHeight(px(80));
    table_->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Ignored);
    stack({rule(), values, rule(), norms, strip({special_}, 2, 6), table_}, table_, this);
    qobject_cast<QBoxLayout*>(layout())->setStretchFactor(values, 1);
    qobject_cast<QBoxLayout*>(layout())->setStretchFactor(norms, 1);

    connect(compute_, &QPushButton::clicked, this, &MatrixPane::compute_spectrum);
    connect(rows_, &NormsPlot::line_chosen, this, &MatrixPane::row_wanted);
    connect(columns_, &NormsPlot::line_chosen, this, &MatrixPane::column_wanted);
    connect(table_, &TableView::clicked, this, &MatrixPane::go_to_outlier);
    connect(table_, &TableView::activated, this, &MatrixPane::go_to_outlier);
    connect(&session.vocabulary(), &OpenVocabulary::changed, this, &MatrixPane::show_norms);
}

void MatrixPane::show_variable(VariableRef variable) {
    variable_ = std::move(variable);
    measuring_.drop();
    decomposing_.drop();
    norms_.reset();
    spectrum_remark_->set_text({});
    const std::uint64_t bytes = remote_bytes(variable_.get());
    const Download download = session_->download_for_selection("Row norms", bytes);
    show_norms_note(download.note("Reading…"));
    if (!variable_) {
        return;
    }
    measuring_.start(
        {"Measuring rows and columns", download},
        session_->backend_call(&Backend::norms, variable_, VariableRef()),
        [this](MatrixNorms norms) {
            norms_ = std::move(norms);
            show_norms();
        },
        [this](const Error& error) { show_norms_note(failure_note(error)); });
    if (bytes == 0 && variable_->count() <= kMostValuesUnasked) {
        compute_spectrum();
        return;
    }
    compute_->show();
    spectrum_->show_note(
        qformat(bytes > 0 ? "Computing them downloads up to %1." : "Computing them reads about %1.",
                byte_text(kSpectrumPasses * (bytes > 0 ? bytes : variable_->bytes()))));
}

void MatrixPane::compute_spectrum() {
    compute_->hide();
    spectrum_->show_note("Computing…");
    decomposing_.start(
        {"Computing singular values", Download::asked(kSpectrumPasses * remote_bytes(variable_.get()))},
        session_->backend_call(&Backend::spectrum, variable_, VariableRef(), SpectrumPlot::kCount),
        [this](Spectrum spectrum) {
            spectrum_->show_spectrum(std::move(spectrum));
            spectrum_remark_->set_text(spectrum_->remark());
        },
        [this](const Error& error) {
            decomposing_.drop();
            spectrum_->show_note(failure_note(error));
            compute_->show();
        });
}

void MatrixPane::show_norms_note(const QString& note) {
    rows_->show_note(note);
    columns_->show_note(note);
    rows_remark_->set_text({});
    columns_remark_->set_text({});
    special_->set_text({});
    table_->set_rows({});
    table_->set_empty_note(note);
}

void MatrixPane::show_norms() {
    if (!norms_) {
        return;
    }
    const RowLabels labels = RowLabels::of(*session_, variable_.get());
    rows_->show_norms(
        norms_->rows, [labels](std::int64_t row) { return labels.token(row); }, labels.are_keys);
    columns_->show_norms(norms_->columns);
    rows_remark_->set_text(rows_->remark());
    columns_remark_->set_text(columns_->remark());
    special_->set_text(special_rows_text(*norms_));
    outliers_ = ranked_outliers(*norms_);
    double farthest = 0;
    for (const Outlier& outlier : outliers_) {
        farthest = std::fmax(farthest, outlier.times_the_median);
    }
    table_->set_rows(outliers_.size(), [all = outliers_, labels, farthest](std::size_t row) {
        return outlier_cells(all[row], labels, farthest);
    });
    table_->set_empty_note("No row or column stands out.");
}

void MatrixPane::go_to_outlier(const QModelIndex& index) {
    const Outlier& outlier = outliers_.at(static_cast<std::size_t>(index.row()));
    Q_EMIT outlier.is_a_column ? column_wanted(outlier.index) : row_wanted(outlier.index);
}

}  // namespace ckptscope::ui
