#include "ui/shards/box_map.h"

#include <QPainterPath>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "ui/shards/shard_text.h"
#include "ui/shards/storage_key.h"
#include "ui/style/names.h"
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

QRectF bounds_of(const std::array<QRectF, 3>& rects) {
    QRectF all;
    for (const QRectF& rect : rects) {
        all |= rect;
    }
    return all;
}

}  // namespace

BoxMap::BoxMap(const ShardStates& states)
    : Plot(states.session(), "Pieces of the variable"), states_(&states) {
    connect(&session(), &Session::document_changed, this, [this] { selected_.reset(); });
    connect(&session(), &Session::selection_changed, this, &BoxMap::take_selection);
    connect(&session(), &Session::health_changed, this, &BoxMap::take_selection);
}

void BoxMap::take_selection() {
    selected_ = session().selected();
    parts_.clear();
    if (selected_) {
        const Document& document = *session().document();
        plane_ = plane_of_cuts(variable());
        is_cut_across_ = plane_.column_axis && is_cut_along(variable(), *plane_.column_axis);
        losses_ = losses_of(document.checkpoint, *selected_, session().health().corrupt_pieces);
        row_zoom_.set_bounds({.high = static_cast<double>(plane_.rows())}, 1);
        column_zoom_.set_bounds({.high = static_cast<double>(plane_.columns())}, 1);
        for (std::size_t piece = 0; piece < variable().pieces.size(); ++piece) {
            add_parts(piece);
        }
        const std::optional<std::size_t> last = parts_.empty() ? std::nullopt : parts_.back().shard;
        const int label = last ? text_width(shard_label(document.layout.shards[*last]), {.strong = true}) : 0;
        axis_width_ = px(22) + text_width(qstr(plane_.rows()), kLabelStyle);
        caption_width_ = std::clamp(label + px(14), px(130), px(180));
    }
    update();
}

void BoxMap::add_parts(std::size_t piece) {
    const Document& document = *session().document();
    const Piece& stored = variable().pieces[piece];
    const auto shard_of = [&document](const Extent& extent) {
        const auto found = document.shard_of.find(extent.file.get());
        return found != document.shard_of.end() ? std::optional(found->second) : std::nullopt;
    };
    const auto losses =
        std::ranges::equal_range(losses_, piece, {}, [](const Loss& loss) { return loss.id.piece; });
    std::set<std::uint64_t> lost_ends;
    for (const Loss& loss : losses) {
        std::ranges::transform(loss.runs, std::inserter(lost_ends, lost_ends.end()), &ElementRun::end);
    }
    const std::vector<ElementRun> runs =
        can_draw_runs() ? element_runs(*stored.source, variable().dtype, stored.box.count())
                        : std::vector<ElementRun>();
    for (const ElementRun& run : runs) {
        if (run.count > 0) {
            parts_.push_back({.piece = piece,
                              .run = run,
                              .is_run = true,
                              .shard = shard_of(run.extent),
                              .is_lost = lost_ends.contains(run.end())});
        }
    }
    if (runs.empty()) {
        const std::vector<Extent> extents = stored.source->extents();
        std::set<const File*> files;
        for (const Extent& extent : extents) {
            files.insert(extent.file.get());
        }
        Part& part =
            parts_.emplace_back(Part{.piece = piece, .file_count = files.size(), .is_lost = !losses.empty()});
        if (!extents.empty()) {
            part.run.extent = extents.front();
            part.shard = shard_of(extents.front());
            part.has_one_extent = extents.size() == 1;
        }
    }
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
    const int left = axis_width_;
    const int captions = is_cut_across_ ? 0 : std::min(caption_width_, (width() - left) * 2 / 3);
    QRect room = rect().adjusted(left, px(is_cut_across_ ? 26 : 10), -px(16) - captions, -px(14));
    room.setHeight(
        static_cast<int>(std::min(room.height() + 0.0, static_cast<double>(plane_.rows()) * px(44))));
    return room;
}

Scale BoxMap::rows() const {
    const QRect room = field();
    return {.values = row_zoom_.view(), .pixels = {.low = room.top() + 0.0, .high = room.bottom() + 1.0}};
}

Scale BoxMap::columns() const {
    const QRect room = field();
    return {.values = column_zoom_.view(), .pixels = {.low = room.left() + 0.0, .high = room.right() + 1.0}};
}

QRectF BoxMap::rect_of(const Box& box) const {
    const Range down = span_of(box, plane_.row_axis, rows());
    const Range across = span_of(box, plane_.column_axis, columns());
    return {across.low, down.low, across.length(), down.length()};
}

bool BoxMap::is_in_plane(const Box& box) const {
    return box.rank() == 0 || box.overlaps(plane_.box({.rows = plane_.rows(), .columns = plane_.columns()}));
}

