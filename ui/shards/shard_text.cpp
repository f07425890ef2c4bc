#include "ui/shards/shard_text.h"

#include <algorithm>

#include "core/model/checkpoint/lost_regions.h"
#include "core/model/checkpoint/shard_names.h"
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

QString files_text(const Document& document, const std::set<const File*>& files) {
    std::set<std::size_t> shards;
    for (const File* file : files) {
        if (const auto shard = document.shard_of.find(file); shard != document.shard_of.end()) {
            shards.insert(shard->second);
        }
    }
    return qstr(shards_text(document.layout, std::vector(shards.begin(), shards.end())));
}

/// The files that should hold what is lost.
std::set<const File*> files_of(const Document& document, const std::vector<Loss>& losses) {
    std::set<const File*> files;
    for (const Loss& loss : losses) {
        for (const ElementRun& run : loss.runs) {
            files.insert(run.extent.file.get());
        }
        for (const Extent& extent : loss.runs.empty() ? document.checkpoint.piece(loss.id).source->extents()
                                                      : std::vector<Extent>()) {
            if (!extent.is_present()) {
                files.insert(extent.file.get());
            }
        }
    }
    return files;
}

QString role_text(const RankPosition& rank) {
    QStringList numbers;
    for (const auto& [noun, number] :
         {std::pair("stage", rank.pipeline), {"tensor", rank.tensor}, {"data", rank.data}}) {
        if (number) {
            numbers << QString("%1 %2").arg(noun).arg(*number);
        }
    }
    return numbers.size() == 1 && !rank.pipeline ? qstr(rank.text()) : numbers.join(" · ");
}

QString joined(QStringList parts, const QString& separator) {
    parts.removeAll(QString());
    return parts.join(separator);
}

/// "Optimizer states of data rank 3, pipeline stage 1"
QString holder_text(const Shard& shard) {
    return capitalised(joined({qstr(shard.rank.contents), qstr(shard.rank.text())}, " of "));
}

