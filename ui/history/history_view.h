#pragma once

#include <QStackedWidget>

#include "ui/history/cell_pane.h"
#include "ui/history/drift_map.h"
#include "ui/history/problem_list.h"
#include "ui/history/saves_table.h"
#include "ui/history/settings_table.h"
#include "ui/history/timeline.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/exporting.h"
#include "ui/widgets/selection_bar.h"

namespace ckptscope::ui {

/// What happened in the run: its saves under the logged curves, how each layer moved, and its problems.
class HistoryView : public QWidget,
                    public ShowsOtherFiles {  // NOLINT(misc-multiple-inheritance): an interface
    Q_OBJECT

public:
    explicit HistoryView(Session& session);

    void set_search(const QString& text) { drift_map_->set_search(text); }
    /// Brings the map to the front, and moves the keyboard to it.
    void focus_list();
    /// Shows a fault's rows and its cell, or its entry in the list of problems if it names no variable.
    void show_fault(const Fault& fault);
    std::vector<std::string> other_sources() const override;

Q_SIGNALS:
    /// `earlier` and `later` are names of the run's saves.
    void pair_chosen(const std::string& earlier, const std::string& later, const std::string& variable);

protected:
    void resizeEvent(QResizeEvent* /*event*/) override { fit_controls(); }

private:
    QWidget* make_upper_pane();
    QWidget* make_controls();
    QWidget* make_side_pane();

    void refresh();
    void follow_charts();
    void follow_map();
    /// The cell's selected tensors, or else the map's selected variables.
    std::vector<std::string_view> highlighted() const;
    void show_selection();
    void bring_map_to_front();
    void reveal_save();
    void show_page();
    void show_caption();
    void fit_controls();
    bool shows_map() const { return pages_->currentWidget() == drift_map_; }

    Session* session_;
    RunAxis* axis_ = new RunAxis(this);
    Overlays* overlays_ = new Overlays(*session_, this);
    Charts* charts_ = new Charts(*session_, *axis_, *overlays_, this);
    Timeline* timeline_ = new Timeline(*session_, *axis_, *charts_);
    DriftMap* drift_map_ = new DriftMap(*session_, *axis_);
    SavesTable* saves_ = new SavesTable(*session_);
    SettingsTable* settings_ = new SettingsTable(*session_);
    QStackedWidget* pages_ = new QStackedWidget;

    QBoxLayout* controls_ = nullptr;
    /// The groupings of the map in the order of `Grouping`, then the two tables.
    Segments* lower_ = new Segments({"By layer", "By module", "Variables", "Saves", "Settings"});
    /// The choice of the figure, which is a drop-down list where the buttons do not fit.
    Segments* figure_buttons_ = nullptr;
    QComboBox* figure_list_ = nullptr;
    QComboBox* order_ =
        combo_box("Sort", {"Model order", "Name", "Largest change", "Most unusual", "Chosen save"}, 122);
    QCheckBox* slots_ = check_box("Slots", "List optimizer slots and counters too");
    Label* caption_ = named("Caption", caption());

    QWidget* side_ = nullptr;
    Segments* side_tabs_ = new Segments({"Cell", "Problems"});
    CellPane* cell_ = new CellPane(*session_);
    SelectionBar* bar_ = new SelectionBar(
        *session_, [this] { return highlighted(); },
        [this](QMenu& menu) {
            cell_->selected_tensors().empty() ? drift_map_->add_selection_actions(menu)
                                              : cell_->table().fill_menu(menu);
        });
    ProblemList* problems_ = new ProblemList(*session_);
    /// The drift that `drift_summary_` describes.
    std::weak_ptr<const Drift> summarised_;
    QString drift_summary_;
};

}  // namespace ckptscope::ui
