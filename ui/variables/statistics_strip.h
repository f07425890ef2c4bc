#pragma once

#include "core/backend/references.h"
#include "core/model/results/row_survey.h"
#include "ui/session/session.h"
#include "ui/variables/far_outliers.h"
#include "ui/widgets/figure_row.h"

namespace ckptscope::ui {

/// The selected variable's statistics, and below them any problem and where it is.
class StatisticsStrip : public QWidget {
    Q_OBJECT

public:
    StatisticsStrip(Session& session, const FarOutliers& outliers);

    /// The selected variable with its viewing shape, or null.
    void set_variable(VariableRef variable);

Q_SIGNALS:
    /// Asks to show the element at this row-major position.
    void element_wanted(std::uint64_t position);
    void outlier_wanted(const ckptscope::FarOutlier& outlier);

protected:
    void showEvent(QShowEvent* /*event*/) override { refresh(); }

private:
    void refresh();
    QString not_finite_text(const RowSurvey& survey) const;
    void show_remark(const Outcome<Statistics>* outcome);

    Session* session_;
    VariableRef variable_;
    const FarOutliers* outliers_;
    FigureRow* figures_ = statistics_row();
    Label* remark_ = named("Remark", new Label);
    QPushButton* go_ = side_button("Zoom to them", true);
    QPushButton* go_to_outlier_ = side_button("Zoom to it", true);
    QWidget* remark_row_;
    std::optional<RowSurvey> survey_;
    /// Each click goes on to the next band of rows.
    std::size_t next_band_ = 0;
    bool has_surveyed_ = false;
    JobSlot surveying_{session_->jobs()};
};

}  // namespace ckptscope::ui
