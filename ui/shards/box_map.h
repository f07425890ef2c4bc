#pragma once

#include <array>

#include "core/model/checkpoint/lost_regions.h"
#include "core/model/tensor/plane.h"
#include "ui/plots/plot.h"
#include "ui/shards/shard_states.h"

namespace ckptscope::ui {

/// The selected variable as a rectangle, split into the parts that single files hold. Each part shows its
/// file's label.
class BoxMap : public Plot {
    Q_OBJECT

public:
    explicit BoxMap(const ShardStates& states);

    QRectF rect_of(const Box& box) const;
    /// The outline of a run of a piece's elements: the end of one row, whole rows, and the start of another.
    std::array<QRectF, 3> rects_of(const Box& box, std::uint64_t first, std::uint64_t count) const;
    QString describe(const QPoint& at) const override;

Q_SIGNALS:
    void chosen(ckptscope::PieceId piece, const ckptscope::Extent& extent);

protected:
    QString empty_note() const override;
    void draw(QPainter& painter) const override;
    void click(const QPoint& at) override;
    std::vector<Zoomable> zoomables() override;

private:
    /// A piece, or one of its `element_runs`.
    struct Part {
        std::size_t piece = 0;
        /// For a whole piece, this has its first extent.
        ElementRun run;
        bool is_run = false;
        /// Nullopt if the piece has no stored bytes.
        std::optional<std::size_t> shard;
        std::size_t file_count = 1;
        bool has_one_extent = true;
        bool is_lost = false;
    };

    const Variable& variable() const { return session().document()->variable(selected_.value_or(0)); }
    void take_selection();
    void add_parts(std::size_t piece);

    /// Runs are in row-major order, so they have a simple outline only if the first axis runs down.
    bool can_draw_runs() const { return plane_.row_axis == 0 && !is_cut_across_; }
    QRect field() const;
    Scale rows() const;
    Scale columns() const;
    /// False for a piece that lies behind others, on an axis that is not drawn.
    bool is_in_plane(const Box& box) const;
    std::array<QRectF, 3> rects_of(const Part& part) const;
    const Part* part_at(const QPoint& at) const;

    void draw_axes(QPainter& painter) const;
    void draw_part(QPainter& painter, const Part& part, const QColor& colour) const;
    void draw_losses(QPainter& painter) const;
    void draw_captions_beside(QPainter& painter) const;
    void draw_caption(QPainter& painter, const Part& part, const QRect& room, const QColor& background) const;

    const ShardStates* states_;
    std::optional<std::size_t> selected_;
    Plane plane_;
    /// True if the columns are split too. Captions are then inside the boxes, otherwise beside them.
    bool is_cut_across_ = false;
    std::vector<Loss> losses_;
    std::vector<Part> parts_;
    /// The widths that the row numbers and the captions need, left and right of the boxes.
    int axis_width_ = 0;
    int caption_width_ = 0;
    Zoom row_zoom_;
    Zoom column_zoom_;
};

}  // namespace ckptscope::ui
