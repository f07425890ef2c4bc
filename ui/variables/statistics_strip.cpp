#include "ui/variables/statistics_strip.h"

#include <fmt/format.h>

#include <utility>

#include "core/model/checkpoint/read_cost.h"
#include "ui/session/open_vocabulary.h"
#include "ui/session/scan_results.h"
#include "ui/style/text.h"
#include "ui/widgets/row_labels.h"

namespace ckptscope::ui {

StatisticsStrip::StatisticsStrip(Session& session, const FarOutliers& outliers)
    : session_(&session),
      outliers_(&outliers),
      remark_row_(strip({remark_, go_, go_to_outlier_, kStretch}, 0)) {
    stack({rule(), figures_, remark_row_}, nullptr, this);
    connect(go_to_outlier_, &QPushButton::clicked, this, [this] {
        const std::optional<std::size_t> index = session_->selected();
        if (const FarOutlier* outlier = index ? outliers_->of(*index) : nullptr) {
            Q_EMIT outlier_wanted(*outlier);
        }
    });
    connect(&outliers, &FarOutliers::changed, this, &StatisticsStrip::refresh);
    connect(&session.vocabulary(), &OpenVocabulary::changed, this, &StatisticsStrip::refresh);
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
    figures_->set_figures(outcome != nullptr && !outcome->failure ? statistics_figures(outcome->value)
                                                                  : std::vector<FigureRow::Figure>());
    show_remark(variable_ ? outcome : nullptr);
}

QString StatisticsStrip::not_finite_text(const RowSurvey& survey) const {
    constexpr std::size_t kMostTokens = 3;
    const RowLabels labels = RowLabels::of(*session_, variable_.get());
    if (!labels.vocabulary) {
        return qstr(survey.not_finite_text());
    }
    QStringList named;
    for (const RowSurvey::Band& band : survey.not_finite) {
        for (std::uint64_t row = band.first;
             row < band.first + band.count && std::cmp_less(named.size(), kMostTokens); ++row) {
            named << labels.label(static_cast<std::int64_t>(row));
        }
    }
    const std::uint64_t rest = survey.not_finite_rows - static_cast<std::uint64_t>(named.size());
    return named.join(", ") + (rest > 0 ? qformat(" and %1 more", rest) : QString());
}

void StatisticsStrip::show_remark(const Outcome<Statistics>* outcome) {
    const std::optional<std::size_t> index = session_->selected();
    const QString outlier = index && variable_ ? outliers_->text(*index) : QString();
    go_to_outlier_->hide();
    remark_->set_state({}, Icon::None, Tone::Plain);
    if (outcome != nullptr && outcome->failure) {
        remark_->set_state(qstr(Finding::error(*outcome->failure).summary()), Icon::Warning, Tone::Warning);
    } else if (survey_ && !survey_->not_finite.empty() && variable_->shape.size() > 2) {
        const Index first = unflatten(survey_->not_finite.front().position, variable_->shape);
        remark_->set_state(qformat("The first is at [%1]", fmt::to_string(fmt::join(first, ", "))),
                           Icon::NotFinite, Tone::NotFinite);
    } else if (survey_) {
        remark_->set_state(
            qformat("In %1: %2", count_of(survey_->not_finite_rows, "row"), not_finite_text(*survey_)),
            Icon::NotFinite, Tone::NotFinite);
    } else if (outcome != nullptr && is_huge_value(variable_->dtype, outcome->value.largest())) {
        remark_->set_state("Huge values, which often come before a NaN.", Icon::Warning, Tone::Warning);
    } else if (!outlier.isEmpty()) {
        remark_->set_state("The norm of " + outlier, Icon::Ring, Tone::Muted);
        go_to_outlier_->show();
    }
    go_->setVisible(survey_ && !survey_->not_finite.empty());
    remark_row_->setVisible(!remark_->text().isEmpty());
    if (isVisible() && outcome != nullptr && outcome->value.not_finite() > 0 && variable_->count() > 1 &&
        !std::exchange(has_surveyed_, true)) {
        surveying_.start(
            {"Finding the rows with NaN",
             session_->download_for_selection("Rows with NaN", read_cost(variable_.get()))},
            session_->backend_call(&Backend::survey_rows, variable_, VariableRef(), 0U),
            [this](RowSurvey survey) {
                survey_ = std::move(survey);
                refresh();
            },
            session_->reporter());
    }
}

}  // namespace ckptscope::ui
