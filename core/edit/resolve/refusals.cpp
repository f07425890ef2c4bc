// What to tell a user whose restore does not fit.
#include <fmt/format.h>

#include "core/edit/resolve/matching.h"
#include "core/edit/resolve/partitioning.h"
#include "core/edit/resolve/restoring.h"
#include "core/model/checkpoint/pairing.h"

namespace ckptscope {

namespace {

Hint hint_for(const OpenDraft& draft, const Match& match) {
    const OpenRestoration& restoration = draft.restorations[match.restoration];
    if (!match.hint.empty()) {
        return match.hint;
    }
    if (match.fit == Match::Fit::NeedsIds) {
        return ids_hint();
    }
    if (match.fit == Match::Fit::Unmatched) {
        if (draft.base->unplaced_masters.empty()) {
            return Hint(Remedy::KeepSlots, "leaves the optimizer's state as it is") +
                   "Restoring every weight takes all of it.";
        }
        return (draft.base->format.has_fixed_layout
                    ? "Resume from an earlier save."
                    : "If this is one file of a save, restore into that save's folder.") +
               Hint(Remedy::StripOptimizer, "writes the weights alone, which you can then restore into") +
               draft.base->resuming_without_masters;
    }
    if (match.fit == Match::Fit::Missing && match.slot.empty()) {
        const std::vector<Rename> rules = suggest_sources(draft, restoration);
        return rules.empty()
                   ? Hint(Remedy::Rename, "maps the source's names to the base's", "OLD=NEW")
                   : Hint::imperative("Try", Remedy::Rename, {}, fmt::format("'{}'", rules[0].text()));
    }
    if (!match.slot.empty()) {
        return Hint(Remedy::KeepSlots, "leaves the slots as they are") +
               Hint(Remedy::ZeroSlots, "clears them");
    }
    if (match.fit != Match::Fit::Mismatch) {
        return {};
    }
    const Variable& target = draft.base->variables[match.target];
    const Variable& source = restoration.source->variables[*match.source];
    if (target.table || target.has_scale()) {
        return {};
    }
    if (source.dtype != target.dtype) {
        return kind_of(source.dtype) == DTypeKind::Float && kind_of(target.dtype) == DTypeKind::Float
                   ? fmt::format("First save a copy of the source that is cast to {}.", name_of(target.dtype))
                   : "";
    }
    if (source.shape != target.shape && restoration.source->is_of_a_later_rank) {
        return "The source is one rank's file, which may hold only a piece. Name the whole save.";
    }
    if (source.shape == target.shape || restoration.overlap) {
        return "";
    }
    const bool has_other_rows =
        source.shape.size() == 2 && target.shape.size() == 2 && source.shape[1] == target.shape[1];
    return Hint(Remedy::Overlap, "copies the common part") +
           (has_other_rows ? Hint(Remedy::ByVocabulary, "moves the rows by their words") : "");
}

}  // namespace

void require_fitting(const OpenDraft& draft, const std::vector<Match>& matches) {
    const auto refused = std::ranges::find_if(matches, &Match::is_refused);
    if (refused != matches.end()) {
        throw Error(Error::Kind::BadRequest, {.file = draft.base->path,
                                              .variable = draft.base->variables[refused->target].name,
                                              .cause = refused->remark,
                                              .hint = hint_for(draft, *refused)});
    }
}

std::vector<Rename> suggest_sources(const OpenDraft& draft, const OpenRestoration& restoration) {
    const Checkpoint& source = *restoration.source;
    std::vector<Rename> rules;
    for (const RenameSuggestion& suggestion :
         suggest_renames(source, *draft.base, pair_variables(source, *draft.base, {}))) {
        const auto is_found_so = [&](const Variable& variable) {
            const std::optional<std::string> name = suggestion.rule.apply(variable.name);
            return name && restoration.targets.contains(*name);
        };
        if (std::ranges::any_of(source.variables, is_found_so)) {
            rules.push_back(suggestion.rule);
        }
    }
    return rules;
}

}  // namespace ckptscope
