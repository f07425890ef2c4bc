#pragma once

#include "core/backend/references.h"
#include "core/model/results/row_survey.h"
#include "ui/compare/comparison_model.h"
#include "ui/plots/heat_map.h"
#include "ui/plots/histogram_plot.h"
#include "ui/variables/plane_chooser.h"
#include "ui/widgets/table_view.h"

namespace ckptscope::ui {

/// One variable in two saves: heat maps, histograms, and the rows that changed most or hold NaN.
class PairPane : public QWidget {
public:
    explicit PairPane(Session& session);

    /// `row` is a row of `comparison`. Both may be null.
    void show_pair(const std::shared_ptr<const Comparison>& comparison, const ComparisonRow* row);

private:
    void show_plane();
    void list_rows(const RowSurvey& survey);

    Session* session_;
    VariableRef before_;
    /// Why there is nothing to draw.
    QString absence_;
    Label* title_ = new Label({.type = Type::PaneTitle});
    PlaneChooser* chooser_ = new PlaneChooser(*session_);
    HeatMap* maps_ = new HeatMap(*session_, "Heat maps of the pair");
    HistogramPlot* histograms_ = new HistogramPlot(*session_, "Histograms of the pair");
    RowsTable* table_;
    /// For each line of the table, the position of the element to go to.
    std::vector<std::uint64_t> targets_;
    VariableRef surveyed_;
    JobSlot surveying_{session_->jobs()};
};

}  // namespace ckptscope::ui
