#include "ui/shards/shard_map.h"

#include <QKeyEvent>

#include <algorithm>
#include <cmath>

#include "ui/shards/shard_text.h"
#include "ui/style/names.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

constexpr TextStyle kNameStyle{.type = Type::Name, .strong = true};

Extent all_of(const Shard& shard) {
    return {.file = shard.file, .length = shard.bytes};
}

/// The room that the label and its note need in one line.
int label_width_of(const Shard& shard) {
    return text_width(shard_label(shard), kNameStyle) + text_width(shard_label_note(shard), kLabelStyle) +
           px(14);
}

}  // namespace

ShardMap::ShardMap(const ShardStates& states) : Plot(states.session(), "Shard map"), states_(&states) {
    connect(&session(), &Session::document_changed, this, &ShardMap::take_document);
    connect(&states, &ShardStates::troubles_changed, this, qOverload<>(&QWidget::update));
    connect(&states, &ShardStates::selection_changed, this, qOverload<>(&QWidget::update));
}

void ShardMap::take_document() {
    selected_ = {};
    if (empty_note().isEmpty()) {
        const ShardLayout& files = document().layout;
        const Shard& largest = *files.largest();
        constexpr double kFewestBytes = 16;
        zoom_.set_bounds({.high = std::max(1.0, static_cast<double>(largest.bytes))}, kFewestBytes);
        label_width_ = px(96);
        bool has_remark = false;
        for (const ShardGroup& group : files.groups) {
            const std::span<const Shard> shards = files.shards_in(group);
            const Shard& longest = *std::ranges::max_element(
                shards, {}, [](const Shard& shard) { return shard.short_name.size(); });
            label_width_ = std::max({label_width_, label_width_of(longest), label_width_of(shards.back())});
            has_remark = has_remark || !excess_text(document(), files.shards[group.largest]).isEmpty();
        }
        label_width_ = std::min(label_width_, px(220));
        has_remark = has_remark || std::ranges::any_of(files.shards, [](const Shard& shard) {
                         return shard.state() != Shard::State::Whole;
                     });
        remark_width_ = px(has_remark ? 116 : 0);
    }
    fit_rows();
}

void ShardMap::fit_rows() {
    const bool has_rows = empty_note().isEmpty();
    fit_scroll_bar(field(), has_rows ? pitch() * static_cast<int>(document().layout.shards.size()) : 0);
    if (has_rows) {
        // After a jump, the bar is in the middle, with its neighbours on both sides.
        const int top = pitch() * static_cast<int>(selected_.shard);
        const bool is_far = top < scrolled() - pitch() || top > scrolled() + field().height();
        const int margin = is_far ? std::max(0, field().height() - pitch()) / 2 : 0;
        scroll_to(top - margin, pitch() + (2 * margin));
    }
}

void ShardMap::select(const Position& position) {
    selected_ = position;
    fit_rows();
    if (position.placement) {
        const Extent& extent =
            document().layout.shards[position.shard].placements[*position.placement].extent;
        zoom_.reveal(std::clamp(zoom_.view().low, static_cast<double>(extent.offset),
                                static_cast<double>(extent.end())));
    }
    update();
}

QString ShardMap::empty_note() const {
    if (!session().document()) {
        return "No save is open, so there are no files to show.";
    }
    return document().layout.shards.empty() ? "This checkpoint has no data file." : QString();
}

std::vector<Plot::Zoomable> ShardMap::zoomables() {
    return {{.zoom = &zoom_, .scale = scale()}};
}

QRect ShardMap::field() const {
    const int labels = std::min(label_width_, width() / 3);
    return rect().adjusted(px(16) + labels, px(24), -px(20) - std::min(remark_width_, width() / 5), -px(6));
}

Scale ShardMap::scale() const {
    return {.values = zoom_.view(), .pixels = {.low = field().left() + 0.0, .high = field().right() + 1.0}};
}

int ShardMap::pitch() const {
    return std::clamp(field().height() / static_cast<int>(document().layout.shards.size()), px(24), px(68));
}

QRect ShardMap::bar_row(std::size_t shard) const {
    const int height = is_roomy() ? std::max(px(36), pitch() - px(22)) : pitch() - px(5);
    const int top = field().top() - scrolled() + (pitch() * static_cast<int>(shard));
    return {field().left(), top + ((pitch() - height) / 2), field().width(), height};
}

ShardBar ShardMap::bar(std::size_t shard) const {
    return {.document = &document(),
            .shard = &document().layout.shards[shard],
            .scale = scale(),
            .row = bar_row(shard),
            .is_roomy = is_roomy()};
}

QRectF ShardMap::rect_of(const Extent& extent) const {
    return bar(document().shard_of.at(extent.file.get())).rect_of(extent);
}

