#pragma once

#include "ui/plots/heat_map.h"
#include "ui/plots/histogram_plot.h"
#include "ui/variables/plane_chooser.h"
#include "ui/variables/statistics_strip.h"
#include "ui/variables/value_grid.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/fact_list.h"

namespace ckptscope::ui {

/// The selected variable's heat map, histogram, values and metadata.
class DetailPane : public QWidget {
public:
    explicit DetailPane(Session& session);

private:
    enum Page : std::uint8_t { HeatMapPage, HistogramPage, ValuesPage, InfoPage };

    QPushButton* make_export_button();
    void export_part(const Box& box, bool as_npy);

    void show_variable();
    void show_plane();
    void show_histogram();
    void show_current_value();
    void go_to_typed_cell();

    Session* session_;
    Label* title_ = new Label({.type = Type::PaneTitle});
    Label* subtitle_ = caption();
    Segments* tabs_ = new Segments({"Heat map", "Histogram", "Values", "Info"});
    PlaneChooser* chooser_ = new PlaneChooser(*session_);
    HeatMap* heat_map_ = new HeatMap(*session_, "Heat map");
    HistogramPlot* histogram_ = new HistogramPlot(*session_, "Histogram");
    bool has_known_histogram_ = false;
    ValueGrid* grid_ = new ValueGrid(*session_);
    QLineEdit* cell_ = new TextField("Go to row and column", {}, 120);
    Label* value_ = new Label;
    FactList* info_ = new FactList("Info");
    StatisticsStrip* statistics_ = new StatisticsStrip(*session_);
    QPushButton* export_;
};

}  // namespace ckptscope::ui
