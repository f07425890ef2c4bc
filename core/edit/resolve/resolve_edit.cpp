#include "core/edit/resolve/resolve_edit.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <queue>

#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/edit/resolve/adapter_edits.h"
#include "core/edit/resolve/cast_and_average.h"
#include "core/edit/resolve/part_edits.h"
#include "core/edit/resolve/partitioning.h"
#include "core/edit/resolve/quantized_weights.h"
#include "core/edit/resolve/table_edits.h"
#include "core/edit/retention/save_health.h"
#include "core/model/checkpoint/joined_tables.h"
#include "core/model/checkpoint/parts.h"
#include "core/model/checkpoint/summary.h"

namespace ckptscope {
namespace {

using Item = ResolvedEdit::Item;

/// Whether an error is not limited to listed variables, so that the list of variables may be incomplete.
bool hides_variables(const Checkpoint& checkpoint, const Finding& finding) {
    const auto names_a_variable = [&checkpoint](const Finding& other) {
        return checkpoint.index_of(other.variable).has_value();
    };
    if (!finding.is_error() || names_a_variable(finding)) {
        return false;
    }
    // The other files of a save of ranks, such as a trainer's, name no variable.
    if (const auto rank = checkpoint.ranks.find(finding.file);
        checkpoint.format.has_fixed_layout && finding.variable.empty() &&
        (rank == checkpoint.ranks.end() || rank->second.text().empty())) {
        return false;
    }
    const bool is_about_the_whole = finding.file == checkpoint.path && !finding.offset;
    return is_about_the_whole || !finding.variable.empty() ||
           std::ranges::count(checkpoint.shards, finding.file, &File::path) == 0 ||
           std::ranges::none_of(checkpoint.findings, [&](const Finding& other) {
               return other.file == finding.file && names_a_variable(other);
           });
}

bool is_stripped(const OpenDraft& draft, SavePart::Role role) {
    return draft.strips_optimizer && role == SavePart::Role::Optimizer;
}

bool is_of_a_stripped_part(const OpenDraft& draft, const Finding& finding) {
    return std::ranges::any_of(draft.base->parts, [&](const SavePart& part) {
        return is_stripped(draft, part.role) && is_within(finding.file, part.checkpoint->path);
    });
}

/// TensorFlow may name a slot after one part of its variable, as in `t_0/Adagrad`. Rows cannot move between
/// such slots.
void require_slot_of_whole(const OpenDraft& draft, std::string_view label, std::size_t slot) {
    const Variable& variable = draft.base->variables[slot];
    if (draft.base->format.partitions_tables && label.find('/') != std::string_view::npos &&
        !variable.table && !draft.strips_optimizer && !draft.dropped.contains(variable.name)) {
        throw Error(Error::Kind::Unsupported,
                    {.file = draft.base->path,
                     .variable = variable.name,
                     .cause = "this is the slot of one part, and cannot follow rows that move to another",
                     .hint = Hint(Remedy::StripOptimizer, "leaves the slots out")});
    }
}

/// A flat variable's first values are its first rows only if the rows have kept their width.
void require_known_widths(const OpenDraft& draft, const std::vector<Match>& matches, bool force) {
    for (const Match& match : matches) {
        if (match.fit == Match::Fit::Overlap && draft.ids == Ids::Div) {
            require_slot_of_whole(draft, match.slot, match.target);
        }
        if (const Variable& target = draft.base->variables[match.target];
            match.fit == Match::Fit::Overlap && !target.shape_is_known && !force) {
            throw Error(
                Error::Kind::NeedsForce,
                {.file = draft.base->path,
                 .variable = target.name,
                 .cause = "its shape was not saved, so it is unknown which values the two have in common",
                 .hint = Hint(Remedy::Force,
                              "copies the first values, which is right if its rows have kept their width")});
        }
    }
}

/// The output would look complete even if the base is not.
void require_listed_whole(const OpenDraft& draft, bool force, Remarks& remarks) {
    for (const Finding& finding : draft.base->findings) {
        if (!hides_variables(*draft.base, finding) || is_of_a_stripped_part(draft, finding)) {
            continue;
        }
        if (!force) {
            Problem problem = finding;
            if (draft.dropped.empty() && draft.restorations.empty() && !problem.hint.empty() &&
                !damaged_variables(*draft.base, draft.base->findings).empty()) {
                throw Error(Error::Kind::Damaged,
                            std::move(problem));  // `--force` would only fail on the damage.
            }
            problem.hint = "A copy would look complete, but may lack variables." +
                           Hint(Remedy::Force, "writes what is there");
            throw Error(Error::Kind::NeedsForce, std::move(problem));
        }
        remarks.warnings.push_back(finding.summary() + " The result may lack variables.");
        return;
    }
}

/// Repeats the source's checkpoint-wide warnings, since the copy will not show them.
void repeat_warnings(const Checkpoint& checkpoint, Remarks& remarks) {
    for (const Finding& finding : checkpoint.findings) {
        if (!finding.is_error() && finding.file == checkpoint.path && finding.variable.empty()) {
            remarks.warnings.push_back(finding.message());
        }
    }
}

/// A new file gets a new whole-file checksum, or none, so a corrupted value could never be detected later.
void require_file_checksums(const OpenDraft& draft, bool force, const Cache& cache, Remarks& remarks,
                            JobContext& job) {
    std::set<std::string_view> checked;
    for (const CheckpointPtr& checkpoint : checkpoints_of(draft)) {
        if (!checked.insert(checkpoint->path).second) {
            continue;
        }
        std::optional<Problem> problem = broken_file_checksum(*checkpoint, cache, job.quiet());
        if (problem && !force) {
            problem->hint = "Some value is corrupted, and the checksum cannot show which." +
                            Hint(Remedy::Force, "copies them as they are");
            throw Error(Error::Kind::NeedsForce, *std::move(problem));
        }
        if (problem) {
            remarks.warnings.push_back(Finding::error(*problem).summary() +
                                       " The result may hold a wrong value.");
        }
        repeat_warnings(*checkpoint, remarks);
    }
}

void require_undamaged(const OpenDraft& draft, const std::vector<Match>& matches,
                       const std::vector<Item>& items) {
    const Checkpoint& base = *draft.base;
    std::set<std::size_t> damaged = damaged_variables(base, base.findings);
    for (const Match& match : matches) {
        if (match.replaces_all()) {
            damaged.erase(match.target);
        }
    }
    for (const Item& item : items) {
        if (damaged.contains(item.origin)) {
            Problem problem = *std::ranges::find_if(base.findings, [&](const Finding& finding) {
                return finding.is_error() && finding.variable == base.variables[item.origin].name;
            });
            problem.hint = "Damage is never copied. Restore the variable from another save, or leave it out.";
            throw Error(Error::Kind::Damaged, std::move(problem));
        }
    }
}

/// A restored variable keeps the base's slices. If a V1 shard is lost, so is the list of its slices.
void require_tiled(const Item& item) {
    if (item.variable.table) {
        return;
    }
    std::uint64_t covered = 0;
    for (const Piece& piece : item.variable.pieces) {
        covered += piece.box.count();
    }
    if (covered != item.variable.count() || item.variable.pieces.empty()) {
        throw Error(Error::Kind::Damaged,
                    {.variable = item.variable.name,
                     .cause = "the list of its slices is lost, so it is unknown how to store it",
                     .hint = "Take the other save as the base instead."});
    }
}

std::set<std::size_t> averages_in(const Checkpoint& checkpoint) {
    std::set<std::size_t> averages;
    for (const Group& group : checkpoint.groups) {
        for (const Group::Member& member : group.members) {
            if (member.kind == Group::Kind::Average) {
                averages.insert(member.variable);
            }
        }
    }
    return averages;
}

std::vector<Item> kept_items(const OpenDraft& draft, bool keeps_shards, Remarks& remarks) {
    const Checkpoint& base = *draft.base;
    const std::set<std::size_t> averages = averages_in(base);
    const ShardPositions places(base);
    std::vector<Item> items;
    std::vector<std::string> stripped;
    for (std::size_t index = 0; index < base.variables.size(); ++index) {
        const Variable& variable = base.variables[index];
        if (is_stripped(draft, role_of_part(base, variable)) ||
            (draft.strips_optimizer && variable.role == Role::OptimizerState && !averages.contains(index))) {
            stripped.push_back(variable.display_name());
        } else if (index != base.manifest && !draft.dropped.contains(variable.name)) {
            Item& item = items.emplace_back(
                Item{.variable = variable, .origin = index, .stored = &variable, .stored_in = draft.base});
            for (const Piece& piece : variable.pieces) {
                item.places.push_back(keeps_shards ? places.of(piece) : ResolvedEdit::ShardPosition());
            }
        }
    }
    if (draft.strips_optimizer) {
        remarks.notes.push_back(stripped.empty()
                                    ? "None of the variables is optimizer state."
                                    : fmt::format("The optimizer state is left out: {}.", listed(stripped)));
    }
    if (draft.strips_optimizer && !averages.empty()) {
        remarks.notes.emplace_back("Moving averages of weights stay, since models are served from them.");
    }
    if (items.empty() && !base.variables.empty()) {
        throw bad_request("no variable would be left");
    }
    return items;
}

Item* item_for(std::vector<Item>& items, std::size_t origin) {
    const auto found = std::ranges::lower_bound(items, origin, {}, &Item::origin);
    return found != items.end() && found->origin == origin ? &*found : nullptr;
}

void partition_all(const OpenDraft& draft, std::vector<Item>& items, Remarks& remarks) {
    std::map<std::size_t, std::uint64_t> wanted;
    for (const auto& [name, parts] : draft.partitions) {
        const std::size_t index = draft.base->index_of(name).value();
        wanted[index] = parts;
        const auto group = std::ranges::find(draft.base->groups, index, &Group::head);
        for (const Group::Member& slot :
             group != draft.base->groups.end() ? group->members : std::vector<Group::Member>()) {
            require_slot_of_whole(draft, slot.label, slot.variable);
            if (draft.base->variables[slot.variable].shape == draft.base->variables[index].shape) {
                wanted.try_emplace(slot.variable, parts);
            }
        }
    }
    for (const auto& [index, parts] : wanted) {
        if (Item* item = item_for(items, index); item != nullptr && !item->variable.table) {
            const std::size_t before = item->variable.pieces.size();
            repartition(*item, parts, draft.ids);
            remarks.notes.push_back(fmt::format("{} goes from {} to {}{}.", item->variable.display_name(),
                                                count_of(before, "part"), grouped(parts),
                                                item->is_reordered ? ", and each id keeps its vector" : ""));
        }
    }
}

/// A framework finds a slot such as `w/Adam` by its weight's name, which a rule for `w$` would not follow.
void rename_slots_with_weights(const Checkpoint& base, std::vector<Item>& items) {
    for (const Group& group : base.groups) {
        const Item* weight = item_for(items, group.head);
        const std::string& was = base.variables[group.head].name;
        if (weight == nullptr || weight->variable.table || weight->variable.name == was) {
            continue;
        }
        const RE2 whole("(^|[/.])" + RE2::QuoteMeta(was) + "($|[/._])", RE2::Latin1);
        for (const Group::Member& member : group.members) {
            Item* slot = item_for(items, member.variable);
            const std::string& old = base.variables[member.variable].name;
            if (re2::StringPiece before; slot != nullptr && slot->variable.name == old &&
                                         slot->variable.role == Role::OptimizerState &&
                                         slot->variable.part == 0 && RE2::PartialMatch(old, whole, &before)) {
                slot->variable.name.replace(static_cast<std::size_t>(before.end() - old.data()), was.size(),
                                            weight->variable.name);
            }
        }
    }
}

void rename_all(const OpenDraft& draft, std::vector<Item>& items, Remarks& remarks) {
    require_applicable(draft.renames, *draft.base, false);
    std::vector<std::string> changes;
    for (Item& item : items) {
        const std::string& was = draft.base->variables[item.origin].name;
        const Variable& stored = draft.base->variables[item.origin];
        const SavePart::Role part = role_of_part(*draft.base, stored);
        if (!item.variable.table && (part == SavePart::Role::Weights || part == SavePart::Role::Copy ||
                                     part == SavePart::Role::Average)) {
            const std::string own(name_in_part(*draft.base, stored));
            item.variable.name = was.substr(0, was.size() - own.size()) + renamed(draft.renames, own);
        }
    }
    rename_slots_with_weights(*draft.base, items);
    for (const Item& item : items) {
        if (const std::string& was = draft.base->variables[item.origin].name; item.variable.name != was) {
            changes.push_back(was + " → " + item.variable.name);
        }
    }
    if (!changes.empty()) {
        remarks.notes.push_back(fmt::format("Renamed: {}.", listed(changes)));
    }
}

void sort_by_name(ResolvedEdit& resolved) {
    const auto name_of_item = [](const Item& item) -> const std::string& { return item.variable.name; };
    std::ranges::stable_sort(resolved.items, {}, name_of_item);
    if (const auto twin = std::ranges::adjacent_find(resolved.items, {}, name_of_item);
        twin != resolved.items.end()) {
        throw bad_request(fmt::format(
            "renaming would call both {} and {} \"{}\"", resolved.base->variables[twin->origin].name,
            resolved.base->variables[std::next(twin)->origin].name, twin->variable.name));
    }
}

void require_tables_storable(const ResolvedEdit& resolved, const FormatInfo& format) {
    for (const Item& item : resolved.items) {
        const TablePtr& table = item.variable.table;
        if (table && format.id != resolved.base->format.id) {
            throw Error(Error::Kind::Unsupported,
                        {.variable = item.variable.name,
                         .cause = fmt::format("{} cannot hold a keyed table", format.title),
                         .hint = Hint(Remedy::Exclude, "leaves it out")});
        }
        const auto is_kept = [&resolved](const TablePtr& slot) {
            return std::ranges::count(resolved.items, resolved.base->index_of(slot->name.text()),
                                      &Item::origin) > 0;
        };
        if (table && table->has_side_files() &&
            !std::ranges::all_of(slots_of(*resolved.base, *resolved.base->variables[item.origin].table),
                                 is_kept)) {
            throw Error(
                Error::Kind::Unsupported,
                {.variable = item.variable.name,
                 .cause = "its slots cannot be taken out of its side files, which hold its rows on SSD",
                 .hint = "Keep its slots." + Hint(Remedy::Exclude, "leaves the whole table out")});
        }
    }
}

/// Balances the shards: the largest piece first, each to the currently smallest shard.
void spread(ResolvedEdit& resolved) {
    std::vector<std::pair<std::uint64_t, ResolvedEdit::ShardPosition*>> pieces;
    for (Item& item : resolved.items) {
        for (std::size_t piece = 0; piece < item.places.size(); ++piece) {
            pieces.emplace_back(piece_bytes(item.variable, item.variable.pieces[piece]), &item.places[piece]);
        }
    }
    std::ranges::stable_sort(pieces, std::greater(), &decltype(pieces)::value_type::first);
    using Load = std::pair<std::uint64_t, std::uint64_t>;
    std::priority_queue<Load, std::vector<Load>, std::greater<>> lightest;
    for (std::uint64_t shard = 0; shard < resolved.shard_count; ++shard) {
        lightest.emplace(0, shard);
    }
    for (const auto& [bytes, place] : pieces) {
        const auto [load, shard] = lightest.top();
        lightest.pop();
        *place = {.shard = shard};
        lightest.emplace(load + bytes, shard);
    }
}

}  // namespace

std::vector<CheckpointPtr> checkpoints_of(const OpenDraft& draft) {
    std::vector<CheckpointPtr> read = {draft.base};
    std::ranges::transform(draft.restorations, std::back_inserter(read), &OpenRestoration::source);
    std::ranges::copy(draft.averaged, std::back_inserter(read));
    if (draft.adapter) {
        read.push_back(*draft.adapter);
    }
    return read;
}

ResolvedEdit resolve_edit(const OpenDraft& draft, const std::vector<Match>& matches, const FormatInfo& format,
                          bool force, const Cache& cache, Remarks& remarks, JobContext& job) {
    const bool keeps_shards = draft.base->format.has_fixed_layout
                                  ? format.id == draft.base->format.id
                                  : format.framework == draft.base->format.framework;
    if (draft.shards && (*draft.shards == 0 || *draft.shards >= limits::kShards)) {
        throw bad_request(
            fmt::format("the number of shards must be from 1 to {}", grouped(limits::kShards - 1)));
    }
    require_fitting(draft, matches);
    require_known_widths(draft, matches, force);
    require_listed_whole(draft, force, remarks);
    require_file_checksums(draft, force, cache, remarks, job);
    ResolvedEdit resolved{
        .base = draft.base,
        .items = kept_items(draft, keeps_shards, remarks),
        .shard_count = draft.shards.value_or(keeps_shards ? shard_count_of(main_part(*draft.base)) : 1),
        .is_resharded = draft.shards.has_value(),
        .strips_optimizer = draft.strips_optimizer};
    require_undamaged(draft, matches, resolved.items);
    for (const Match& match : matches) {
        if (Item* item = item_for(resolved.items, match.target)) {
            require_tiled(*item);
            apply_match(draft, match, *item, remarks);
        }
    }
    merge_adapter(draft, force, resolved, cache, remarks, job);
    blend(draft, resolved, cache, remarks, job);
    partition_all(draft, resolved.items, remarks);
    resolve_quantized(draft, format, resolved, remarks);
    require_tables_storable(resolved, format);
    resolve_tables(draft, matches, resolved, remarks, job);
    rename_all(draft, resolved.items, remarks);
    sort_by_name(resolved);
    if (!draft.dropped.empty()) {
        remarks.notes.push_back(
            fmt::format("{} of {} are written.", grouped(resolved.items.size()),
                        count_of(draft.base->variables.size() - (draft.base->manifest ? 1 : 0), "variable")));
    }
    const auto is_weight = [](const Item& item) { return item.variable.role == Role::Weight; };
    if (draft.base->parameter_count() > 0 && std::ranges::none_of(resolved.items, is_weight)) {
        remarks.warnings.emplace_back("None of the model's weights is written.");
    }
    if (format.id != draft.base->format.id) {
        remarks.notes.push_back(
            fmt::format("Converted to {}, with names and layouts as they are.", format.title));
    }
    store_tables_as_entries(resolved);
    sort_by_name(resolved);
    split_into_parts(resolved);
    store_quantized_as_tensors(resolved, keeps_shards);
    sort_by_name(resolved);
    if (resolved.is_resharded) {
        spread(resolved);
    }
    return resolved;
}

}  // namespace ckptscope