std::optional<ShardMap::Position> ShardMap::position_at(const QPoint& at) const {
    Position position{.shard = static_cast<std::size_t>((at.y() - field().top() + scrolled()) / pitch())};
    if (at.y() < field().top() || position.shard >= document().layout.shards.size()) {
        return std::nullopt;
    }
    position.placement = bar(position.shard).placement_at(at);
    return position;
}

QString ShardMap::describe(const QPoint& at) const {
    const std::optional<Position> position = position_at(at);
    if (!position) {
        return {};
    }
    const Shard& shard = document().layout.shards[position->shard];
    if (const Extent* padding = bar(position->shard).padding_at(at); padding != nullptr) {
        return describe_padding(shard, *padding);
    }
    return position->placement
               ? describe_placement(*states_, position->shard, shard.placements[*position->placement])
               : describe_shard(*states_, position->shard);
}

void ShardMap::click(const QPoint& at) {
    if (const std::optional<Position> position = position_at(at)) {
        Q_EMIT chosen(*position);
    }
}

void ShardMap::keyPressEvent(QKeyEvent* event) {
    if (!empty_note().isEmpty()) {
        event->ignore();
        return;
    }
    const std::vector<Shard>& shards = document().layout.shards;
    std::size_t shard = selected_.shard;
    std::size_t placement = selected_.placement.value_or(0);
    const auto page = static_cast<std::size_t>(std::max(1, field().height() / pitch()));
    switch (event->key()) {
        case Qt::Key_Home: shard = 0; break;
        case Qt::Key_End: shard = shards.size() - 1; break;
        case Qt::Key_PageUp: shard -= std::min(shard, page); break;
        case Qt::Key_PageDown: shard = std::min(shard + page, shards.size() - 1); break;
        case Qt::Key_Up: shard -= shard > 0 ? 1 : 0; break;
        case Qt::Key_Down: shard = std::min(shard + 1, shards.size() - 1); break;
        case Qt::Key_Left: placement -= placement > 0 ? 1 : 0; break;
        case Qt::Key_Right: placement += selected_.placement ? 1 : 0; break;
        default: Plot::keyPressEvent(event); return;
    }
    const std::size_t count = shards[shard].placements.size();
    Q_EMIT chosen({.shard = shard,
                   .placement = count == 0 ? std::nullopt : std::optional(std::min(placement, count - 1))});
}

void ShardMap::draw(QPainter& painter) const {
    draw_axis(painter);
    const auto first = static_cast<std::size_t>(scrolled() / pitch());
    const std::size_t end = std::min(document().layout.shards.size(),
                                     first + static_cast<std::size_t>(field().height() / pitch()) + 2);
    painter.setClipRect(0, field().top(), width(), field().height());
    draw_means(painter, first, end);
    for (std::size_t shard = first; shard < end; ++shard) {
        painter.setClipRect(0, field().top(), width(), field().height());
        draw_label(painter, shard);
        draw_remark(painter, shard);
        painter.setClipRect(field());
        bar(shard).draw(painter, states_->corrupt(shard));
        painter.setClipRect(field().adjusted(-2, 0, 2, 0));
        if (const auto selected = states_->selected().find(shard); selected != states_->selected().end()) {
            bar(shard).draw_selection(painter, selected->second);
        }
    }
}

void ShardMap::draw_means(QPainter& painter, std::size_t first, std::size_t end) const {
    const ShardLayout& files = document().layout;
    const auto top_of = [this](std::size_t shard) {
        return field().top() - scrolled() + (pitch() * static_cast<int>(shard));
    };
    for (std::size_t shard = first; shard < end;) {
        const ShardGroup& group = files.groups[files.shards[shard].group];
        if (shard == group.first && shard > 0) {
            painter.fillRect(px(16), top_of(shard) - 1, width() - px(32), 1, theme().edge);
        }
        if (const double x = scale().pixel(group.mean_bytes);
            group.imbalance && x >= field().left() && x <= field().right() + 1) {
            painter.setPen(QPen(theme().muted, 1, Qt::DashLine));
            painter.drawLine(static_cast<int>(x), top_of(shard), static_cast<int>(x),
                             top_of(std::min(end, group.end())));
        }
        shard = group.end();
    }
}

