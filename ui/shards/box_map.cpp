#include "ui/shards/box_map.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ui/shards/shard_text.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

bool is_cut_along(const Variable& variable, std::size_t axis) {
    return std::ranges::any_of(
        variable.pieces, [&](const Piece& piece) { return piece.box.shape[axis] != variable.shape[axis]; });
}

/// The plane that best shows how a variable is split into pieces.
Plane plane_of_cuts(const Variable& variable) {
    std::vector<std::size_t> axes(variable.shape.size());
    std::iota(axes.begin(), axes.end(), 0);
    std::ranges::stable_partition(axes, [&](std::size_t axis) { return is_cut_along(variable, axis); });
    return Plane::along(variable.shape, axes);
}

/// The pixels that a box covers along an axis, clamped to the plot area.
Range span_of(const Box& box, std::optional<std::size_t> axis, const Scale& scale) {
    const auto pixel = [&scale](std::uint64_t index) {
        return std::round(
            std::clamp(scale.pixel(static_cast<double>(index)), scale.pixels.low, scale.pixels.high));
    };
    return axis ? Range{.low = pixel(box.start[*axis]), .high = pixel(box.end(*axis))} : scale.pixels;
}

}  // namespace

BoxMap::BoxMap(Session& session) : Plot(session, "Pieces of the variable") {
    connect(&session, &Session::document_changed, this, [this] { selected_.reset(); });
    connect(&session, &Session::selection_changed, this, &BoxMap::take_selection);
    connect(&session, &Session::health_changed, this, &BoxMap::take_selection);
}

void BoxMap::take_selection() {
    selected_ = session().selected();
    if (selected_) {
        plane_ = plane_of_cuts(variable());
        is_cut_across_ = plane_.column_axis && is_cut_along(variable(), *plane_.column_axis);
        losses_ = losses_of(session().document()->checkpoint, *selected_, session().health().corrupt_pieces);
        row_zoom_.set_bounds({.high = static_cast<double>(plane_.rows())}, 1);
        column_zoom_.set_bounds({.high = static_cast<double>(plane_.columns())}, 1);
    }
    update();
}

QString BoxMap::empty_note() const {
    if (!selected_) {
        return "Select a piece to see how its variable is split.";
    }
    return variable().count() == 0 ? "This variable has no elements." : QString();
}

std::vector<Plot::Zoomable> BoxMap::zoomables() {
    std::vector<Zoomable> axes = {{.zoom = &row_zoom_, .scale = rows(), .orientation = Qt::Vertical}};
    if (is_cut_across_) {
        axes.push_back({.zoom = &column_zoom_, .scale = columns()});
    }
    return axes;
}

QRect BoxMap::field() const {
    const int left = px(22) + text_width(qstr(plane_.rows()), kLabelStyle);
    const int captions = is_cut_across_ ? 0 : std::min(px(130), (width() - left) / 2);
    QRect room = rect().adjusted(left, px(is_cut_across_ ? 26 : 10), -px(16) - captions, -px(14));
    room.setHeight(
        static_cast<int>(std::min(room.height() + 0.0, static_cast<double>(plane_.rows()) * px(44))));
    return room;
}

Scale BoxMap::rows() const {
    return {.values = row_zoom_.view(),
            .pixels = {.low = field().top() + 0.0, .high = field().bottom() + 1.0}};
}

Scale BoxMap::columns() const {
    return {.values = column_zoom_.view(),
            .pixels = {.low = field().left() + 0.0, .high = field().right() + 1.0}};
}

QRectF BoxMap::rect_of(const Box& box) const {
    const Range down = span_of(box, plane_.row_axis, rows());
    const Range across = span_of(box, plane_.column_axis, columns());
    return {across.low, down.low, across.length(), down.length()};
}

bool BoxMap::is_in_plane(const Box& box) const {
    return box.rank() == 0 || box.overlaps(plane_.box({.rows = plane_.rows(), .columns = plane_.columns()}));
}

std::optional<PieceId> BoxMap::piece_at(const QPoint& at) const {
    const std::vector<Piece>& pieces = variable().pieces;
    const auto found = std::ranges::find_if(pieces, [&](const Piece& piece) {
        return is_in_plane(piece.box) &&
               rect_of(piece.box).adjusted(0, 0, is_cut_across_ ? 0 : width(), 0).contains(at);
    });
    if (found == pieces.end() || found->source->extents().empty()) {
        return std::nullopt;
    }
    return PieceId{.variable = selected_.value_or(0),
                   .piece = static_cast<std::size_t>(found - pieces.begin())};
}

QString BoxMap::describe(const QPoint& at) const {
    const std::optional<PieceId> id = piece_at(at);
    return id ? describe_piece(session(), *id, variable().pieces[id->piece].source->extents().front())
              : QString();
}

