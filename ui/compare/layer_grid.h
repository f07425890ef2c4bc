#pragma once

#include "ui/compare/layer_layout.h"
#include "ui/plots/plot.h"

namespace ckptscope::ui {

/// How much each module of each layer has changed. Its rows are indices into `Comparison::rows`.
class LayerGrid : public Plot {
    Q_OBJECT

public:
    explicit LayerGrid(Session& session);

    /// If `table` is null, shows `absence`.
    void show_table(std::shared_ptr<const LayerTable> table, const QString& absence);
    void set_figure(ChangeFigure figure);
    /// Fades the cells that hold no matching variable. The totals stay those of all weights.
    void set_search(const std::string& text);

    /// Selects the cell that holds a row, without emitting `row_chosen`. Returns whether there is one.
    bool select(std::optional<std::size_t> row);
    /// `wanted` if it is in a cell and matches the search. Otherwise a match in the cell that changed most.
    std::optional<std::size_t> row_or_most_changed(std::optional<std::size_t> wanted) const;
    /// The rows of the selected cell.
    std::span<const std::size_t> selected_rows() const;

    /// The middle of the cell or total of this name, such as "model.layers.3.mlp.up_proj" or
    /// "model.layers.*".
    std::optional<QPoint> point_of(const QString& name) const;
    QString describe(const QPoint& at) const override;

Q_SIGNALS:
    /// The user has moved to a cell, to which this row adds most.
    void row_chosen(std::size_t row);

protected:
    QString empty_note() const override { return note_; }
    void draw(QPainter& painter) const override;
    void click(const QPoint& at) override;
    void add_to_menu(QMenu& menu, const QPoint& at) override;

    void resizeEvent(QResizeEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    using Box = LayerLayout::Box;

    QRect field() const;
    void lay_out();
    void fit_colours();
    const Box* selected() const { return selected_ ? &layout_.boxes.at(*selected_) : nullptr; }
    const Box* box_at(const QPoint& at) const;
    /// A stack's header stays in view while its layers scroll.
    int top_of(const LayerLayout::Header& header) const;
    bool matches(const Box& box) const;
    std::size_t largest_match(const Box& box) const;
    /// The cell nearest to `x` in the line that is `distance` pixels away, or else in the farthest line.
    const Box* cell_towards(int x, int distance) const;
    void choose(const Box* box);
    void scroll_to_selected();

    // These are in layer_grid_drawing.cpp.
    void draw_headline(QPainter& painter) const;
    void draw_header(QPainter& painter, const LayerLayout::Header& header) const;
    void draw_cell(QPainter& painter, const Box& box) const;
    void draw_total(QPainter& painter, const Box& box) const;
    void draw_key(QPainter& painter) const;

    std::shared_ptr<const LayerTable> table_;
    QString note_ = " ";
    ChangeFigure figure_ = ChangeFigure::Relative;
    std::string search_;
    /// For each row, whether it matches the search.
    std::vector<bool> matching_;
    LayerLayout layout_;
    /// Indexes the layout's boxes, whose order does not depend on the size.
    std::optional<std::size_t> selected_;
    Range colours_;
    /// The figures that get a full-length bar.
    double most_in_a_layer_ = 0;
    double most_in_a_module_ = 0;
};

}  // namespace ckptscope::ui
