#include "ui/plots/heat_map.h"

#include <algorithm>
#include <cmath>

#include "core/model/checkpoint/read_cost.h"
#include "ui/plots/colours.h"
#include "ui/style/text.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/row_labels.h"

namespace ckptscope::ui {
namespace {

/// A window with more values than this is first drawn from a sample.
constexpr std::uint64_t kMostAtOnce = 8'000'000;

/// The first index that is in view, and the number of indexes in view.
std::pair<std::uint64_t, std::uint64_t> touched(const Range& view, std::uint64_t length) {
    const std::uint64_t first = std::min(length - 1, static_cast<std::uint64_t>(std::max(0.0, view.low)));
    return {first, std::clamp(static_cast<std::uint64_t>(std::ceil(view.high)), first + 1, length) - first};
}

void zoom_around(Zoom& zoom, std::uint64_t index) {
    constexpr double kLinesAround = 48;
    zoom.reset();
    zoom.magnify(zoom.view().length() / kLinesAround, 0);
    zoom.pan(static_cast<double>(index) - (kLinesAround / 2));
}

}  // namespace

HeatMap::HeatMap(Session& session, const QString& name) : Plot(session, name) {}

void HeatMap::show_subject(Subject subject) {
    subject_ = std::move(subject);
    fetching_.drop();
    requested_.reset();
    marked_row_.reset();
    pictures_.clear();
    images_.clear();
    row_zoom_.set_bounds({.high = static_cast<double>(subject_.plane.rows())}, 1);
    column_zoom_.set_bounds({.high = static_cast<double>(subject_.plane.columns())}, 1);
    view_changed();
}

void HeatMap::set_by_extreme(bool on) {
    style_.by_extreme = on;
    colour();
}

void HeatMap::set_logarithmic(bool on) {
    style_.is_logarithmic = on;
    colour();
}

void HeatMap::show_row(std::uint64_t row) {
    if (empty_note().isEmpty()) {
        column_zoom_.reset();
        zoom_around(row_zoom_, row);
        view_changed();
    }
}

void HeatMap::show_column(std::uint64_t column) {
    if (empty_note().isEmpty()) {
        row_zoom_.reset();
        zoom_around(column_zoom_, column);
        view_changed();
    }
}

void HeatMap::mark_row(std::optional<std::uint64_t> row) {
    marked_row_ = row;
    update();
}

void HeatMap::click(const QPoint& at) {
    if (const std::size_t index = panel_at(at.x()); panel(index).contains(at)) {
        Q_EMIT picked(
            std::min(static_cast<std::uint64_t>(rows().value(at.y() + 0.5)), subject_.plane.rows() - 1),
            std::min(static_cast<std::uint64_t>(columns(index).value(at.x() + 0.5)),
                     subject_.plane.columns() - 1));
    }
}

QString HeatMap::empty_note() const {
    if (!subject_.variable) {
        return subject_.absence.isEmpty() ? "Select a variable to see it." : subject_.absence;
    }
    if (!is_numeric(subject_.variable->dtype)) {
        return "These values are not numbers, so they cannot be drawn.";
    }
    return subject_.variable->count() == 0 ? "This variable has no elements." : QString();
}

QRect HeatMap::panel(std::size_t index) const {
    const int left = px(24) + text_width(qstr(subject_.plane.rows()), kLabelStyle);
    const int pitch = (width() - left - px(4)) / static_cast<int>(panel_count());
    const int top = px(subject_.before ? 40 : 22);
    // A few values are not blown up to fill the pane.
    const auto fitted = [](int room, std::uint64_t length, int most) {
        return static_cast<int>(
            std::clamp(static_cast<double>(length) * most, 1.0, std::max(1.0, room + 0.0)));
    };
    return {left + (pitch * static_cast<int>(index)), top,
            fitted(pitch - px(18), subject_.plane.columns(), px(160)),
            fitted(height() - top - px(44), subject_.plane.rows(), px(64))};
}

std::size_t HeatMap::panel_at(double x) const {
    std::size_t index = panel_count() - 1;
    while (index > 0 && x < panel(index).left()) {
        --index;
    }
    return index;
}

Scale HeatMap::rows() const {
    return {.values = row_zoom_.view(),
            .pixels = {.low = panel(0).top() + 0.0, .high = panel(0).bottom() + 1.0}};
}

Scale HeatMap::columns(std::size_t panel) const {
    const QRect room = this->panel(panel);
    return {.values = column_zoom_.view(), .pixels = {.low = room.left() + 0.0, .high = room.right() + 1.0}};
}

QPointF HeatMap::point_of(double row, double column, std::size_t panel) const {
    return {columns(panel).pixel(column), rows().pixel(row)};
}

std::vector<Plot::Zoomable> HeatMap::zoomables() {
    return {{.zoom = &row_zoom_, .scale = rows(), .orientation = Qt::Vertical},
            {.zoom = &column_zoom_, .scale = columns(0)}};
}

void HeatMap::magnify(double factor, std::optional<QPointF> about) {
    // Zoom the denser axis first, so that a long table keeps all its columns until its rows are visible.
    const QPointF centre = about.value_or(panel(0).center());
    const Scale down = rows();
    const Scale across = columns(panel_at(centre.x()));
    const auto crowding = [](const Scale& scale) { return scale.values.length() / scale.pixels.length(); };
    const double wanted = std::max(crowding(down), crowding(across)) / factor;
    const auto step = [&](const Scale& scale) {
        return factor > 1 ? std::max(1.0, crowding(scale) / wanted) : crowding(scale) / wanted;
    };
    row_zoom_.magnify(step(down), down.value(centre.y()));
    column_zoom_.magnify(step(across), across.value(centre.x()));
}

void HeatMap::hideEvent(QHideEvent* /*event*/) {
    if (fetching_.is_busy()) {
        fetching_.drop();
        requested_.reset();
    }
}

void HeatMap::view_changed() {
    update();
    if (!isVisible() || !empty_note().isEmpty()) {
        return;
    }
    // Round the size, so that a small move of a splitter does not read the table again.
    const auto cells_in = [](int pixels) {
        return static_cast<std::size_t>(std::clamp(pixels / 64 * 32, 32, 512));
    };
    PictureRequest request{.plane = subject_.plane,
                           .most_rows = cells_in(panel(0).height()),
                           .most_columns = cells_in(panel(0).width())};
    std::tie(request.window.top, request.window.rows) = touched(row_zoom_.view(), subject_.plane.rows());
    std::tie(request.window.left, request.window.columns) =
        touched(column_zoom_.view(), subject_.plane.columns());
    request.wants_sample =
        request.window.rows * request.window.columns > kMostAtOnce && download_for(request).cost.remote == 0;
    if (request != requested_) {
        requested_ = request;
        fetch(request);
    }
}

Download HeatMap::download_for(const PictureRequest& request) const {
    // Whole rows are downloaded: the gaps between columns are too short to be worth separate requests.
    const ReadCost whole = read_cost(subject_.variable.get()) + read_cost(subject_.before.get());
    const std::uint64_t values = request.plane.is_transposed()
                                     ? request.window.columns * request.plane.rows()
                                     : request.window.rows * request.plane.columns();
    const double share = static_cast<double>(values) / static_cast<double>(subject_.variable->count());
    const auto share_of = [share](std::uint64_t bytes) {
        return static_cast<std::uint64_t>(std::ceil(share * static_cast<double>(bytes)));
    };
    return session().download_for_selection(
        "Heat map",
        {.local = request.wants_sample ? 0 : share_of(whole.local), .remote = share_of(whole.remote)});
}

void HeatMap::fetch(const PictureRequest& request) {
    fetching_.start(
        {qformat("Drawing %1", subject_.variable->display_name()), download_for(request)},
        session().backend_call(&Backend::pictures, subject_.variable, subject_.before, request),
        [this, request](std::vector<Picture> pictures) {
            pictures_ = std::move(pictures);
            colour();
            if (request.wants_sample) {
                PictureRequest exact = request;
                exact.wants_sample = false;
                fetch(exact);
            }
        },
        [this](const Error& error) {
            session().report(error);
            update();
        });
}

void HeatMap::colour() {
    shadings_.clear();
    images_.clear();
    const std::span<const Picture> all = pictures_;
    for (std::size_t index = 0; index < all.size(); ++index) {
        // Differences are far smaller than the values, so they get their own colour scale.
        shadings_.push_back(
            style_.fitted_to(index == 2 ? all.last(1) : all.first(std::min<std::size_t>(2, all.size()))));
        images_.emplace_back(all[index], shadings_.back());
    }
    update();
}

QString HeatMap::describe(const QPoint& at) const {
    const std::size_t index = panel_at(at.x());
    if (pictures_.empty() || !panel(index).contains(at)) {
        return {};
    }
    const Picture& picture = pictures_[index];
    const auto row = static_cast<std::uint64_t>(rows().value(at.y() + 0.5));
    const auto column = static_cast<std::uint64_t>(columns(index).value(at.x() + 0.5));
    if (!picture.window.contains(row, column)) {
        return {};
    }
    const auto [cell_row, cell_column] = picture.cell_holding(row, column);
    const Picture::Cell& cell = picture.at(cell_row, cell_column);
    const Window part = picture.window_of(cell_row, cell_column);
    QStringList lines = {place_text(subject_.plane, part, RowLabels::of(session(), subject_.variable.get()))};
    if (part.rows * part.columns > 1) {
        lines << qformat("mean %1, farthest from zero %2", rounded_text(cell.mean),
                         rounded_text(cell.extreme));
    } else if (!cell.has_not_finite && !cell.has_lost) {
        lines << rounded_text(cell.mean);
    }
    if (cell.has_not_finite || cell.has_lost) {
        lines << (cell.has_lost ? "cannot be read" : "NaN or Inf");
    }
    return lines.join('\n');
}

void HeatMap::draw(QPainter& painter) const {
    draw_axes(painter);
    draw_mark(painter);
    for (std::size_t index = 0; index < images_.size(); ++index) {
        painter.setClipRect(panel(index));
        images_[index].draw(painter, rows(), columns(index));
        painter.setClipping(false);
        images_[index].draw_margin(painter, rows(), panel(index).right() + px(9));
        if (index != 1) {
            draw_key(painter, index);
        }
    }
    if (pictures_.empty() && requested_) {
        draw_text(painter, panel(0), download_for(*requested_).note({}), {.tone = Tone::Muted},
                  Qt::AlignHCenter);
    }
    if (!pictures_.empty() && pictures_.front().is_sample) {
        const QString note = fetching_.is_running() ? "A sample, while the rest is read" : "A sample only";
        const QRect badge(panel(0).topLeft() + QPoint(px(6), px(6)),
                          QSize(text_width(note, kLabelStyle) + px(14), px(20)));
        painter.fillRect(badge, theme().surface);
        draw_text(painter, badge, note, {.type = Type::Small}, Qt::AlignHCenter);
    }
}

void HeatMap::draw_mark(QPainter& painter) const {
    const QPointF tip(panel(0).left() - 1,
                      marked_row_ ? rows().pixel(static_cast<double>(*marked_row_) + 0.5) : -1);
    if (tip.y() >= rows().pixels.low && tip.y() <= rows().pixels.high) {
        painter.save();
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(Qt::NoPen);
        painter.setBrush(theme().accent);
        painter.drawPolygon(QPolygonF({tip, tip - QPointF(px(7), px(5)), tip - QPointF(px(7), -px(5))}));
        painter.restore();
    }
}

void HeatMap::draw_axes(QPainter& painter) const {
    // Each index label is centred on its cell.
    const auto centred = [](Scale scale) {
        scale.values = {.low = scale.values.low - 0.5, .high = scale.values.high - 0.5};
        return scale;
    };
    for (const double tick : centred(rows()).ticks(px(40), 1)) {
        draw_figure(
            painter,
            {0, static_cast<int>(centred(rows()).pixel(tick)) - px(8), panel(0).left() - px(7), px(16)},
            tick_text(tick), kLabelStyle);
    }
    const std::array titles = {"A", "B", "B − A"};
    for (std::size_t index = 0; index < panel_count(); ++index) {
        const QRect room = panel(index);
        painter.fillRect(room.adjusted(-1, -1, 1, 1), theme().line);
        if (subject_.before) {
            draw_text(painter, {room.left(), px(2), room.width(), px(18)}, titles.at(index),
                      {.strong = true});
        }
        const Scale across = centred(columns(index));
        for (const double tick :
             across.ticks(px(30) + text_width(qstr(subject_.plane.columns()), kLabelStyle), 1)) {
            draw_text(painter,
                      {static_cast<int>(across.pixel(tick)) - px(45), room.top() - px(19), px(90), px(16)},
                      tick_text(tick), kLabelStyle, Qt::AlignHCenter);
        }
    }
}

void HeatMap::draw_key(QPainter& painter, std::size_t panel) const {
    const QRect room = this->panel(panel);
    const QRect bar(room.left(), room.bottom() + px(12), room.width(), px(8));
    draw_colour_bar(painter, bar, diverging, -1);
    const QRect labels(bar.left(), bar.bottom() + px(3), bar.width(), px(16));
    const Shading& shading = shadings_[panel];
    const QString limit = QString::number(shading.limit, 'g', 3);
    // Enough digits to tell the centre from the ends.
    const int digits =
        shading.centre == 0 ? 1 : 2 + static_cast<int>(std::log10(std::abs(shading.centre) / shading.limit));
    draw_text(painter, labels, "−" + limit, kLabelStyle);
    draw_text(painter, labels,
              tick_text(shading.centre, digits) + (style_.is_logarithmic ? ", log" : QString()), kLabelStyle,
              Qt::AlignHCenter);
    draw_text(painter, labels, "+" + limit, kLabelStyle, Qt::AlignRight);
}

QWidget* heat_map_controls(HeatMap* map) {
    auto* figure = new Segments({"Mean", "Extreme"});
    figure->setToolTip("What a cell shows of its values: their mean, or the one farthest from zero");
    QObject::connect(figure, &Segments::chosen, map, [map](int index) { map->set_by_extreme(index == 1); });
    return strip({figure, scale_buttons(map), kStretch, zoom_buttons(map)}, QMargins());
}

}  // namespace ckptscope::ui
