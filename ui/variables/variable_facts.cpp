#include "ui/variables/variable_facts.h"

#include "ui/style/names.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

void add_role(FactList::Lines& lines, const Document& document, std::size_t index) {
    const Document::Traits& traits = document.traits[index];
    const std::array roles = {"Weight", "Optimizer state", "Bookkeeping"};
    const std::array<QString, 4> kinds = {"Optimizer slot of %1", "Moving average of %1", "Copy of %1",
                                          "Scale of %1"};
    lines.push_back({"Role", traits.head
                                 ? kinds.at(static_cast<std::size_t>(document.membership(index).kind))
                                       .arg(qstr(document.variable(*traits.head).display_name()))
                                 : roles.at(static_cast<std::size_t>(document.variable(index).role))});
    if (traits.head && traits.is_unconfirmed) {
        lines.push_back(
            {"Matched", "By the order of the modules. A restore checks that against the values."});
    }
    if (document.variable(index).is_packed) {
        lines.push_back(
            {"Packed", "ckptscope cannot decode it. These are the stored values, without their scales."});
    }
    if (traits.group) {
        QStringList labels;
        for (const Group::Member& member : document.checkpoint.groups[*traits.group].members) {
            labels << qstr(member.label);
        }
        lines.push_back({"Slots", labels.join(", ")});
    }
}

void add_extents(FactList::Lines& lines, const Variable& variable) {
    constexpr std::size_t kMostListed = 32;
    lines.push_back({qformat("Stored in %1", count_of(variable.slice_count(), "piece"))});
    std::size_t listed = 0;
    for (const Piece& piece : variable.pieces) {
        for (const Extent& extent : piece.source->extents()) {
            if (++listed > kMostListed) {
                lines.push_back({"…", "The Shards view shows them all.", Tone::Muted});
                return;
            }
            lines.push_back(
                {piece.box.shape == variable.shape ? "File" : qstr(piece.box.text()),
                 qformat("%1, %2 at offset %3", extent.file->name(), byte_text(extent.length), extent.offset),
                 extent.is_present() ? Tone::Plain : Tone::Warning});
        }
    }
}

}  // namespace

void add_facts(FactList::Lines& lines, const std::vector<Fact>& facts) {
    constexpr std::size_t kMostLines = 400;
    for (const Fact& fact : facts) {
        if (!fact.value.empty() && lines.size() < kMostLines) {
            lines.push_back({qstr(fact.name), qstr(fact.value)});
        }
    }
    for (const Fact& fact : facts) {
        if (!fact.children.empty() && lines.size() < kMostLines) {
            lines.push_back({qstr(fact.name)});
            add_facts(lines, fact.children);
        }
    }
}

FactList::Lines variable_facts(const Session& session) {
    const std::optional<std::size_t> index = session.selected();
    if (!index) {
        return {};
    }
    constexpr std::size_t kMostFindings = 8;
    const Variable& variable = session.document()->variable(*index);
    FactList::Lines lines;
    for (const Finding& finding : session.health().findings) {
        if (finding.variable == variable.name && lines.size() < kMostFindings) {
            lines.push_back(
                {finding.is_error() ? "Damage" : "Warning", message_text(finding), Tone::Warning});
        }
    }
    lines.push_back({"Stored name", qstr(variable.name)});
    if (!variable.program_name.empty()) {
        lines.push_back({"Name in the program", qstr(variable.program_name)});
    }
    lines.push_back({"Type", qstr(name_of(variable.dtype))});
    if (variable.encoding() != nullptr) {
        lines.push_back({"Stored as", qformat("%1, %2 bits a weight", variable.stored_type(),
                                              QString::number(variable.bits_per_weight(), 'f', 2))});
    }
    lines.push_back({"Shape", variable.shape_is_known ? qstr(shape_text(variable.shape)) : "Not saved"});
    lines.push_back({"Elements", qstr(variable.count())});
    lines.push_back(
        {"Size", qformat("%1 (%2)", byte_text(variable.bytes()), count_of(variable.bytes(), "byte"))});
    add_role(lines, *session.document(), *index);
    add_extents(lines, variable);
    for (const Fact& fact : session.document()->checkpoint.facts) {
        if (fact.kind == Fact::Kind::PlainValues || fact.kind == Fact::Kind::HeaderMetadata) {
            lines.push_back({qformat("%1 of this save", fact.name)});
            add_facts(lines, fact.children);
        }
    }
    return lines;
}

}  // namespace ckptscope::ui
