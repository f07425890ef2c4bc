#include "ui/shards/storage_key.h"

#include <algorithm>
#include <cmath>

#include "ui/style/painting.h"
#include "ui/style/text.h"

namespace ckptscope::ui {

QColor draw_placement(QPainter& painter, const QRectF& rect, const QColor& colour, Placement::Kind kind) {
    if (kind == Placement::Kind::Values) {
        painter.fillRect(rect, colour);
        return colour;
    }
    const QColor wash = theme().over_surface(colour, 0.16F);
    if (kind == Placement::Kind::Replica) {
        const double side = rect.width() >= 6 ? 1 : 0;
        painter.fillRect(rect, colour);
        painter.fillRect(rect.adjusted(side, 2, -side, -2), wash);
    } else {
        const double foot = std::clamp(std::round(rect.height() / 5), 4.0, 7.0);
        painter.fillRect(rect, wash);
        painter.fillRect(rect.adjusted(0, rect.height() - foot, 0, 0), colour);
    }
    return wash;
}

QBrush padding_brush() {
    // Qt's own patterns are so fine that they look like plain grey.
    constexpr int kSquare = 3;
    QImage checks(2 * kSquare, 2 * kSquare, QImage::Format_RGB32);
    for (int y = 0; y < checks.height(); ++y) {
        for (int x = 0; x < checks.width(); ++x) {
            checks.setPixelColor(x, y, (x < kSquare) == (y < kSquare) ? theme().faint : theme().surface);
        }
    }
    return checks;
}

StorageKey::StorageKey(Session& session) {
    setAccessibleName("Kinds of stored bytes");
    setFixedHeight(px(18));
    hide();
    connect(&session, &Session::document_changed, this,
            [this, &session] { take_document(session.document()); });
}

void StorageKey::take_document(const DocumentPtr& document) {
    entries_ = {{.title = "values", .kind = Placement::Kind::Values}};
    const auto add = [&](const char* noun, std::uint64_t Shard::* bytes,
                         std::optional<Placement::Kind> kind) {
        std::uint64_t total = 0;
        for (const Shard& shard : document->layout.shards) {
            total += shard.*bytes;
        }
        if (total > 0) {
            entries_.push_back({.title = qformat("%1, %2", noun, byte_text(total)), .kind = kind});
        }
    };
    if (document) {
        add("replicas", &Shard::replica_bytes, Placement::Kind::Replica);
        add("working copies", &Shard::working_copy_bytes, Placement::Kind::WorkingCopy);
        add("padding", &Shard::padding_bytes, std::nullopt);
    }
    QStringList titles;
    std::ranges::transform(entries_, std::back_inserter(titles), &Entry::title);
    setAccessibleDescription(titles.join("; "));
    setVisible(entries_.size() > 1);
    update();
}

void StorageKey::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    for (int left = 0; const Entry& entry : entries_) {
        const QRect swatch(left, (height() - px(11)) / 2, px(11), px(11));
        if (entry.kind) {
            draw_placement(painter, swatch, theme().scope(kScopeColours), *entry.kind);
        } else {
            painter.fillRect(swatch, padding_brush());
        }
        left += px(15);
        left += draw_text(painter, {left, 0, width() - left, height()}, entry.title, {.tone = Tone::Muted}) +
                px(14);
    }
}

}  // namespace ckptscope::ui
