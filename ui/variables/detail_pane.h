#pragma once

#include "ui/plots/heat_map.h"
#include "ui/plots/histogram_plot.h"
#include "ui/variables/plane_chooser.h"
#include "ui/variables/rows_page.h"
#include "ui/variables/statistics_strip.h"
#include "ui/variables/value_grid.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/fact_list.h"

namespace ckptscope::ui {

/// The selected variable's heat map, histogram, values, rows and metadata.
class DetailPane : public QWidget {
public:
    DetailPane(Session& session, const FarOutliers& outliers);

    /// Goes to this word's row, in this variable and in each one that is selected later. It may be empty.
    void set_wanted_word(const QString& word);

private:
    enum Page : std::uint8_t { HeatMapPage, HistogramPage, ValuesPage, MatrixPage, InfoPage };

    QPushButton* make_export_button();
    void export_part(const Box& box, bool as_npy);

    void show_variable();
    void show_title();
    void show_plane();
    void show_histogram();
    void show_current_value();
    void go_to_typed_cell();
    void show_values_or_map();

    // These rows and columns are those of the variable's `MatrixView`.
    void go_to_row(std::int64_t row);
    void go_to_column(std::int64_t column);
    void go_to_wanted_word();
    void mark_row();
    /// The user has picked a cell of the plane.
    void pick(std::uint64_t row, std::uint64_t column);
    void pick_key_at(std::uint64_t row);
    /// The selected variable as it is viewed, or its keyed table.
    VariableRef matrix() const;

    Session* session_;
    Label* title_ = new Label({.type = Type::PaneTitle});
    Label* subtitle_ = caption();
    Segments* tabs_ = new Segments({"Heat map", "Histogram", "Values", "Rows", "Info"});
    PlaneChooser* chooser_ = new PlaneChooser(*session_);
    HeatMap* heat_map_ = new HeatMap(*session_, "Heat map");
    HistogramPlot* histogram_ = new HistogramPlot(*session_, "Histogram");
    bool has_known_histogram_ = false;
    ValueGrid* grid_ = new ValueGrid(*session_);
    QLineEdit* cell_ = new TextField("Go to row and column", {}, 120);
    Label* value_ = new Label;
    RowsPage* rows_ = new RowsPage(*session_);
    FactList* info_ = new FactList("Info");
    StatisticsStrip* statistics_;
    QPushButton* export_;
    QString wanted_word_;
    JobSlot reading_key_{session_->jobs()};
};

}  // namespace ckptscope::ui
