#pragma once

#include "ui/plots/plot.h"
#include "ui/shards/shard_bar.h"
#include "ui/shards/shard_states.h"

namespace ckptscope::ui {

/// A bar for each file, to scale, split into its pieces.
class ShardMap : public Plot {
    Q_OBJECT

public:
    /// A file, and perhaps one of its placements.
    struct Position {
        std::size_t shard = 0;
        std::optional<std::size_t> placement;
    };

    explicit ShardMap(const ShardStates& states);

    /// Selects a position and brings it into view, without emitting `chosen`.
    void select(const Position& position);
    /// Where a range of a file is drawn.
    QRectF rect_of(const Extent& extent) const;
    QString describe(const QPoint& at) const override;

Q_SIGNALS:
    void chosen(const ckptscope::ui::ShardMap::Position& position);

protected:
    QString empty_note() const override;
    void draw(QPainter& painter) const override;
    void click(const QPoint& at) override;
    std::vector<Zoomable> zoomables() override;

    void resizeEvent(QResizeEvent* /*event*/) override { fit_rows(); }
    void keyPressEvent(QKeyEvent* event) override;

private:
    const Document& document() const { return *session().document(); }
    void take_document();
    /// Also brings the selected file into view.
    void fit_rows();

    /// The area of the bars.
    QRect field() const;
    Scale scale() const;
    int pitch() const;
    bool is_roomy() const { return pitch() >= px(42); }
    QRect bar_row(std::size_t shard) const;
    ShardBar bar(std::size_t shard) const;
    std::optional<Position> position_at(const QPoint& at) const;

    void draw_axis(QPainter& painter) const;
    void draw_means(QPainter& painter, std::size_t first, std::size_t end) const;
    void draw_label(QPainter& painter, std::size_t shard) const;
    void draw_remark(QPainter& painter, std::size_t shard) const;

    const ShardStates* states_;
    Zoom zoom_;
    Position selected_;
    int label_width_ = 0;
    int remark_width_ = 0;
};

}  // namespace ckptscope::ui