std::array<QRectF, 3> BoxMap::rects_of(const Box& box, std::uint64_t first, std::uint64_t count) const {
    const Scale down = rows();
    const Range across = columns().pixels;
    const std::uint64_t length = box.count() / box.shape[0];
    const auto corner = [&](std::uint64_t row, std::uint64_t column) {
        const double y = std::clamp(down.pixel(static_cast<double>(box.start[0] + row)), down.pixels.low,
                                    down.pixels.high);
        const double share = static_cast<double>(column) / static_cast<double>(length);
        return QPointF(std::round(across.low + (across.length() * share)), std::round(y));
    };
    const std::uint64_t top = first / length;
    const std::uint64_t bottom = (first + count - 1) / length;
    const std::uint64_t left = first % length;
    const std::uint64_t right = ((first + count - 1) % length) + 1;
    if (top == bottom) {
        return {QRectF(corner(top, left), corner(top + 1, right))};
    }
    return {QRectF(corner(top, left), corner(top + 1, length)),
            QRectF(corner(top + 1, 0), corner(bottom, length)),
            QRectF(corner(bottom, 0), corner(bottom + 1, right))};
}

std::array<QRectF, 3> BoxMap::rects_of(const Part& part) const {
    const Box& box = variable().pieces[part.piece].box;
    if (part.is_run) {
        return rects_of(box, part.run.first, part.run.count);
    }
    return {is_in_plane(box) ? rect_of(box) : QRectF()};
}

const BoxMap::Part* BoxMap::part_at(const QPoint& at) const {
    // A caption beside the boxes stands for the part at its left.
    const QPointF point((is_cut_across_ ? at.x() : std::min(at.x(), field().right())) + 0.5, at.y() + 0.5);
    const auto found = std::ranges::find_if(parts_, [&](const Part& part) {
        return std::ranges::any_of(rects_of(part),
                                   [&point](const QRectF& rect) { return rect.contains(point); });
    });
    return found != parts_.end() ? &*found : nullptr;
}

QString BoxMap::describe(const QPoint& at) const {
    const Part* part = part_at(at);
    if (part == nullptr || !part->shard) {
        return {};
    }
    if (variable().pieces[part->piece].is_padding) {
        return describe_padding(session().document()->layout.shards[*part->shard], part->run.extent);
    }
    return describe_placement(
        *states_, *part->shard,
        {.id = {.variable = selected_.value_or(0), .piece = part->piece},
         .extent = part->run.extent,
         .first_element = part->run.first,
         .coverage = part->is_run ? Placement::Coverage::Run : Placement::Coverage::All,
         .width = static_cast<std::uint8_t>(part->is_run ? width_of(variable().dtype) : 1)});
}

void BoxMap::click(const QPoint& at) {
    if (const Part* part = part_at(at); part != nullptr && part->shard) {
        Q_EMIT chosen({.variable = selected_.value_or(0), .piece = part->piece}, part->run.extent);
    }
}

void BoxMap::draw(QPainter& painter) const {
    const Document& document = *session().document();
    const std::size_t index = selected_.value_or(0);
    draw_axes(painter);
    draw_hatching(painter, field());  // Stays visible where no piece covers it.
    const QColor colour = theme().scope(document.traits[index].scope, document.is_slot(index));
    for (const Part& part : parts_) {
        draw_part(painter, part, colour);
    }
    draw_losses(painter);
    if (!is_cut_across_) {
        draw_captions_beside(painter);
        return;
    }
    for (const Part& part : parts_) {
        const QRect room = rects_of(part)[0].toRect().adjusted(px(6), 0, -px(4), 0);
        if (room.height() >= px(14) && room.width() >= px(30)) {
            draw_caption(painter, part, room, colour);
        }
    }
}

void BoxMap::draw_part(QPainter& painter, const Part& part, const QColor& colour) const {
    const std::array<QRectF, 3> rects = rects_of(part);
    const QRectF all = bounds_of(rects);
    // Neighbouring files differ in shade, unless they are so thin that this would only be noise.
    const QColor fill =
        part.shard.value_or(0) % 2 == 1 && all.height() >= 3 ? colour.lighter(110) : colour.darker(106);
    const QBrush brush = variable().pieces[part.piece].is_padding ? padding_brush() : QBrush(fill);
    for (const QRectF& rect : rects) {
        painter.fillRect(rect, brush);
    }
    if (std::min(all.width(), all.height()) >= (part.is_run ? 12 : 6)) {
        QPainterPath outline;
        for (const QRectF& rect : rects) {
            if (!rect.isEmpty()) {
                outline.addRect(rect);
            }
        }
        painter.strokePath(part.is_run ? outline.simplified() : outline,
                           QPen(theme().surface, 2, Qt::SolidLine, Qt::SquareCap, Qt::MiterJoin));
    }
}

