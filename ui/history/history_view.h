#pragma once

#include "ui/history/drift_map.h"
#include "ui/history/saves_table.h"
#include "ui/history/timeline.h"
#include "ui/plots/colours.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {

/// What happened in the run: its saves under the logged loss, and how each variable moved.
class HistoryView : public QWidget {
public:
    explicit HistoryView(Session& session);

    DriftMap& drift_map() const { return *drift_map_; }

private:
    /// Plots of the selected variable, listed after the logged series.
    enum class VariablePlot : std::uint8_t { None, Norm, Distribution };

    void add_curve_controls();
    QWidget* make_lower_pane();

    void refresh();
    void reveal_save();
    void list_metrics();
    void show_metric();
    void show_distribution(const std::string& variable);
    void show_caption();
    /// The chosen logged series, or the loss by default. May be null.
    const ScalarSeries* series() const;

    Session* session_;
    RunAxis* axis_ = new RunAxis(this);
    Timeline* timeline_ = new Timeline(*session_, *axis_);
    DriftMap* drift_map_ = new DriftMap(*session_, *axis_);
    SavesTable* saves_ = new SavesTable(*session_);
    QComboBox* metric_ = combo_box("Metric");
    Label* subject_ = caption();
    Legend* legend_ = nullptr;
    Segments* lower_ = new Segments({"Drift", "Saves"});
    Label* caption_ = named("Caption", caption());
    /// The metric that the user picked. It is kept when the run changes.
    std::string wanted_metric_;
    VariablePlot own_ = VariablePlot::None;
    /// Identifies the distribution that is shown or loading: run folder, number of saves, variable.
    std::tuple<std::string, std::size_t, std::string> distribution_key_;
    JobSlot sampling_{session_->jobs()};
};

}  // namespace ckptscope::ui
