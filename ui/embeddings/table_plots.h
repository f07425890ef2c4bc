#pragma once

#include "core/model/results/table_survey.h"
#include "ui/plots/bar_plot.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {

/// Plots a keyed table's keys by part, by frequency, and by steps since their last update.
class TablePlots : public QWidget {
public:
    explicit TablePlots(Session& session);

    /// Draws the parts plot in the colour of `scope`. The other two plots wait for a survey.
    void show_table(const KeyedTable& table, std::size_t scope);
    void show_frequencies(const TableSurvey& survey);
    void show_ages(const TableSurvey& survey);
    void show_note(const QString& why);

private:
    std::size_t scope_ = 0;
    BarPlot* parts_;
    BarPlot* frequencies_;
    BarPlot* ages_;
    Label* skew_ = named("Skew", new Label(kLabelStyle));
    Label* seen_ = new Label(kLabelStyle);
    Label* idle_ = new Label(kLabelStyle);
};

}  // namespace ckptscope::ui