FactList::Lines loss_facts(const Session& session, std::size_t index, const std::vector<Loss>& losses) {
    const Document& document = *session.document();
    const Variable& variable = document.variable(index);
    double lost = 0;
    for (const Loss& loss : losses) {
        lost += static_cast<double>(loss.element_count());
    }
    const QString share = share_text(lost, static_cast<double>(variable.count()));
    FactList::Lines lines = {
        {"What is lost"},
        {"Rows", parts_text(losses, variable.shape), Tone::Warning},
        {"Share of the variable",
         std::ranges::all_of(losses, &Loss::is_exact) ? share : qformat("up to %1", share)}};
    if (const std::set<const File*> files = files_of(document, losses);
        !files.empty() && !document.checkpoint.ranks.empty()) {
        lines.insert(lines.begin() + 2, {"Held by", files_text(document, files)});
    }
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
    const Variable& variable = document.variable(index);
    std::set<const File*> files;
    std::set<const File*> replica_files;
    std::uint64_t bytes = 0;
    for (const Piece& piece : variable.pieces) {
        for (const Source* copy : piece.copies()) {
            const bool is_replica = copy != piece.source.get();
            for (const Extent& extent : copy->extents()) {
                (is_replica ? replica_files : files).insert(extent.file.get());
                bytes += is_replica ? 0 : extent.length;
            }
        }
    }
    FactList::Lines lines = {{"How it is stored"},
                             {"Files", qformat("%1 of %2", files.size(), document.layout.shards.size())},
                             {"On disk", qstr(byte_text(bytes))},
                             {"Share of the save", share_text(static_cast<double>(bytes),
                                                              static_cast<double>(document.layout.bytes()))}};
    if (!replica_files.empty()) {
        lines.push_back({"Replicas", files_text(document, replica_files)});
    }
    std::map<DType, std::set<const File*>> copy_files;
    for (const Variable& copy : variable.working_copies) {
        for (const Extent& extent : copy.pieces.at(0).source->extents()) {
            copy_files[copy.dtype].insert(extent.file.get());
        }
    }
    for (const auto& [dtype, holders] : copy_files) {
        lines.push_back(
            {"Working copy", qformat("%1, in %2", name_of(dtype), files_text(document, holders))});
    }
    return lines;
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

QString part_text(const Document& document, const Placement& placement) {
    const Shape& shape = document.variable(placement.id.variable).shape;
    const Box box = placement.box(document.checkpoint);
    if (placement.coverage == Placement::Coverage::All) {
        return part_text(box, shape);
    }
    const QString within = box.shape == shape ? QString() : " of " + qstr(box.text());
    const std::uint64_t count = placement.run_length();
    if (placement.coverage == Placement::Coverage::Some || count == 0 || box.rank() == 0) {
        return (count == 0 ? "none" : "some") + within;
    }
    if (const Box rows = rows_around(box, placement.first_element, count); rows.count() == count) {
        return part_text(rows, shape);
    }
    return (count == 1 ? QString("element %1").arg(placement.first_element)
                       : QString("elements %1 – %2")
                             .arg(placement.first_element)
                             .arg(placement.first_element + count - 1)) +
           within;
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

QString kind_text(Placement::Kind kind) {
    switch (kind) {
        case Placement::Kind::Replica: return "replica";
        case Placement::Kind::WorkingCopy: return "working copy";
        case Placement::Kind::Values: break;
    }
    return {};
}

Cell state_cell(const ShardStates& states, std::size_t shard, const Placement& placement) {
    const Session& session = states.session();
    const Extent& extent = placement.extent;
    const bool is_damaged_somewhere =
        states.trouble(shard) == ShardStates::Trouble::Damaged && states.corrupt(shard).empty();
    QString trouble;
    if (!extent.is_present()) {
        trouble = extent.present() == 0
                      ? "Missing"
                      : qformat("Last %1 missing", byte_text(extent.length - extent.present()));
    } else if (states.is_corrupt(shard, placement)) {
        trouble = "Damaged";
    } else if (session.health().is_verified && session.document()->checkpoint.format.has_checksums &&
               !is_damaged_somewhere) {
        return {.text = "Verified", .tone = Tone::Muted, .icon = Icon::Check};
    } else {
        return {.text = "Present", .tone = Tone::Muted};
    }
    return {.text = trouble, .tone = Tone::Warning, .strong = true, .icon = Icon::Warning};
}

QString trouble_text(ShardStates::Trouble trouble) {
    switch (trouble) {
        case ShardStates::Trouble::Missing: return "Missing";
        case ShardStates::Trouble::Unreadable: return "Unreadable";
        case ShardStates::Trouble::Truncated: return "Truncated";
        case ShardStates::Trouble::Damaged: return "Damaged";
        case ShardStates::Trouble::None: break;
    }
    return {};
}

QString shard_label(const Shard& shard) {
    return shard.is_named_by_rank ? role_text(shard.rank) : qstr(shard.short_name);
}

QString shard_label_note(const Shard& shard) {
    return joined({qstr(shard.rank.contents), shard.is_named_by_rank ? QString() : role_text(shard.rank)},
                  " · ");
}

QString describe_shard(const ShardStates& states, std::size_t shard) {
    const Shard& file = states.session().document()->layout.shards[shard];
    const auto share = [](const char* noun, std::uint64_t bytes) {
        return bytes == 0 ? QString() : qformat("%1 of %2", byte_text(bytes), noun);
    };
    return joined(
        {qstr(file.name), holder_text(file),
         joined(
             {file.bytes > 0 || file.is_present() ? presence_text({.file = file.file, .length = file.bytes})
                                                  : QString(),
              qstr(count_of(file.placements.size(), "piece")), share("replicas", file.replica_bytes),
              share("working copies", file.working_copy_bytes), share("padding", file.padding_bytes)},
             ", "),
         joined({trouble_text(states.trouble(shard)), states.reason(shard)}, ": ")},
        "\n");
}

QString describe_placement(const ShardStates& states, std::size_t shard, const Placement& placement) {
    const Document& document = *states.session().document();
    const Variable& variable = document.variable(placement.id.variable);
    const Box box = placement.box(document.checkpoint);
    QString part = box.shape == variable.shape ? QString() : qstr(box.text());
    if (placement.coverage == Placement::Coverage::Run && placement.run_length() > 0) {
        const auto index_text = [&box](std::uint64_t position) {
            QStringList numbers;
            for (std::size_t axis = 0; const std::uint64_t index : unflatten(position, box.shape)) {
                numbers << QString::number(box.start[axis++] + index);
            }
            return numbers.join(", ");
        };
        part = qformat("from [%1] to [%2]", index_text(placement.first_element),
                       index_text(placement.first_element + placement.run_length() - 1));
    }
    QString meaning;
    if (placement.kind == Placement::Kind::Replica) {
        meaning = "A replica: another rank stores these values too.";
    } else if (placement.kind == Placement::Kind::WorkingCopy) {
        meaning = "A working copy: the same weight again, as the forward pass uses it.";
    } else if (variable.is_master) {
        meaning = "Master values, which the optimizer updates.";
    }
    return joined(
        {joined({qstr(variable.display_name()), part}, " "),
         qformat("%1 at offset %2 of %3", byte_text(placement.extent.length), placement.extent.offset,
                 document.layout.shards[shard].name),
         holder_text(document.layout.shards[shard]), meaning, state_cell(states, shard, placement).text},
        "\n");
}

QString describe_padding(const Shard& shard, const Extent& padding) {
    return qformat(
        "Padding\n%1 at offset %2 of %3\nIt only fills a gap in a flat tensor, and holds no values.",
        byte_text(padding.length), padding.offset, shard.name);
}

QString excess_text(const Document& document, const Shard& shard) {
    constexpr double kWorthSaying = 1.25;
    const ShardGroup& group = document.layout.groups[shard.group];
    if (&shard != &document.layout.shards[group.largest] || group.imbalance.value_or(1) < kWorthSaying) {
        return {};
    }
    return QString("%1 × the mean").arg(group.imbalance.value_or(1), 0, 'f', 2);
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