void ShardMap::draw_axis(QPainter& painter) const {
    const QRect room = field();
    const int bottom = std::min(room.bottom(), bar_row(document().layout.shards.size() - 1).bottom() + px(8));
    const auto label_at = [&](double x, const QString& text) {
        const int width = text_width(text, {.type = Type::Small, .strong = true});
        return QRect(std::min(static_cast<int>(x) - (width / 2), this->width() - width - px(4)), px(4), width,
                     px(18));
    };
    QRect taken;
    const ShardGroup& group = document().layout.groups[document().layout.shards[selected_.shard].group];
    if (const double mean = scale().pixel(group.mean_bytes);
        group.imbalance && mean >= room.left() && mean <= room.right() + 1) {
        const QString text = qformat("mean %1", byte_text(static_cast<std::uint64_t>(group.mean_bytes)));
        taken = label_at(mean, text);
        draw_text(painter, taken, text, {.type = Type::Small, .strong = true}, Qt::AlignHCenter);
    }
    constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    const double power = std::max(0.0, std::floor(std::log2(zoom_.view().length() / 4) / 10));
    const double unit = std::pow(1024, power);
    const Scale in_units{.values = {.low = zoom_.view().low / unit, .high = zoom_.view().high / unit},
                         .pixels = scale().pixels};
    for (const double tick : in_units.ticks(px(zoom_.shows_all() ? 64 : 96), power == 0 ? 1 : 0)) {
        const int x = static_cast<int>(std::lround(in_units.pixel(tick)));
        painter.fillRect(x, room.top(), 1, bottom - room.top(), theme().line);
        const QString text =
            tick == 0 ? "0" : tick_text(tick) + " " + kUnits.at(static_cast<std::size_t>(power));
        if (!label_at(x, text).adjusted(-px(6), 0, px(6), 0).intersects(taken)) {
            draw_text(painter, label_at(x, text), text, kLabelStyle, Qt::AlignHCenter);
        }
    }
}

void ShardMap::draw_label(QPainter& painter, std::size_t shard) const {
    const Shard& file = document().layout.shards[shard];
    const QRect row = bar_row(shard);
    const QRect room(px(16), row.center().y() - px(is_roomy() ? 17 : 8), row.left() - px(16 + 6), px(18));
    if (shard == selected_.shard) {
        painter.fillRect(QRect(0, row.top(), row.left(), row.height()), theme().selection);
        painter.fillRect(0, row.top(), hasFocus() ? 2 : 0, row.height(), theme().accent);
    }
    const TextStyle style{.type = is_roomy() ? Type::Name : Type::Figure,
                          .tone = states_->troubles().contains(shard) ? Tone::Warning : Tone::Plain,
                          .strong = is_roomy()};
    const std::vector<Shard>& shards = document().layout.shards;
    const int taken = draw_text(
        painter, room,
        fitted_name([&shards](int each) { return shard_label(shards[static_cast<std::size_t>(each)]); },
                    static_cast<int>(shard), static_cast<int>(shards.size()), style.font(), room.width() + 1),
        style);
    const QString note = shard_label_note(file);
    if (is_roomy()) {
        QStringList parts = {note,
                             file.bytes > 0 || file.is_present() ? presence_text(all_of(file)) : QString()};
        parts.removeAll(QString());
        draw_text(painter, room.translated(0, room.height()), parts.join(" · "), kLabelStyle);
    } else if (taken + px(8) + std::min(text_width(note, kLabelStyle), px(56)) <= room.width()) {
        draw_text(painter, room.adjusted(taken + px(8), 1, 0, 0), note, kLabelStyle);
    }
}

void ShardMap::draw_remark(QPainter& painter, std::size_t shard) const {
    const Shard& file = document().layout.shards[shard];
    QRect room = bar_row(shard);
    room.setRight(width() - px(12));
    room.setLeft(
        std::clamp(static_cast<int>(rect_of(all_of(file)).right()), field().left(), field().right()) +
        px(10));
    QString remark = excess_text(document(), file);
    const ShardStates::Trouble trouble = states_->trouble(shard);
    QString reason = states_->reason(shard);
    if (trouble == ShardStates::Trouble::Truncated) {
        remark = qformat("%1 missing", byte_text(file.missing_bytes()));
    } else if (trouble == ShardStates::Trouble::Damaged && !states_->corrupt(shard).empty()) {
        remark = qstr(count_of(states_->corrupt(shard).size(), "damaged piece"));
        reason.clear();
    } else if (trouble != ShardStates::Trouble::None) {
        remark = trouble_text(trouble);
    }
    const bool is_damaged = trouble != ShardStates::Trouble::None;
    const TextStyle style{.tone = is_damaged ? Tone::Warning : Tone::Plain, .strong = true};
    if (remark.isEmpty() || text_width(remark, style) > room.width()) {
        return;
    }
    // Cover the grid lines behind the text.
    painter.fillRect(
        QRect(room.left(), room.center().y() - px(9), text_width(remark + reason, style) + px(18), px(20)),
        theme().surface);
    if (is_damaged && text_width(remark, style) + px(18) <= room.width()) {
        draw_icon(painter, QPointF(room.left() + px(6), room.center().y() + 1), Icon::Warning, Tone::Warning);
        room.setLeft(room.left() + px(18));
    }
    room.setLeft(room.left() + draw_text(painter, room, remark, style) + px(8));
    if (room.width() >= std::min(text_width(reason, {}), px(220))) {
        draw_text(painter, room, reason, {.tone = Tone::Muted});
    }
}

}  // namespace ckptscope::ui
