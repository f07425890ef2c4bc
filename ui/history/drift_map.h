#pragma once

#include "core/model/results/drift.h"
#include "ui/history/run_axis.h"
#include "ui/plots/plot.h"

namespace ckptscope::ui {

/// A grid of variables by saves, coloured by the change since the previous save. Variables where NaN began
/// come first, then the frozen ones.
class DriftMap : public Plot {
    Q_OBJECT

public:
    /// `axis` must outlive the map.
    DriftMap(Session& session, RunAxis& axis);

    /// Reloads the session's run and its drift.
    void refresh();
    void set_search(const QString& text);
    void set_lists_slots(bool on);

    /// The centre of a cell, given the variable's stored name and the save's name.
    QPoint point_of(std::string_view variable, std::string_view save) const;
    QString describe(const QPoint& at) const override;

Q_SIGNALS:
    /// `earlier` and `later` are names of the run's saves.
    void pair_chosen(const std::string& earlier, const std::string& later, const std::string& variable);

protected:
    QString empty_note() const override;
    void draw(QPainter& painter) const override;
    void click(const QPoint& at) override;
    std::vector<Zoomable> zoomables() override;
    void view_changed() override { Q_EMIT axis_->moved(); }
    void add_to_menu(QMenu& menu, const QPoint& at) override;

    void resizeEvent(QResizeEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    /// Offers to restore a variable into the open save, from the save under the mouse pointer.
    void offer_restore(QMenu& menu, const QPoint& at);
    void list_rows();
    void follow_selection();
    void go_to(std::string variable);
    void choose(std::size_t row, std::optional<std::size_t> column);

    QRect field() const;
    QRect row_rect(std::size_t row) const;
    QRect cell_rect(std::size_t row, std::size_t column) const;
    std::optional<std::size_t> row_at(const QPoint& at) const;
    std::optional<std::size_t> column_at(const QPoint& at) const;
    std::optional<std::size_t> selected_row() const;

    void draw_row(QPainter& painter, std::size_t row) const;
    void draw_cell(QPainter& painter, const QRect& rect, const Drift::Track& track, std::size_t column) const;
    void draw_key(QPainter& painter) const;

    RunAxis* axis_;
    std::shared_ptr<const Drift> drift_;
    /// For each column, the index of its save in the run. Empty if the save has since been removed.
    std::vector<std::optional<std::size_t>> saves_;
    std::vector<const Drift::Track*> rows_;
    std::optional<std::size_t> first_broken_;
    /// The changes at the two ends of the colour scale.
    Range changes_;
    /// The highlighted variable. It may be missing from the open save.
    std::string current_;
    std::string search_;
    bool lists_slots_ = false;
};

}  // namespace ckptscope::ui