void BoxMap::draw_losses(QPainter& painter) const {
    const QRectF room = field();
    const Range view = row_zoom_.view();
    // However little is lost, it must be seen. Hatching cannot be seen in a few pixels, so those are solid.
    const auto mark = [&](const QRectF& rect) {
        QRectF shown(0, 0, std::max(rect.width(), 4.0), std::max(rect.height(), 4.0));
        shown.moveCenter(rect.center());
        std::min(shown.width(), shown.height()) < 8 ? painter.fillRect(shown & room, theme().warning)
                                                    : draw_hatching(painter, shown & room);
    };
    for (const Loss& loss : losses_) {
        const bool is_in_view =
            !plane_.row_axis || (static_cast<double>(loss.box.end(*plane_.row_axis)) > view.low &&
                                 static_cast<double>(loss.box.start[*plane_.row_axis]) < view.high);
        if (!is_in_view || !is_in_plane(loss.box)) {
            continue;
        }
        if (loss.runs.empty() || !can_draw_runs()) {
            mark(rect_of(loss.box).adjusted(1, 0, -1, -1));
            continue;
        }
        for (const ElementRun& run : loss.runs) {
            const std::array<QRectF, 3> rects =
                rects_of(variable().pieces[loss.id.piece].box, run.first, run.count);
            const QRectF all = bounds_of(rects);
            if (all.height() < 8 || all.width() < 8) {
                mark(all);
                continue;
            }
            for (const QRectF& rect : rects) {
                draw_hatching(painter, rect);
            }
        }
    }
}

void BoxMap::draw_captions_beside(QPainter& painter) const {
    const QRect boxes = field();
    // Lost parts get their captions first. Of thin parts, only some have room for one.
    std::vector<std::reference_wrapper<const Part>> in_turn(parts_.begin(), parts_.end());
    std::ranges::stable_partition(in_turn, &Part::is_lost);
    std::vector<QRect> taken;
    for (const Part& part : in_turn) {
        const QRect all = bounds_of(rects_of(part)).toRect();
        const bool is_thin = all.height() < px(14);
        const bool is_clamped = all.height() == 0 && (all.top() == boxes.top() || all.top() > boxes.bottom());
        if (all.isNull() || (is_clamped && !row_zoom_.shows_all())) {
            continue;
        }
        const int height = std::clamp(all.height(), px(14), px(34));
        const QRect room(boxes.right() + px(12), all.center().y() - (height / 2),
                         width() - boxes.right() - px(16), height);
        const int margin = is_thin && !part.is_lost ? px(14) : -1;
        const QRect wanted = room.adjusted(0, -margin, 0, margin);
        if (std::ranges::none_of(taken, [&wanted](const QRect& other) { return other.intersects(wanted); })) {
            taken.push_back(room);
            draw_caption(painter, part, room, {});
            painter.fillRect(boxes.right() + 2, all.center().y(), is_thin ? px(6) : 0, 1,
                             theme().of(part.is_lost ? Tone::Warning : Tone::Muted));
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

void BoxMap::draw_caption(QPainter& painter, const Part& part, const QRect& room,
                          const QColor& background) const {
    const bool is_padding = variable().pieces[part.piece].is_padding;
    if (!part.shard || is_padding) {
        return;
    }
    const std::vector<Shard>& shards = session().document()->layout.shards;
    const QFont font = font_of(Type::Figure, part.is_lost || room.height() > px(14));
    const auto label_at = [&shards](int each) { return shard_label(shards[static_cast<std::size_t>(each)]); };
    const QString name = part.file_count == 1
                             ? fitted_name(label_at, static_cast<int>(*part.shard),
                                           static_cast<int>(shards.size()), font, room.width() + 1)
                             : qformat("spread over %1", count_of(part.file_count, "file"));
    const QString size = part.has_one_extent ? presence_text(part.run.extent) : QString();
    const bool is_lost = part.is_lost;
    const bool is_on_colour = background.isValid() && !is_lost;
    const bool has_two_lines = room.height() >= px(34) && !size.isEmpty();
    const QRect line(room.left(), room.center().y() - px(has_two_lines ? 15 : 7), room.width(), px(16));
    draw_text(painter, line, name, font,
              is_on_colour ? text_on(background) : theme().of(is_lost ? Tone::Warning : Tone::Plain));
    if (has_two_lines) {
        draw_text(painter, line.translated(0, px(16)), size, font_of(Type::Small),
                  is_on_colour ? text_on(background) : theme().muted);
    }
}

}  // namespace ckptscope::ui
