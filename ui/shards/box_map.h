#pragma once

#include "core/model/checkpoint/lost_regions.h"
#include "core/model/tensor/plane.h"
#include "ui/plots/plot.h"

namespace ckptscope::ui {

/// The selected variable as a rectangle, split into its pieces. Each piece shows its file's name.
class BoxMap : public Plot {
    Q_OBJECT

public:
    explicit BoxMap(Session& session);

    QRectF rect_of(const Box& box) const;
    QString describe(const QPoint& at) const override;

Q_SIGNALS:
    void chosen(ckptscope::PieceId piece);

protected:
    QString empty_note() const override;
    void draw(QPainter& painter) const override;
    void click(const QPoint& at) override;
    std::vector<Zoomable> zoomables() override;

private:
    const Variable& variable() const { return session().document()->variable(selected_.value_or(0)); }
    void take_selection();

    QRect field() const;
    Scale rows() const;
    Scale columns() const;
    /// False for a piece that lies behind others, on an axis that is not drawn.
    bool is_in_plane(const Box& box) const;
    std::optional<PieceId> piece_at(const QPoint& at) const;

    void draw_axes(QPainter& painter) const;
    void draw_caption(QPainter& painter, PieceId id, const QRect& room, const QColor& background) const;

    std::optional<std::size_t> selected_;
    Plane plane_;
    /// True if the columns are split too. Captions are then inside the boxes, otherwise beside them.
    bool is_cut_across_ = false;
    std::vector<Loss> losses_;
    Zoom row_zoom_;
    Zoom column_zoom_;
};

}  // namespace ckptscope::ui
