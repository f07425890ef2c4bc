#include "ui/shards/shard_text.h"

#include <algorithm>

#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {}  // namespace

QString part_text(const Box& box, const Shape& shape) {
    if (box.shape == shape) {
        return "all";
    }
    if (box.count() == 0 || !std::equal(shape.begin() + 1, shape.end(), box.shape.begin() + 1)) {
        return shown(box.text());
    }
    return box.shape[0] == 1 ? shown(box.start[0]) : shown(box.start[0]) + " – " + shown(box.end(0) - 1);
}

QString presence_text(const Extent& extent) {
    const Quantity all = byte_quantity(extent.length);
    if (extent.is_present()) {
        return shown(all.text());
    }
    const Quantity present = byte_quantity(extent.present());
    return QString("%1 of %2")
        .arg(shown(present.unit == all.unit || extent.present() == 0 ? present.figure : present.text()),
             shown(all.text()));
}

Cell state_cell(const Session& session, PieceId id, const Extent& extent) {
    QString trouble;
    if (!extent.is_present()) {
        trouble = extent.present() == 0
                      ? "Missing"
                      : QString("Last %1 missing").arg(shown(byte_text(extent.length - extent.present())));
    } else if (session.health().corrupt_pieces.contains(id)) {
        trouble = "Damaged";
    } else if (session.health().is_verified && session.document()->checkpoint.format.has_checksums) {
        return {.text = "Verified", .tone = Tone::Muted, .mark = Mark::Check};
    } else {
        return {.text = "Present", .tone = Tone::Muted};
    }
    return {.text = trouble, .tone = Tone::Warning, .strong = true, .mark = Mark::Warning};
}

QString describe_piece(const Session& session, PieceId id, const Extent& extent) {
    const Variable& variable = session.document()->variable(id.variable);
    const Box& box = variable.pieces[id.piece].box;
    return QString("%1%2\n%3 at offset %4 of %5\n%6")
        .arg(shown(variable.display_name()), box.shape == variable.shape ? "" : " " + shown(box.text()),
             shown(byte_text(extent.length)), shown(extent.offset), shown(extent.file->name()),
             state_cell(session, id, extent).text);
}

bool is_meant_to_balance(const Document& document) {
    const std::vector<Shard>& shards = document.layout.shards;
    // An optimizer's file is no shard of the weights.
    return shards.size() > 1 && document.checkpoint.parts.empty() &&
           std::ranges::any_of(shards, [](const Shard& shard) { return shard.placements.size() > 1; });
}

QString excess_text(const Document& document, const Shard& shard) {
    constexpr double kWorthSaying = 1.25;
    if (&shard != document.layout.largest() || !is_meant_to_balance(document)) {
        return {};
    }
    const double imbalance = document.layout.imbalance().value_or(1);
    return imbalance < kWorthSaying ? QString() : QString("%1 × the mean").arg(imbalance, 0, 'f', 2);
}

}  // namespace ckptscope::ui
