#pragma once

#include <QPainter>

#include <span>

#include "ui/plots/scale.h"
#include "ui/session/document.h"

namespace ckptscope::ui {

/// One file's bar in the `ShardMap`.
struct ShardBar {
    const Document* document = nullptr;
    const Shard* shard = nullptr;
    /// From offsets to pixels.
    Scale scale;
    QRect row;
    /// It is tall enough for two lines of text.
    bool is_roomy = false;

    QRectF rect_of(std::uint64_t offset, std::uint64_t length) const;
    QRectF rect_of(const Extent& extent) const { return rect_of(extent.offset, extent.length); }
    std::optional<std::size_t> placement_at(const QPoint& at) const;
    /// Null if there is none.
    const Extent* padding_at(const QPoint& at) const;

    /// The extents must be sorted by offset.
    void draw(QPainter& painter, std::span<const Extent> corrupt) const;
    void draw_selection(QPainter& painter, std::span<const Extent> selected) const;

private:
    /// The last placement that starts at or before `offset`, or the first of all.
    std::size_t placement_from(double offset) const;
    void draw_piece(QPainter& painter, const QRectF& rect, std::size_t index) const;
};

}  // namespace ckptscope::ui
