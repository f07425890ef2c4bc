#include "ui/compare/matrix_change_pane.h"

#include "ui/session/open_vocabulary.h"
#include "ui/style/names.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

constexpr std::uint64_t kSpectrumPasses = 10;

}  // namespace

MatrixChangePane::MatrixChangePane(Session& session) : session_(&session) {
    const auto section = [](Plot* plot, QWidget* remark) {
        plot->setMinimumHeight(px(84));
        QWidget* title = strip({heading(plot->accessibleName()), kStretch, remark}, 4, 0);
        title->setFixedHeight(px(28));
        return stack({title, plot}, plot);
    };
    auto* norms = new QHBoxLayout;
    norms->addWidget(section(rows_, rows_remark_), 1);
    norms->addWidget(section(columns_, columns_remark_), 1);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addWidget(section(spectrum_, strip({spectrum_remark_, compute_}, QMargins())), 1);
    column->addWidget(rule());
    column->addLayout(norms, 1);
    column->addWidget(strip({untouched_, kStretch}, 0, 4));

    connect(compute_, &QPushButton::clicked, this, &MatrixChangePane::find_spectrum);
    connect(&session.vocabulary(), &OpenVocabulary::changed, this, &MatrixChangePane::show_norms);
    connect(rows_, &NormsPlot::line_chosen, this, [this](std::int64_t row) {
        Q_EMIT element_wanted(static_cast<std::uint64_t>(row) * (view_.is_transposed ? 1 : view_.columns));
    });
}

void MatrixChangePane::show_pair(VariablePair pair, const MatrixView& view) {
    pair_ = std::move(pair);
    view_ = view;
    finding_spectrum_.drop();
    finding_norms_.drop();
    has_spectrum_ = false;
    norms_.reset();
    start();
}

void MatrixChangePane::hideEvent(QHideEvent* /*event*/) {
    finding_spectrum_.drop();
    finding_norms_.drop();
}

void MatrixChangePane::start() {
    if (!pair_ || !isVisible()) {
        return;
    }
    if (!norms_) {
        find_norms();
    }
    if (has_spectrum_) {
        return;
    }
    const std::uint64_t download = kSpectrumPasses * pair_.download_bytes();
    spectrum_remark_->set_text({});
    compute_->setText(download > 0 ? qformat("Compute (up to %1)", byte_text(download)) : "Compute");
    if (download > 0 || pair_.after->count() > kMostValuesUnasked) {
        spectrum_->show_note(download > 0
                                 ? "Computing them downloads both matrices about ten times."
                                 : "Computing them reads both of these large matrices about ten times.");
        compute_->show();
    } else {
        find_spectrum();
    }
}

void MatrixChangePane::find_spectrum() {
    compute_->hide();
    spectrum_->show_note("Computing…");
    finding_spectrum_.start(
        {"Computing singular values", Download::asked(kSpectrumPasses * pair_.download_bytes())},
        session_->backend_call(&Backend::spectrum, pair_.after, pair_.before, SpectrumPlot::kCount),
        [this](Spectrum spectrum) {
            has_spectrum_ = true;
            spectrum_->show_spectrum(std::move(spectrum));
            spectrum_remark_->set_text(spectrum_->remark());
            if (!spectrum_->rank_text().isEmpty()) {
                Q_EMIT rank_found(
                    qformat("%1 of %2", spectrum_->rank_text(), std::min(view_.rows, view_.columns)));
            }
        },
        [this](const Error& error) {
            spectrum_->show_note(as_sentence(error));
            compute_->show();
        });
}

void MatrixChangePane::find_norms() {
    const Download download = session_->download_for_selection("Row norms", 2 * pair_.download_bytes());
    show_norms_note(download.note("Reading…"));
    finding_norms_.start(
        {"Measuring rows and columns", download},
        session_->backend_call(&Backend::norms, pair_.after, pair_.before),
        [this](MatrixNorms norms) {
            norms_ = std::move(norms);
            show_norms();
        },
        [this](const Error& error) { show_norms_note(as_sentence(error)); });
}

void MatrixChangePane::show_norms_note(const QString& note) {
    rows_->show_note(note);
    columns_->show_note(note);
    for (Label* label : {rows_remark_, columns_remark_, untouched_}) {
        label->set_text({});
    }
}

void MatrixChangePane::show_norms() {
    if (!norms_) {
        return;
    }
    const VocabularyPtr vocabulary = view_.is_transposed ? nullptr : session_->vocabulary().of(*pair_.after);
    rows_->show_norms(norms_->rows, [vocabulary](std::int64_t row) {
        return vocabulary ? token_text(vocabulary->label(row)) : QString();
    });
    columns_->show_norms(norms_->columns);
    rows_remark_->set_text(rows_->remark());
    columns_remark_->set_text(columns_->remark());
    untouched_->set_text(norms_->untouched.count > 0 ? qstr(norms_->untouched.text()) : "No untouched rows");
}

}  // namespace ckptscope::ui
