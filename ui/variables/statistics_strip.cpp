#include "ui/variables/statistics_strip.h"

#include <fmt/format.h>

#include <QGridLayout>

#include "core/model/checkpoint/remote_bytes.h"
#include "ui/session/scan_results.h"
#include "ui/style/text.h"
#include "ui/widgets/cell_model.h"

namespace ckptscope::ui {

StatisticsStrip::StatisticsStrip(Session& session)
    : session_(&session), reselect_row_(strip({remark_, go_, kStretch}, 0)) {
    const std::array titles = {"Min", "Max", "Mean", "Std", "L2 norm", "Zeros", "NaN, Inf"};
    auto* sheet = new QWidget;
    auto* grid = new QGridLayout(sheet);
    grid->setContentsMargins(px(16), px(8), px(8), px(8));
    grid->setVerticalSpacing(px(2));
    grid->setHorizontalSpacing(px(10));
    for (int column = 0; Label*& figure : scans_) {
        const QString& title = titles.at(static_cast<std::size_t>(column));
        figure = new Label({.strong = true});
        figure->setAccessibleName(title);
        grid->addWidget(new Label(kLabelStyle, title), 0, column);
        grid->addWidget(figure, 1, column++);
    }
    stack({rule(), sheet, reselect_row_}, nullptr, this);
    connect(go_, &QPushButton::clicked, this, [this] {
        Q_EMIT element_wanted(survey_->not_finite.at(next_band_++ % survey_->not_finite.size()).position);
    });
    connect(&session.scans(), &ScanResults::statistics_changed, this, &StatisticsStrip::refresh);
}

void StatisticsStrip::set_variable(VariableRef variable) {
    if (variable && variable == variable_) {
        return;
    }
    variable_ = std::move(variable);
    surveying_.drop();
    survey_.reset();
    next_band_ = 0;
    has_surveyed_ = false;
    refresh();
}

void StatisticsStrip::refresh() {
    const std::optional<std::size_t> index = session_->selected();
    setVisible(variable_ && index && is_numeric(variable_->dtype));
    const Outcome<Statistics>* outcome = index ? session_->scans().statistics(*index) : nullptr;
    std::array<Cell, 7> cells;
    if (outcome != nullptr && !outcome->failure) {
        const Statistics& figures = outcome->value;
        cells = {Cell::of_figure(figures.min),
                 Cell::of_figure(figures.max),
                 Cell::of_figure(figures.mean),
                 Cell::of_figure(figures.deviation),
                 Cell::of_figure(figures.l2),
                 Cell::of_count(figures.zeros),
                 Cell::of_not_finite(figures.not_finite())};
    }
    for (std::size_t column = 0; const Cell& cell : cells) {
        Label* label = scans_.at(column++);
        label->set_state(cell.text.isEmpty() ? "–" : cell.text, Icon::None, cell.tone);
        label->setToolTip(plain_tooltip(cell.exact));
    }
    show_remark(variable_ ? outcome : nullptr);
}

void StatisticsStrip::show_remark(const Outcome<Statistics>* outcome) {
    remark_->set_state({}, Icon::None, Tone::Plain);
    if (outcome != nullptr && outcome->failure) {
        remark_->set_state(qstr(Finding::error(*outcome->failure).summary()), Icon::Warning, Tone::Warning);
    } else if (survey_ && !survey_->not_finite.empty() && variable_->shape.size() > 2) {
        const Index first = unflatten(survey_->not_finite.front().position, variable_->shape);
        remark_->set_state(qformat("The first is at [%1]", fmt::to_string(fmt::join(first, ", "))),
                           Icon::NotFinite, Tone::NotFinite);
    } else if (survey_) {
        remark_->set_state(
            qformat("In %1: %2", count_of(survey_->not_finite_rows, "row"), survey_->not_finite_text()),
            Icon::NotFinite, Tone::NotFinite);
    } else if (outcome != nullptr && is_huge_value(variable_->dtype, outcome->value.largest())) {
        remark_->set_state("Huge values, which often come before a NaN.", Icon::Warning, Tone::Warning);
    }
    go_->setVisible(survey_ && !survey_->not_finite.empty());
    reselect_row_->setVisible(!remark_->text().isEmpty());
    if (isVisible() && outcome != nullptr && outcome->value.not_finite() > 0 && variable_->count() > 1 &&
        !std::exchange(has_surveyed_, true)) {
        surveying_.start(
            {"Finding the rows with NaN",
             session_->download_for_selection("Rows with NaN", remote_bytes(variable_.get()))},
            session_->backend_call(&Backend::survey_rows, variable_, VariableRef(), 0U),
            [this](RowSurvey survey) {
                survey_ = std::move(survey);
                refresh();
            },
            session_->reporter());
    }
}

}  // namespace ckptscope::ui