void BoxMap::click(const QPoint& at) {
    if (const std::optional<PieceId> id = piece_at(at)) {
        Q_EMIT chosen(*id);
    }
}

void BoxMap::draw(QPainter& painter) const {
    const Document& document = *session().document();
    draw_axes(painter);
    draw_hatching(painter, field());  // Stays visible where no piece covers it.
    PieceId id{.variable = selected_.value_or(0)};
    const QColor colour = theme().scope(document.traits[id.variable].scope, document.is_slot(id.variable));
    for (; id.piece < variable().pieces.size(); ++id.piece) {
        const Piece& piece = variable().pieces[id.piece];
        const QRectF rect = rect_of(piece.box);
        if (rect.isEmpty() || !is_in_plane(piece.box)) {
            continue;
        }
        const std::vector<Extent> extents = piece.source->extents();
        const bool is_odd = !extents.empty() && document.shard_of.at(extents.front().file.get()) % 2 == 1;
        painter.fillRect(rect, is_odd ? colour.lighter(108) : colour.darker(104));
        if (std::min(rect.width(), rect.height()) >= 6) {
            painter.setPen(QPen(theme().surface, 2));
            painter.drawRect(rect);
        }
    }
    for (const Loss& loss : losses_) {
        if (const QRectF rect = rect_of(loss.box); is_in_plane(loss.box) && rect.top() <= field().bottom()) {
            draw_hatching(painter, rect.adjusted(1, std::min(0.0, rect.height() - 4), -1, -1) & field());
        }
    }
    for (id.piece = 0; id.piece < variable().pieces.size(); ++id.piece) {
        const Box& box = variable().pieces[id.piece].box;
        QRect room = rect_of(box).toRect().adjusted(px(6), 0, -px(4), 0);
        if (!is_cut_across_) {
            room = {field().right() + px(12), room.top(), width() - field().right() - px(16), room.height()};
        }
        if (room.height() >= px(14) && room.width() >= px(30) && is_in_plane(box)) {
            draw_caption(painter, id, room, is_cut_across_ ? colour : QColor());
        }
    }
}

void BoxMap::draw_axes(QPainter& painter) const {
    const Scale down = rows();
    // If there are few pieces, put the ticks at their boundaries instead of at round numbers.
    std::vector<double> ticks = {down.values.high};
    for (const Piece& piece : variable().pieces) {
        ticks.push_back(plane_.row_axis ? static_cast<double>(piece.box.start[*plane_.row_axis]) : 0);
    }
    std::ranges::sort(ticks);
    ticks.erase(std::ranges::unique(ticks).begin(), ticks.end());
    const auto is_crowded = [&down](double a, double b) { return down.pixel(b) - down.pixel(a) < px(16); };
    if (!row_zoom_.shows_all() || std::ranges::adjacent_find(ticks, is_crowded) != ticks.end()) {
        ticks = down.ticks(px(40), 1);
    }
    for (const double tick : plane_.row_axis ? ticks : std::vector<double>()) {
        draw_figure(painter, {0, static_cast<int>(down.pixel(tick)) - px(8), field().left() - px(7), px(16)},
                    tick_text(tick), kLabelStyle);
    }
    for (const double tick : is_cut_across_ ? columns().ticks(px(56), 1) : std::vector<double>()) {
        draw_text(painter, {static_cast<int>(columns().pixel(tick)) - px(40), px(6), px(80), px(18)},
                  tick_text(tick), kLabelStyle, Qt::AlignHCenter);
    }
}

void BoxMap::draw_caption(QPainter& painter, PieceId id, const QRect& room, const QColor& background) const {
    const Document& document = *session().document();
    const std::vector<Extent> extents = variable().pieces[id.piece].source->extents();
    if (extents.empty()) {
        return;
    }
    const bool is_one_file = std::ranges::all_of(
        extents, [&extents](const Extent& extent) { return extent.file == extents.front().file; });
    const QString name = is_one_file
                             ? qstr(document.shard_names[document.shard_of.at(extents.front().file.get())])
                             : qformat("spread over %1", count_of(extents.size(), "file"));
    const QString size = extents.size() == 1 ? presence_text(extents.front()) : QString();
    const bool is_lost = std::ranges::binary_search(losses_, id, {}, &Loss::id);
    const bool is_on_colour = background.isValid() && !is_lost;
    const bool has_two_lines = room.height() >= px(34) && !size.isEmpty();
    const QRect line(room.left(), room.center().y() - px(has_two_lines ? 15 : 7), room.width(), px(16));
    draw_text(painter, line, name, font_of(Type::Figure, true),
              is_on_colour ? text_on(background) : theme().of(is_lost ? Tone::Warning : Tone::Plain));
    if (has_two_lines) {
        draw_text(painter, line.translated(0, px(16)), size, font_of(Type::Small),
                  is_on_colour ? text_on(background) : theme().muted);
    }
}

}  // namespace ckptscope::ui
