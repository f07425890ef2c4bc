#include "ui/shards/shard_text.h"

#include <algorithm>

#include "core/model/checkpoint/lost_regions.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

QString share_text(double part, double whole) {
    return qstr(percent_text(whole == 0 ? 0 : part / whole));
}

QString parts_text(const std::vector<Loss>& losses, const Shape& shape) {
    std::vector<std::string> parts;
    parts.reserve(losses.size());
    for (const Loss& loss : losses) {
        parts.push_back(((loss.is_exact ? "" : "some of ") + part_text(loss.box, shape)).toStdString());
    }
    return qstr(listed(parts));
}

FactList::Lines loss_facts(const Session& session, std::size_t index, const std::vector<Loss>& losses) {
    const Document& document = *session.document();
    const Variable& variable = document.variable(index);
    double lost = 0;
    for (const Loss& loss : losses) {
        lost += static_cast<double>(loss.box.count());
    }
    const QString share = share_text(lost, static_cast<double>(variable.count()));
    FactList::Lines lines = {
        {"What is lost"},
        {"Rows", parts_text(losses, variable.shape), Tone::Warning},
        {"Share of the variable",
         std::ranges::all_of(losses, &Loss::is_exact) ? share : qformat("up to %1", share)}};
    if (const std::optional<std::size_t> group = document.traits[index].group) {
        for (const Group::Member& slot : document.checkpoint.groups[*group].members) {
            const std::vector<Loss> slot_losses =
                losses_of(document.checkpoint, slot.variable, session.health().corrupt_pieces);
            if (!slot_losses.empty()) {
                lines.push_back({qformat("%1 rows", slot.label),
                                 parts_text(slot_losses, document.variable(slot.variable).shape)});
            }
        }
    }
    if (const Save* sound = session.nearest_sound_save()) {
        lines.push_back({"Nearest whole save", qstr(sound->label)});
    }
    return lines;
}

FactList::Lines spread_facts(const Document& document, std::size_t index) {
    std::set<const File*> files;
    std::uint64_t bytes = 0;
    for (const Piece& piece : document.variable(index).pieces) {
        for (const Extent& extent : piece.source->extents()) {
            files.insert(extent.file.get());
            bytes += extent.length;
        }
    }
    return {{"How it is stored"},
            {"Files", qformat("%1 of %2", files.size(), document.layout.shards.size())},
            {"On disk", qstr(byte_text(bytes))},
            {"Share of the save",
             share_text(static_cast<double>(bytes), static_cast<double>(document.layout.bytes()))}};
}

}  // namespace

QString part_text(const Box& box, const Shape& shape) {
    if (box.shape == shape) {
        return "all";
    }
    if (box.count() == 0 || !std::equal(shape.begin() + 1, shape.end(), box.shape.begin() + 1)) {
        return qstr(box.text());
    }
    return QString::number(box.start[0]) + (box.shape[0] == 1 ? "" : " – " + QString::number(box.end(0) - 1));
}

QString presence_text(const Extent& extent) {
    const Quantity all = byte_quantity(extent.length);
    if (extent.is_present()) {
        return qstr(all.text());
    }
    const Quantity present = byte_quantity(extent.present());
    return qformat("%1 of %2",
                   present.unit == all.unit || extent.present() == 0 ? present.figure : present.text(),
                   all.text());
}

Cell state_cell(const Session& session, PieceId id, const Extent& extent) {
    QString trouble;
    if (!extent.is_present()) {
        trouble = extent.present() == 0
                      ? "Missing"
                      : qformat("Last %1 missing", byte_text(extent.length - extent.present()));
    } else if (session.health().corrupt_pieces.contains(id)) {
        trouble = "Damaged";
    } else if (session.health().is_verified && session.document()->checkpoint.format.has_checksums) {
        return {.text = "Verified", .tone = Tone::Muted, .icon = Icon::Check};
    } else {
        return {.text = "Present", .tone = Tone::Muted};
    }
    return {.text = trouble, .tone = Tone::Warning, .strong = true, .icon = Icon::Warning};
}

QString describe_piece(const Session& session, PieceId id, const Extent& extent) {
    const Variable& variable = session.document()->variable(id.variable);
    const Box& box = variable.pieces[id.piece].box;
    return qformat("%1%2\n%3 at offset %4 of %5\n%6", variable.display_name(),
                   box.shape == variable.shape ? "" : " " + qstr(box.text()), byte_text(extent.length),
                   extent.offset, extent.file->name(), state_cell(session, id, extent).text);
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

FactList::Lines storage_facts(const Session& session) {
    const std::optional<std::size_t> index = session.selected();
    if (!index) {
        return {};
    }
    const std::vector<Loss> losses =
        losses_of(session.document()->checkpoint, *index, session.health().corrupt_pieces);
    return losses.empty() ? spread_facts(*session.document(), *index) : loss_facts(session, *index, losses);
}

}  // namespace ckptscope::ui
