#include "ui/shards/storage_facts.h"

#include "core/model/checkpoint/lost_regions.h"
#include "core/model/run/loss_curve.h"
#include "ui/shards/shard_text.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

using Lines = std::vector<FactList::Line>;

QString share_text(double part, double whole) {
    return shown(percent_text(whole == 0 ? 0 : part / whole));
}

QString parts_text(const std::vector<Loss>& losses, const Shape& shape) {
    std::vector<std::string> parts;
    parts.reserve(losses.size());
    for (const Loss& loss : losses) {
        parts.push_back(((loss.is_exact ? "" : "some of ") + part_text(loss.box, shape)).toStdString());
    }
    return shown(listed(parts));
}

Lines loss_facts(const Session& session, std::size_t index, const std::vector<Loss>& losses) {
    const Document& document = *session.document();
    const Variable& variable = document.variable(index);
    double lost = 0;
    for (const Loss& loss : losses) {
        lost += static_cast<double>(loss.box.count());
    }
    const QString share = share_text(lost, static_cast<double>(variable.count()));
    Lines lines = {
        {.name = "What is lost"},
        {.name = "Rows", .value = parts_text(losses, variable.shape), .tone = Tone::Warning},
        {.name = "Share of the variable",
         .value = std::ranges::all_of(losses, &Loss::is_exact) ? share : QString("up to %1").arg(share)}};
    if (const std::optional<std::size_t> group = document.traits[index].group) {
        for (const Group::Member& slot : document.checkpoint.groups[*group].members) {
            const std::vector<Loss> slot_losses =
                losses_of(document.checkpoint, slot.variable, session.health().corrupt_pieces);
            if (!slot_losses.empty()) {
                lines.push_back({.name = QString("%1 rows").arg(shown(slot.label)),
                                 .value = parts_text(slot_losses, document.variable(slot.variable).shape)});
            }
        }
    }
    if (const Save* sound =
            session.save() != nullptr ? nearest_sound(*session.run(), *session.save()) : nullptr) {
        lines.push_back({.name = "Nearest whole save", .value = shown(sound->label)});
    }
    return lines;
}

Lines spread_facts(const Document& document, std::size_t index) {
    std::set<const File*> files;
    std::uint64_t bytes = 0;
    for (const Piece& piece : document.variable(index).pieces) {
        for (const Extent& extent : piece.source->extents()) {
            files.insert(extent.file.get());
            bytes += extent.length;
        }
    }
    return {{.name = "How it is stored"},
            {.name = "Files",
             .value = QString("%1 of %2").arg(shown(files.size()), shown(document.layout.shards.size()))},
            {.name = "On disk", .value = shown(byte_text(bytes))},
            {.name = "Share of the save",
             .value = share_text(static_cast<double>(bytes), static_cast<double>(document.layout.bytes()))}};
}

}  // namespace

std::vector<FactList::Line> storage_facts(const Session& session) {
    const std::optional<std::size_t> index = session.selected();
    if (!index) {
        return {};
    }
    const std::vector<Loss> losses =
        losses_of(session.document()->checkpoint, *index, session.health().corrupt_pieces);
    return losses.empty() ? spread_facts(*session.document(), *index) : loss_facts(session, *index, losses);
}

}  // namespace ckptscope::ui
