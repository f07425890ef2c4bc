#include "ui/shards/shard_overview.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <ranges>

#include "ui/shards/shard_text.h"
#include "ui/style/text.h"

namespace ckptscope::ui {

namespace {

constexpr int kStripHeight = 16;
constexpr int kStripCaptionHeight = 15;
/// A file's column is at most this wide.
constexpr int kWidestFileColumn = 48;

/// The stages or the tensor ranks, if there are several, and otherwise some of the ranks' numbers.
std::vector<std::pair<std::size_t, QString>> strip_captions(std::span<const Shard> shards,
                                                            std::size_t first) {
    const RankPosition& front = shards.front().rank;
    const bool has_stages = front.pipeline != shards.back().rank.pipeline;
    const bool has_tensor_ranks = front.data && front.tensor != shards.back().rank.tensor;
    const auto outer = has_stages ? &RankPosition::pipeline : &RankPosition::tensor;
    const std::size_t step = std::bit_ceil((shards.size() + 7) / 8);
    std::vector<std::pair<std::size_t, QString>> captions;
    for (std::size_t index = 0; index < shards.size(); ++index) {
        const Shard& shard = shards[index];
        if (has_stages || has_tensor_ranks) {
            if (const std::optional<std::uint64_t> number = shard.rank.*outer;
                number && (index == 0 || shards[index - 1].rank.*outer != number)) {
                captions.emplace_back(first + index,
                                      QString(has_stages ? "stage %1" : "tensor %1").arg(*number));
            }
        } else if (const std::optional<std::uint64_t> number = shard.rank_number();
                   number && index % step == 0) {
            captions.emplace_back(first + index, index == 0 ? shard_label(shard) : QString::number(*number));
        }
    }
    return captions;
}

}  // namespace

ShardOverview::ShardOverview(const ShardStates& states)
    : Plot(states.session(), "Overview of the files"), states_(&states) {
    setFocusPolicy(Qt::NoFocus);  // The keys belong to the map below it.
    set_export_parts({.subject = [this] { return open_save_title(session()); }});
    connect(&session(), &Session::document_changed, this, &ShardOverview::take_document);
    connect(&states, &ShardStates::troubles_changed, this, qOverload<>(&QWidget::update));
    connect(&states, &ShardStates::selection_changed, this, qOverload<>(&QWidget::update));
}

void ShardOverview::take_document() {
    strips_.clear();
    current_ = 0;
    if (!session().document()) {
        return;
    }
    for (const ShardGroup& group : files().groups) {
        if (group.kind == strips_.size()) {
            strips_.push_back(
                {.title = qstr(files().shards[group.first].rank.contents), .first = group.first});
        }
        strips_.back().end = group.end();
        strips_.back().most_bytes = std::max(strips_.back().most_bytes, files().shards[group.largest].bytes);
    }
    int top = px(4);
    for (Strip& strip : strips_) {
        if (strip.title.isEmpty()) {
            strip.title = strip.first == 0 ? qstr(session().document()->checkpoint.format.shard_noun) + "s"
                                           : "other files";
        }
        strip.captions = strip_captions(
            std::span(files().shards).subspan(strip.first, strip.end - strip.first), strip.first);
        strip.top = top;
        top += px(kStripHeight + 6) + (strip.captions.empty() ? 0 : px(kStripCaptionHeight - 2));
    }
    setFixedHeight(top);
    update();
}

void ShardOverview::set_current(std::size_t shard) {
    current_ = shard;
    update();
}

QRect ShardOverview::field(const Strip& strip) const {
    const int left = px(16) + std::min(px(150), width() / 3);
    const double widest = static_cast<double>(strip.end - strip.first) * px(kWidestFileColumn);
    return {left, strip.top, static_cast<int>(std::clamp(width() - left - px(16) + 0.0, 1.0, widest)),
            px(kStripHeight)};
}

Scale ShardOverview::scale(const Strip& strip) const {
    const QRect room = field(strip);
    return {.values = {.low = static_cast<double>(strip.first), .high = static_cast<double>(strip.end)},
            .pixels = {.low = room.left() + 0.0, .high = room.right() + 1.0}};
}

QRectF ShardOverview::rect_of(std::size_t shard) const {
    const Strip& strip = strips_.at(files().groups[files().shards.at(shard).group].kind);
    const Scale along = scale(strip);
    const double left = std::round(along.pixel(static_cast<double>(shard)));
    const double width = std::round(along.pixel(static_cast<double>(shard) + 1)) - left;
    // One file among a thousand must still be seen.
    return {width < 3 ? left - 1 : left, strip.top + 0.0, std::max(width - 1, 3.0), px(kStripHeight) + 0.0};
}

std::optional<std::size_t> ShardOverview::shard_at(const QPoint& at) const {
    const auto strip = std::ranges::find_if(strips_, [&](const Strip& each) {
        return field(each)
            .adjusted(-px(4), -px(3), px(4), px(each.captions.empty() ? 3 : kStripCaptionHeight))
            .contains(at);
    });
    if (strip == strips_.end()) {
        return std::nullopt;
    }
    const Scale along = scale(*strip);
    const auto shard_near = [&](double x) {
        return static_cast<std::size_t>(std::clamp(along.value(x), along.values.low, along.values.high - 1));
    };
    const std::size_t below = shard_near(at.x() + 0.5);
    if (along.pixels.length() / along.values.length() >= px(5)) {
        return below;
    }
    // Thin columns cannot be aimed at, so a nearby file in trouble wins.
    const auto near = std::ranges::subrange(states_->troubles().lower_bound(shard_near(at.x() - px(4))),
                                            states_->troubles().upper_bound(shard_near(at.x() + px(5))));
    const auto nearest = std::ranges::min_element(near, {}, [below](const auto& each) {
        return std::max(each.first, below) - std::min(each.first, below);
    });
    return near.empty() ? below : nearest->first;
}

QString ShardOverview::describe(const QPoint& at) const {
    const std::optional<std::size_t> shard = shard_at(at);
    if (!shard) {
        return {};
    }
    return describe_shard(*states_, *shard) +
           (states_->selected().contains(*shard) ? "\nIt holds some of the selected variable." : "");
}

void ShardOverview::click(const QPoint& at) {
    if (const std::optional<std::size_t> shard = shard_at(at)) {
        Q_EMIT chosen(*shard);
    }
}

void ShardOverview::draw(QPainter& painter) const {
    for (const Strip& strip : strips_) {
        const QRect room(px(16), strip.top, field(strip).left() - px(16 + 10), px(kStripHeight));
        const QString count = qstr(strip.end - strip.first);
        draw_figure(painter, room, count, kLabelStyle);
        draw_text(painter, room.adjusted(0, 0, -text_width(count, kLabelStyle) - px(6), 0), strip.title, {});
        draw_columns(painter, strip);
        draw_marks(painter, strip);
    }
    painter.setPen(QPen(theme().text, 1));
    painter.drawRect(rect_of(current_).toRect().adjusted(-1, -2, 0, 1));
}

void ShardOverview::draw_columns(QPainter& painter, const Strip& strip) const {
    const QRect room = field(strip);
    const Scale along = scale(strip);
    const auto x = [&along](std::size_t shard) {
        return static_cast<int>(std::lround(along.pixel(static_cast<double>(shard))));
    };
    const QColor holding = holder_colour();
    const int gap = along.pixels.length() / along.values.length() >= 4 ? 1 : 0;
    for (std::size_t first = strip.first, end = first; first < strip.end; first = end) {
        // The files that share a pixel are drawn as the largest of them.
        std::uint64_t bytes = 0;
        for (; end < strip.end && (end == first || x(end) == x(first)); ++end) {
            bytes = std::max(bytes, files().shards[end].bytes);
        }
        const auto holder = states_->selected().lower_bound(first);
        const int height =
            std::max(2, static_cast<int>(std::lround(room.height() * static_cast<double>(bytes) /
                                                     static_cast<double>(strip.most_bytes))));
        painter.fillRect(x(first), room.bottom() + 1 - height, std::max(1, x(end) - x(first) - gap), height,
                         holder != states_->selected().end() && holder->first < end ? holding : theme().edge);
    }
    for (const auto& [shard, text] : strip.captions) {
        painter.fillRect(x(shard) - 1 - gap, room.top(), 1 + gap, room.height(), theme().surface);
    }
}

void ShardOverview::draw_marks(QPainter& painter, const Strip& strip) const {
    const int below = strip.top + px(kStripHeight) + 1;
    std::vector<QRect> taken;
    const auto take = [&](int left, int width) {
        const QRect place(std::min(left, this->width() - width - px(2)), below, width,
                          px(kStripCaptionHeight));
        const bool is_free = std::ranges::none_of(
            taken, [&](const QRect& other) { return other.adjusted(-px(6), 0, px(6), 0).intersects(place); });
        return is_free ? taken.emplace_back(place) : QRect();
    };
    constexpr TextStyle kTroubleStyle{.type = Type::Small, .tone = Tone::Warning, .strong = true};
    double reached = -1;
    for (const auto& [shard, trouble] : std::ranges::subrange(states_->troubles().lower_bound(strip.first),
                                                              states_->troubles().lower_bound(strip.end))) {
        const QRectF mark = rect_of(shard);
        if (std::exchange(reached, mark.left()) == mark.left()) {
            continue;
        }
        painter.fillRect(mark.adjusted(-1, -2, 1, 1), theme().surface);
        painter.fillRect(mark.adjusted(mark.width() > 3 ? 0 : -1, -2, 0, 1), theme().warning);
        const std::optional<std::uint64_t> number = files().shards[shard].rank_number();
        const QString text = number ? QString::number(*number) : QString();
        const QRect place = strip.captions.empty() ? QRect()
                                                   : take(static_cast<int>(mark.center().x()) - px(7),
                                                          px(17) + text_width(text, kTroubleStyle));
        if (place.isValid()) {
            draw_icon(painter, QPointF(place.left() + px(7), place.center().y() + 1), Icon::Warning,
                      Tone::Warning);
            draw_text(painter, place.adjusted(px(15), 0, 0, 0), text, kTroubleStyle);
        }
    }
    for (const auto& [shard, text] : strip.captions) {
        const int left = static_cast<int>(scale(strip).pixel(static_cast<double>(shard)));
        if (const QRect place = take(left, text_width(text, kLabelStyle) + 2); place.isValid()) {
            draw_text(painter, place, text, kLabelStyle);
        }
    }
}

}  // namespace ckptscope::ui
