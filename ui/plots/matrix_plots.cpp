#include "ui/plots/matrix_plots.h"

#include "core/model/checkpoint/matrix_view.h"
#include "core/model/checkpoint/read_cost.h"
#include "ui/session/open_vocabulary.h"
#include "ui/style/names.h"
#include "ui/style/text.h"
#include "ui/widgets/row_labels.h"

namespace ckptscope::ui {

namespace {

constexpr std::uint64_t kSpectrumPasses = 10;

QString special_rows_text(const MatrixNorms& norms) {
    QStringList parts;
    if (const std::uint64_t count = norms.rows.not_finite; count > 0) {
        parts << qformat(count == 1 ? "%1 has NaN or Inf" : "%1 have NaN or Inf", count_of(count, "row"));
    }
    if (norms.untouched.count > 0) {
        parts << qstr(norms.untouched.text());
    }
    if (parts.isEmpty() && norms.untouched.sign == UntouchedRows::Sign::Unchanged) {
        return "No row is untouched or holds NaN.";
    }
    if (parts.isEmpty()) {
        return norms.untouched.sign == UntouchedRows::Sign::Zero
                   ? "No row is all zero or holds NaN."
                   : "Every row has had a gradient, and none holds NaN.";
    }
    return parts.join(", and ") + ".";
}

}  // namespace

MatrixPlots::MatrixPlots(Session& session, Subject subject)
    : session_(&session),
      spectrum_(subject == Subject::Change
                    ? new SpectrumPlot(session, "Singular values of B − A", "squared change")
                    : new SpectrumPlot(session, "Singular values", "sum of squares")),
      rows_(new NormsPlot(session, subject == Subject::Change ? "Row norms of B − A" : "Row norms", "row")),
      columns_(new NormsPlot(session, subject == Subject::Change ? "Column norms of B − A" : "Column norms",
                             "column")) {
    const auto section = [](const QString& name, Plot* plot, QWidget* remark) {
        plot->setMinimumHeight(px(76));
        QWidget* title = strip({heading(name), kStretch, remark}, 4, 0);
        title->setFixedHeight(px(28));
        return stack({title, plot}, plot);
    };
    auto* norms = new QHBoxLayout;
    norms->addWidget(section("Row norms", rows_, rows_remark_), 1);
    norms->addWidget(section("Column norms", columns_, columns_remark_), 1);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addWidget(
        section(spectrum_->accessibleName(), spectrum_, strip({spectrum_remark_, compute_}, QMargins())), 1);
    column->addWidget(rule());
    column->addLayout(norms, 1);
    column->addWidget(strip({special_}, 0, 4));

    connect(compute_, &QPushButton::clicked, this, &MatrixPlots::compute_spectrum);
    connect(rows_, &NormsPlot::line_chosen, this, &MatrixPlots::row_chosen);
    connect(columns_, &NormsPlot::line_chosen, this, &MatrixPlots::column_chosen);
    connect(&session.vocabulary(), &OpenVocabulary::changed, this, &MatrixPlots::show_norms);
}

ReadCost MatrixPlots::cost() const {
    return read_cost(variable_.get()) + read_cost(before_.get());
}

void MatrixPlots::show_matrix(VariableRef variable, VariableRef before) {
    variable_ = std::move(variable);
    before_ = std::move(before);
    measuring_.drop();
    decomposing_.drop();
    norms_.reset();
    spectrum_remark_->set_text({});
    // Finding untouched rows takes a second pass.
    const Download download = session_->download_for_selection("Row norms", 2 * cost());
    show_note(download.note("Reading…"));
    if (!variable_) {
        return;
    }
    measuring_.start(
        {"Measuring rows and columns", download}, session_->backend_call(&Backend::norms, variable_, before_),
        [this](MatrixNorms norms) {
            norms_ = std::move(norms);
            show_norms();
        },
        [this](const Error& error) { show_note(failure_note(error)); });
    if (cost().remote == 0 && variable_->count() <= kMostValuesUnasked) {
        compute_spectrum();
        return;
    }
    compute_->show();
    spectrum_->show_note(
        cost().remote > 0
            ? qformat("Computing them downloads about %1.", byte_text(kSpectrumPasses * cost().remote))
            : qformat("Computing them reads about %1.",
                      byte_text(kSpectrumPasses * variable_->bytes() * (before_ ? 2 : 1))));
}

void MatrixPlots::compute_spectrum() {
    compute_->hide();
    spectrum_->show_note("Computing…");
    decomposing_.start(
        {"Computing singular values", Download::asked(kSpectrumPasses * cost())},
        session_->backend_call(&Backend::spectrum, variable_, before_, SpectrumPlot::kCount),
        [this](Spectrum spectrum) {
            spectrum_->show_spectrum(std::move(spectrum));
            spectrum_remark_->set_text(spectrum_->remark());
            if (!spectrum_->rank_text().isEmpty()) {
                const MatrixView view = MatrixView::required(*variable_, *variable_.checkpoint());
                Q_EMIT rank_found(
                    qformat("%1 of %2", spectrum_->rank_text(), std::min(view.rows, view.columns)));
            }
        },
        [this](const Error& error) {
            decomposing_.drop();
            spectrum_->show_note(failure_note(error));
            compute_->show();
        });
}

void MatrixPlots::show_note(const QString& note) {
    note_ = note;
    rows_->show_note(note);
    columns_->show_note(note);
    for (Label* label : {rows_remark_, columns_remark_, special_}) {
        label->set_text({});
    }
    Q_EMIT norms_changed();
}

void MatrixPlots::show_norms() {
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
    Q_EMIT norms_changed();
}

}  // namespace ckptscope::ui
