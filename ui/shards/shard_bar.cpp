#include "ui/shards/shard_bar.h"

#include <algorithm>
#include <cmath>

#include "ui/shards/storage_key.h"
#include "ui/style/names.h"
#include "ui/style/painting.h"
#include "ui/style/text.h"

namespace ckptscope::ui {

namespace {

/// So that a scalar beside a table can still be seen.
QRectF at_least(QRectF rect, double width) {
    rect.setWidth(std::max(rect.width(), width));
    return rect;
}

}  // namespace

QRectF ShardBar::rect_of(std::uint64_t offset, std::uint64_t length) const {
    // When zoomed in, a piece can exceed QPainter's coordinate range.
    const auto x = [this](std::uint64_t byte) {
        return std::round(
            std::clamp(scale.pixel(static_cast<double>(byte)), row.left() - 100.0, row.right() + 100.0));
    };
    return {QPointF(x(offset), row.top()), QPointF(x(offset + length), row.bottom() + 1)};
}

std::size_t ShardBar::placement_from(double offset) const {
    const auto after = std::ranges::upper_bound(shard->placements, offset, {}, [](const Placement& each) {
        return static_cast<double>(each.extent.offset);
    });
    return static_cast<std::size_t>(std::max<std::ptrdiff_t>(after - shard->placements.begin() - 1, 0));
}

std::optional<std::size_t> ShardBar::placement_at(const QPoint& at) const {
    if (!row.contains(at) || shard->placements.empty()) {
        return std::nullopt;
    }
    const std::size_t nearest = placement_from(scale.value(at.x() + 0.5));
    return rect_of(shard->placements[nearest].extent).adjusted(-1, 0, 2, 0).contains(at)
               ? std::optional(nearest)
               : std::nullopt;
}

const Extent* ShardBar::padding_at(const QPoint& at) const {
    const auto next =
        std::ranges::upper_bound(shard->padding, scale.value(at.x() + 0.5), {},
                                 [](const Extent& each) { return static_cast<double>(each.end()); });
    return next != shard->padding.end() && row.contains(at) && rect_of(*next).contains(at) ? &*next : nullptr;
}

void ShardBar::draw(QPainter& painter, std::span<const Extent> corrupt) const {
    const Shard& file = *shard;
    // The gaps between the pieces are headers, indexes and whatever else is no variable.
    painter.fillRect(rect_of(0, file.bytes), theme().line);
    for (std::size_t index = placement_from(scale.values.low); index < file.placements.size();) {
        const Extent& extent = file.placements[index].extent;
        const QRectF rect = at_least(rect_of(extent.offset, extent.present()), 1);
        if (rect.left() > row.right()) {
            break;
        }
        draw_piece(painter, rect, index);
        // Of the pieces that start within one pixel, only the last can be seen.
        index = std::max(index + 1, placement_from(scale.value(rect.left() + 1)));
    }
    for (const QBrush checks = padding_brush(); const Extent& padding : file.padding) {
        if (const QRectF rect = rect_of(padding); rect.intersects(row)) {
            painter.fillRect(rect, checks);
        }
    }
    if (file.missing_bytes() > 0) {
        draw_hatching(painter, at_least(rect_of(file.file->size(), file.missing_bytes()), 3));
    }
    QRectF patch;
    for (const Extent& extent : corrupt) {
        const QRectF rect = at_least(rect_of(extent), 3);
        if (!patch.isNull() && rect.left() > patch.right()) {
            draw_hatching(painter, std::exchange(patch, {}));
        }
        patch |= rect;
    }
    if (!patch.isNull()) {
        draw_hatching(painter, patch);
    }
}

void ShardBar::draw_piece(QPainter& painter, const QRectF& rect, std::size_t index) const {
    const std::vector<Placement>& all = shard->placements;
    const Placement& placement = all[index];
    const std::size_t variable = placement.id.variable;
    const QColor colour = draw_placement(
        painter, rect.adjusted(0, 0, rect.width() >= 4 ? -1 : 0, 0),
        theme().scope(document->traits[variable].scope, document->is_slot(variable)), placement.kind);
    if (rect.width() >= 4) {
        painter.fillRect(QRectF(rect.right() - 1, rect.top(), 1, rect.height()), theme().surface);
    }
    if (rect.width() < px(40)) {
        return;
    }
    QRect room = (rect.toRect() & row).adjusted(px(6), 0, -px(4), 0);
    if (room.width() < px(30)) {
        return;
    }
    room.translate(0, placement.kind == Placement::Kind::WorkingCopy ? -px(2) : 0);
    if (is_roomy) {
        room = {room.left(), room.center().y() - px(14), room.width(), px(15)};
        const QString size = qstr(byte_text(placement.extent.present()));
        if (text_width(size, kLabelStyle) <= room.width()) {
            draw_text(painter, room.translated(0, px(15)), size, font_of(Type::Small), text_on(colour));
        }
    }
    const TextStyle style{.type = Type::Small, .strong = !document->is_slot(variable)};
    const auto name_at = [&](int each) {
        return qstr(document->short_name(all[static_cast<std::size_t>(each)].id.variable));
    };
    if (room.width() >= px(64) || text_width(name_at(static_cast<int>(index)), style) <= room.width()) {
        draw_text(painter, room,
                  fitted_name(name_at, static_cast<int>(index), static_cast<int>(all.size()), style.font(),
                              room.width() + 1),
                  style.font(), text_on(colour));
    }
}

void ShardBar::draw_selection(QPainter& painter, std::span<const Extent> selected) const {
    for (QRectF last; const Extent& extent : selected) {
        if (const QRectF rect = at_least(rect_of(extent), 2); rect != last && rect.intersects(row)) {
            draw_selection_outline(painter, rect);
            last = rect;
        }
    }
}

}  // namespace ckptscope::ui
