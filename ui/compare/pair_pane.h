#pragma once

#include <QStackedWidget>

#include "ui/compare/change_figures.h"
#include "ui/compare/key_changes_pane.h"
#include "ui/compare/moved_rows.h"
#include "ui/compare/token_pane.h"
#include "ui/plots/heat_map.h"
#include "ui/plots/histogram_plot.h"
#include "ui/plots/matrix_plots.h"
#include "ui/variables/plane_chooser.h"

namespace ckptscope::ui {

/// One variable in two saves: a summary of its change, heat maps and histograms.
class PairPane : public QWidget {
    Q_OBJECT

public:
    explicit PairPane(Session& session);

    /// `row` is a row of `comparison`. Both may be null.
    void show_pair(const std::shared_ptr<const Comparison>& comparison, const ComparisonRow* row);
    /// Offers to choose among these rows of the comparison, if there are several.
    void offer_rows(std::span<const std::size_t> rows);

Q_SIGNALS:
    /// The user has chosen one of the offered rows.
    void row_chosen(std::size_t row);

protected:
    void resizeEvent(QResizeEvent* /*event*/) override { show_title(); }

private:
    enum Page : std::uint8_t { SummaryPage, HeatMapPage, ValuesPage, KeysPage };

    QWidget* make_summary();
    void show_title();
    void show_page();
    void show_plane();
    void show_summary();

    Session* session_;
    std::shared_ptr<const Comparison> comparison_;
    const ComparisonRow* row_ = nullptr;
    /// Under the shape that the user gave, if none was saved.
    VariablePair pair_;
    std::vector<std::size_t> offered_;
    /// Why there is nothing to draw.
    QString absence_;

    Label* title_ = named("Compared variable", new Label({.type = Type::PaneTitle}));
    Label* shape_ = caption();
    Segments* tabs_ = new Segments({"Summary", "Heat map", "Values"});
    Label* members_note_ = caption();
    QComboBox* members_ = combo_box("Variable in the cell", {}, 2000);
    QWidget* members_row_ = strip({members_note_, members_}, 0, 8);
    ChangeFigures* figures_ = new ChangeFigures;
    QStackedWidget* pages_ = new QStackedWidget;

    MatrixPlots* matrix_ = new MatrixPlots(*session_, MatrixPlots::Subject::Change);
    MovedRows* moved_values_ = new MovedRows(*session_, "Values that moved most", "Values that moved most");
    QLabel* note_ = named("Why there is no summary", paragraph());
    TokenPane* tokens_ = new TokenPane(*session_);
    PlaneChooser* chooser_ = new PlaneChooser(*session_);
    HeatMap* maps_ = new HeatMap(*session_, "Heat maps of the pair");
    MovedRows* moved_rows_ = new MovedRows(*session_, "Rows that moved most", "Rows");
    HistogramPlot* histograms_ = new HistogramPlot(*session_, "Histograms of the pair");
    KeyChangesPane* keys_ = new KeyChangesPane(*session_);
};

}  // namespace ckptscope::ui
