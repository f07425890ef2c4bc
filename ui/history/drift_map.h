#pragma once

#include "ui/history/drift_listing.h"
#include "ui/history/drift_selection.h"
#include "ui/history/run_axis.h"
#include "ui/plots/plot.h"

namespace ckptscope::ui {

/// One cell of the drift map. `row` points into `grid`.
struct DriftCell {
    std::shared_ptr<const DriftGrid> grid;
    const DriftRow* row = nullptr;
    std::size_t column = 0;
    /// If several rows of the map are selected, their variables.
    std::vector<const DriftRow*> selected;
};

/// A grid of layers, modules or variables by saves. A column covers the training up to its save.
class DriftMap : public Plot {
    Q_OBJECT

public:
    /// `axis` must outlive the map.
    DriftMap(Session& session, RunAxis& axis);

    /// Reloads the session's run, its drift and its diagnosis.
    void refresh();
    void set_grouping(Grouping grouping);
    void set_figure(DriftFigure figure);
    /// `DriftOrder::OfOneSave` sorts by the chosen cell's column.
    void set_order(DriftOrder order);
    void set_search(const QString& text);
    void set_lists_slots(bool on);
    /// Chooses the cell in which a fault began, and scrolls to its rows, as soon as they are listed.
    void show_fault(Fault fault);

    /// Null until the saves have been read and arranged.
    const DriftGrid* grid() const { return grid_.get(); }
    /// The grouping that the user chose, or else the default for the model once that is known.
    std::optional<Grouping> grouping() const { return grouping_ || !grid_ ? grouping_ : grid_->grouping(); }
    const DriftListing& listing() const { return listing_; }
    const std::vector<const DriftRow*>& rows() const { return rows_; }
    /// Its row is null if none is chosen. Until a column is chosen, it is that of the row's fault, or else of
    /// the open save.
    DriftCell chosen() const;
    /// The highlighted rows, from the top down.
    std::vector<const DriftRow*> selected_rows() const;
    std::vector<const DriftRow*> selected_variables() const;
    /// Adds the actions that copy, export, restore and edit the selected variables. `column` is the save to
    /// restore from.
    void add_selection_actions(QMenu& menu, std::optional<std::size_t> column = std::nullopt);
    /// Takes the keyboard, and chooses the first row unless one is chosen.
    void focus_a_row();
    /// The cell of a variable, or of its collapsed group, given its stored name and the save's name.
    QRect rect_of(std::string_view variable, std::string_view save) const;
    QPoint point_of(std::string_view variable, std::string_view save) const {
        return rect_of(variable, save).center();
    }
    QString describe(const QPoint& at) const override;

Q_SIGNALS:
    /// The rows, their order, their selection or the chosen cell have changed.
    void changed();
    /// The user has clicked a cell, or moved to it with the keys.
    void cell_chosen();
    /// The user has double-clicked the chosen cell, or pressed Enter.
    void cell_activated();

protected:
    QString empty_note() const override;
    void draw(QPainter& painter) const override;
    void click(const QPoint& at) override;
    std::vector<Zoomable> zoomables() override;
    void view_changed() override { Q_EMIT axis_->moved(); }
    void add_to_menu(QMenu& menu, const QPoint& at) override;
    int export_margin() const override { return px(24); }

    void showEvent(QShowEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;

private:
    void take_grid(std::shared_ptr<const DriftGrid> grid);
    void place_columns();
    void list_rows();
    void fit_rows();
    void go_to_pending_fault();
    void follow_selection();
    /// Finds the chosen row again, after the rows or the choice have changed.
    void take_choice();
    void reveal_choice();

    // These are in drift_map_input.cpp.
    void choose(std::size_t row, std::optional<std::size_t> column);
    /// Chooses a cell, and changes the selection as these keys say.
    void move_to(std::size_t row, std::optional<std::size_t> column, Qt::KeyboardModifiers keys);
    void set_expanded(const DriftRow& group, bool on);
    void expand_all(bool on);
    void step_left(std::size_t row);
    void step_right(std::size_t row);
    bool is_selected(std::size_t row) const {
        return selection_.empty() ? row == chosen_row_ : selection_.contains(rows_[row]);
    }

    QRect field() const;
    QRect row_rect(std::size_t row) const;
    QRect cell_rect(std::size_t row, std::size_t column) const;
    std::optional<std::size_t> row_at(const QPoint& at) const;
    std::optional<std::size_t> column_at(const QPoint& at) const;
    /// The row of a variable, or else that of its group.
    std::optional<std::size_t> row_of(std::string_view variable, bool wants_group) const;
    std::optional<std::size_t> chosen_column() const;

    // These are in drift_map_painting.cpp.
    void draw_name(QPainter& painter, std::size_t row) const;
    void draw_cells(QPainter& painter, std::size_t row) const;
    void draw_save_labels(QPainter& painter) const;
    void draw_key(QPainter& painter) const;

    RunAxis* axis_;
    std::string folder_;
    std::optional<Grouping> grouping_;
    DriftFigure figure_ = DriftFigure::Change;
    /// What the newest grid was asked for: the drift, the diagnosis, and all else as text.
    std::tuple<std::shared_ptr<const Drift>, std::shared_ptr<const Diagnosis>, std::string> requested_;
    std::shared_ptr<const DriftGrid> grid_;
    /// Why there is no grid, if arranging it was cancelled.
    QString failure_;
    /// For each column, its places on the axis. Empty if its save has since been removed.
    std::vector<std::optional<Range>> spans_;

    DriftListing listing_;
    std::vector<const DriftRow*> rows_;
    /// The values at the two ends of the colour scale.
    Range shades_;
    int pitch_ = 1;

    /// The choice is kept by name, so that it lasts when the rows are regrouped or more saves arrive.
    struct Choice {
        std::string variable;
        /// The variable's group is chosen, and not the variable itself.
        bool is_group = false;
        /// Empty if only the row is chosen.
        std::string save;
    };
    Choice choice_;
    std::optional<std::size_t> chosen_row_;
    DriftSelection selection_;
    /// The keys that were held during the last click.
    Qt::KeyboardModifiers click_keys_;
    /// The session's selected variable when it was last followed.
    std::string followed_;
    std::optional<Fault> pending_fault_;
    /// True until a cell of this run has been chosen, by the user or for a fault.
    bool opens_at_fault_ = true;
    JobSlot arranging_{session().jobs()};
};

}  // namespace ckptscope::ui
