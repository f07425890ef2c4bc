#include "core/edit/resolve/matching.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "core/analysis/history/folder_reuse.h"
#include "core/base/path.h"
#include "core/edit/resolve/partitioning.h"
#include "core/edit/resolve/restoring.h"
#include "core/model/checkpoint/joined_tables.h"
#include "core/model/checkpoint/lora_names.h"
#include "core/model/checkpoint/pairing.h"
#include "core/model/checkpoint/summary.h"
#include "core/model/checkpoint/tied_weights.h"
#include "core/model/source/computed_sources.h"

namespace ckptscope {
namespace {

using Fit = Match::Fit;

std::string describe(const Variable& variable) {
    if (variable.table) {
        return fmt::format("a table of {} keys and {} {} a row", name_of(variable.table->admitted.keys.dtype),
                           variable.table->dim(), name_of(variable.dtype));
    }
    return fmt::format("{} [{}]", variable.stored_type(), shape_text(variable.shape));
}

/// A master takes a 16-bit weight exactly, as it does when training starts.
DType dtype_as_read(const Variable& source, const Variable& target) {
    const bool widens =
        target.is_master && (source.dtype == DType::Float16 || source.dtype == DType::BFloat16);
    return widens ? target.dtype : source.dtype;
}

/// A quantized weight can only take the blocks and the scales of one that is stored in the same way.
std::optional<std::string> why_unlike(const Checkpoint& base, const Variable& target,
                                      const Checkpoint& source, const Variable& found) {
    const StoredEncoding* own = target.encoding();
    const StoredEncoding* other = found.encoding();
    if (own == nullptr || (other != nullptr && own->is_like(*other) && target.shape == found.shape)) {
        return std::nullopt;
    }
    if (other != nullptr && own->name == other->name && target.shape == found.shape) {
        return fmt::format("it is {} with {} in {}, and with {} in {}", own->name, own->parameters, base.name,
                           other->parameters, source.name);
    }
    return mismatch_text(base, target, source, found);
}

std::optional<std::string> why_scales_would_be_lost(const Checkpoint& base, const Variable& target,
                                                    const Checkpoint& source, const Variable& found) {
    if (found.is_packed != target.is_packed) {
        return fmt::format("it is quantized with scales only in {}", (found.is_packed ? source : base).name);
    }
    if (found.has_scale() || target.has_scale()) {
        return "it is quantized, and its integers cannot be moved without their scale";
    }
    return std::nullopt;
}

class Matcher {
public:
    Matcher(const OpenDraft& draft, std::size_t number)
        : draft_(&draft),
          number_(number),
          restoration_(&draft.restorations[number]),
          base_(draft.base.get()),
          source_(restoration_->source.get()),
          ties_(ties_in(*base_)),
          damaged_(damaged_variables(*source_, source_->findings)),
          is_same_model_(variables_digest_of(*base_) == variables_digest_of(*source_)) {
        for (std::size_t index = 0; index < source_->variables.size(); ++index) {
            const Variable& variable = source_->variables[index];
            by_name_.emplace(renamed(restoration_->renames, variable), index);
            if (variable.is_named_by_position) {
                by_friendly_name_.emplace(renamed(restoration_->renames, variable.friendly_name), index);
            }
        }
        for (const Group& group : base_->groups) {
            base_groups_.emplace(group.head, &group);
        }
        for (const StatePool& pool : base_->pools) {
            std::ranges::for_each(pool.weights, [&](std::size_t weight) { pooled_.emplace(weight, &pool); });
        }
        for (const Group& group : source_->groups) {
            source_groups_.emplace(group.head, &group);
        }
        for (const auto& [index, tie] : ties_in(*source_)) {
            if (const auto group = source_groups_.find(index); group != source_groups_.end()) {
                std::ranges::for_each(*tie,
                                      [&](std::size_t twin) { source_groups_.emplace(twin, group->second); });
            }
        }
    }

    std::set<std::size_t> named_targets() const {
        std::set<std::size_t> targets;
        for (const std::string& name : restoration_->targets) {
            if (const std::optional<std::size_t> index = base_->index_of(name);
                index && index != base_->manifest) {
                targets.insert(*index);
            }
        }
        // LoRA's A means nothing with another save's B.
        for (const auto& [index, layer] : lora_layers_in(*base_)) {
            if (targets.contains(index)) {
                targets.insert(layer->begin(), layer->end());
            }
        }
        // A scale or a master means nothing with another save's weight.
        for (const auto& [head, group] : base_groups_) {
            if (std::ranges::any_of(group->members, [&](const Group::Member& member) {
                    return (member.kind == Group::Kind::Scale ||
                            base_->variables[member.variable].is_master) &&
                           targets.contains(member.variable);
                })) {
                targets.insert(head);
            }
        }
        return targets;
    }

    void add_all(std::vector<Match>& matches) const {
        std::set<std::size_t> targets = named_targets();
        const std::map<std::size_t, std::size_t> followers = followers_of(targets);
        for (const auto& [watcher, leader] : followers) {
            targets.insert(watcher);
        }
        for (const auto& [head, group] : base_groups_) {
            for (const Group::Member& member :
                 targets.contains(head) ? group->members : std::vector<Group::Member>()) {
                targets.erase(member.variable);
            }
        }
        for (const std::size_t target : targets) {
            const auto leader = followers.find(target);
            Match head = judge(target, source_named(leader != followers.end() ? leader->second : target));
            if (leader != followers.end() && head.remark.empty()) {
                head.remark = "tied to " + base_->variables[leader->second].name;
            }
            if (std::optional<std::string> reason =
                    head.is_refused() ? std::nullopt : why_unmatched(target, targets)) {
                head.fit = Fit::Unmatched;
                head.remark = *std::move(reason);
            }
            matches.push_back(head);
            if (const auto group = base_groups_.find(target); group != base_groups_.end()) {
                for (const Group::Member& member : group->second->members) {
                    matches.push_back(judge_slot(member, head));
                }
            }
        }
    }

private:
    /// Reports state that may belong to the weight but is in no group, and so would keep its old values.
    std::optional<std::string> why_unmatched(std::size_t target, const std::set<std::size_t>& targets) const {
        const Variable& variable = base_->variables[target];
        if (variable.role != Role::Weight || draft_->strips_optimizer) {
            return std::nullopt;
        }
        for (const std::string& master : base_->unplaced_masters) {
            if (const std::optional<std::size_t> index = base_->index_of(master);
                !index || !targets.contains(*index)) {
                return fmt::format(
                    "a trainer resumes from the float32 master in {}, which this restore cannot reach",
                    master);
            }
        }
        if (restoration_->slots == Slots::Keep) {
            return std::nullopt;
        }
        for (const SavePart& part : base_->parts) {
            if (part.role == SavePart::Role::Optimizer && has_unread(part.checkpoint->findings)) {
                return fmt::format("its optimizer state is in {}, which cannot be read", part.file());
            }
        }
        if (const auto pool = pooled_.find(target); pool != pooled_.end()) {
            if (std::ranges::any_of(pool->second->weights, [&](std::size_t weight) {
                    return base_->variables[weight].shape != base_->variables[target].shape;
                })) {
                return "the optimizer keys its state by position, in an order that ckptscope does not know";
            }
            return fmt::format(
                "the optimizer keys its state by position, and the values do not show which state belongs to "
                "which of the {} of this shape",
                count_of(pool->second->weights.size(), "weight"));
        }
        return std::nullopt;
    }

    /// Tied variables are one tensor to a model, which keeps whichever it loads last. So a tied variable
    /// without a source of its own takes the values of a tied target that has one.
    std::map<std::size_t, std::size_t> followers_of(const std::set<std::size_t>& targets) const {
        const auto leads = [&](std::size_t index) { return targets.contains(index) && source_named(index); };
        std::map<std::size_t, std::size_t> followers;
        for (const auto& [index, tie] : ties_) {
            if (const auto leader = std::ranges::find_if(*tie, leads);
                leader != tie->end() && !leads(index)) {
                followers.emplace(index, *leader);
            }
        }
        return followers;
    }

    /// Match by position only if the models have the same structure, or if the user has given a rename.
    std::optional<std::size_t> source_named(std::size_t target) const {
        const Variable& variable = base_->variables[target];
        const std::optional<std::size_t> stored = source_stored_as(target);
        const Variable* found = stored ? &source_->variables[*stored] : nullptr;
        if (!variable.is_named_by_position || (found != nullptr && found->name != variable.name)) {
            return stored;
        }
        if (by_friendly_name_.count(variable.friendly_name) == 1) {
            return by_friendly_name_.find(variable.friendly_name)->second;
        }
        if (found == nullptr || !found->is_named_by_position) {
            return stored;
        }
        // Keras numbers unnamed layers, and keeps counting when a model is built again: dense, dense_1.
        const auto unnumbered = [](std::string name) {
            static const RE2 number(R"(_\d+\b)");
            RE2::GlobalReplace(&name, number, "");
            return name;
        };
        const bool is_the_same_layer =
            found->friendly_name == variable.friendly_name ||
            (is_same_model_ && unnumbered(found->friendly_name) == unnumbered(variable.friendly_name));
        return is_the_same_layer ? stored : std::nullopt;
    }

    /// If a rule renames a variable to a name that another variable already has, the renamed one wins.
    std::optional<std::size_t> source_stored_as(std::size_t target) const {
        const std::string& name = base_->variables[target].name;
        std::vector<std::size_t> found;
        for (auto [each, end] = by_name_.equal_range(name); each != end; ++each) {
            found.push_back(each->second);
        }
        if (found.size() > 1) {
            std::erase(found, source_->index_of(name));
        }
        if (found.size() > 1) {
            throw bad_request(fmt::format("renaming would call both {} and {} \"{}\"",
                                          source_->variables[found[0]].name,
                                          source_->variables[found[1]].name, name));
        }
        return found.empty() ? std::nullopt : std::optional(found[0]);
    }

    /// A slot must come from the same source variable as its weight.
    std::optional<std::size_t> source_of_slot(const Group::Member& slot, const Match& head) const {
        const auto group = head.source ? source_groups_.find(*head.source) : source_groups_.end();
        if (group == source_groups_.end()) {
            return std::nullopt;
        }
        const std::vector<Group::Member>& members = group->second->members;
        if (std::ranges::count(members, slot.label, &Group::Member::label) == 1) {
            return std::ranges::find(members, slot.label, &Group::Member::label)->variable;
        }
        const std::optional<std::size_t> named = source_named(slot.variable);
        return named && std::ranges::count(members, *named, &Group::Member::variable) > 0 ? named
                                                                                          : std::nullopt;
    }

    std::string why_missing(const Match& head) const {
        const bool is_pooled = std::ranges::any_of(source_->pools, [&head](const StatePool& pool) {
            return std::ranges::count(pool.weights, head.source) > 0;
        });
        return is_pooled
                   ? fmt::format("the values do not show which optimizer state in {} belongs to this weight",
                                 source_->name)
                   : source_->name + " has no such slot";
    }

    Match judge_slot(const Group::Member& slot, const Match& head) const {
        Match match{.restoration = number_, .target = slot.variable, .fit = Fit::Kept};
        if (restoration_->slots == Slots::Zero && slot.kind == Group::Kind::OptimizerState) {
            match.fit = Fit::Zeroed;
            match.source = head.fit == Fit::Overlap ? head.source : std::nullopt;
        } else if (restoration_->slots != Slots::Keep || slot.kind == Group::Kind::Scale ||
                   slot.kind == Group::Kind::Copy) {
            std::optional<std::size_t> source = source_of_slot(slot, head);
            // If the source has no such copy, use the source's weight itself.
            source = source || slot.kind != Group::Kind::Copy ? source : head.source;
            match = judge(slot.variable, source);
            match.remark = match.fit == Fit::Missing ? why_missing(head) : match.remark;
        }
        match.slot = slot.label;
        return match;
    }

    Match judge(std::size_t target_index, std::optional<std::size_t> source_index) const {
        Match match{.restoration = number_, .target = target_index, .source = source_index};
        const auto with = [&match](Fit fit, std::string remark) {
            match.fit = fit;
            match.remark = std::move(remark);
            return match;
        };
        if (!source_index) {
            return with(Fit::Missing, source_->name + " has no such variable");
        }
        const Variable& target = base_->variables[target_index];
        const Variable& source = source_->variables[*source_index];
        if (std::optional<std::string> why = why_unlike(*base_, target, *source_, source)) {
            match.hint = Hint("ckptscope does not quantize. Quantize the source in the same way first.");
            return with(Fit::Mismatch, *std::move(why));
        }
        const bool is_whole = common_shape(source, target).has_value();
        const bool is_copied_unread = target.dtype == DType::Opaque;
        const bool may_differ =
            restoration_->overlap || restoration_->rows.kind == RowChoice::Kind::ByVocabulary;
        const bool is_keyed = target.table || source.table;
        if (dtype_as_read(source, target) != target.dtype ||
            (is_keyed && describe(source) != describe(target)) || source.opaque_type != target.opaque_type ||
            (is_copied_unread && !has_same_slices(source, target)) || (!is_whole && !may_differ) ||
            !seen_as(source, target)) {
            return with(Fit::Mismatch, mismatch_text(*base_, target, *source_, source));
        }
        // The piece of any rank but the first lies somewhere inside the variable.
        if (!is_whole && source_->is_of_a_later_rank && !base_->is_of_a_later_rank) {
            return with(Fit::Mismatch, mismatch_text(*base_, target, *source_, source));
        }
        if (std::optional<std::string> why = why_scales_would_be_lost(*base_, target, *source_, source)) {
            return with(Fit::Mismatch, *std::move(why));
        }
        if (damaged_.contains(*source_index)) {
            const Finding& first = *std::ranges::find(source_->findings, source.name, &Finding::variable);
            return with(
                Fit::Damaged,
                fmt::format("it is damaged in {}{}", source_->name,
                            source_->shards.size() > 1 ? fmt::format(", in {}", base_name(first.file)) : ""));
        }
        if (is_keyed) {
            return with(Fit::Whole, fmt::format("{} in place of {}", count_of(source.shape[0], "key"),
                                                grouped(target.shape[0])));
        }
        const bool is_partitioned =
            is_partitioned_table(*base_, target) || is_partitioned_table(*source_, source);
        if (!draft_->ids && is_partitioned && (may_differ || source.pieces.size() != target.pieces.size())) {
            return with(Fit::NeedsIds, "it is partitioned, so its rows may not be in the order of their ids");
        }
        if (is_whole) {
            return match;
        }
        const std::optional<Box> shared =
            intersection(Box::whole(target.shape), Box::whole(seen_as(source, target)->shape));
        return with(Fit::Overlap,
                    fmt::format("copies {} of {}", shared ? shape_text(shared->shape) : "nothing",
                                shape_text(target.shape)));
    }

    const OpenDraft* draft_;
    std::size_t number_;
    const OpenRestoration* restoration_;
    const Checkpoint* base_;
    const Checkpoint* source_;
    Ties ties_;
    std::set<std::size_t> damaged_;
    bool is_same_model_;
    std::multimap<std::string, std::size_t> by_name_;
    std::multimap<std::string, std::size_t> by_friendly_name_;
    std::map<std::size_t, const Group*> base_groups_;
    std::map<std::size_t, const StatePool*> pooled_;
    std::map<std::size_t, const Group*> source_groups_;
};

/// With a rename, rows would be copied in an order that means something else in the base.
void require_same_layout(const Checkpoint& base, const Checkpoint& source) {
    const auto is_converted_from = [](const Checkpoint& own, const Checkpoint& other) {
        return own.origin && own.origin->laid_out_like(own, other);
    };
    if (is_converted_from(base, source) || is_converted_from(source, base)) {
        throw bad_request_for(source.path,
                              fmt::format("{} and {} name and arrange this model's weights differently",
                                          source.format.title, base.format.title),
                              "Restore from a model in the same format.");
    }
}

}  // namespace

std::optional<Variable> seen_as(const Variable& source, const Variable& target) {
    if (!source.shape_is_known && !target.shape.empty() && target.count() > 0) {
        Shape shape = target.shape;
        const std::uint64_t row = target.count() / shape[0];
        shape[0] = source.count() / row;
        return source.count() % row == 0 ? std::optional(reshaped(source, shape)) : std::nullopt;
    }
    if (!target.shape_is_known && source.pieces.size() == 1) {
        return reshaped(source, {source.count()});
    }
    return source.shape.size() == target.shape.size()
               ? std::optional(converted(source, dtype_as_read(source, target)))
               : std::nullopt;
}

std::optional<std::pair<Variable, Variable>> with_rows(const Variable& target, const Variable& source,
                                                       std::optional<std::uint64_t> width) {
    Variable own = target;
    Shape shape =
        source.shape_is_known && source.shape.size() > 1 ? source.shape : Shape{1, width.value_or(0)};
    shape[0] = 1;
    if (const std::uint64_t row = element_count(shape);
        !target.shape_is_known && target.pieces.size() == 1 && row > 0 && target.count() % row == 0) {
        shape[0] = target.count() / row;
        own = reshaped(target, shape);
        own.shape_is_known = true;
    }
    std::optional<Variable> other = seen_as(source, own);
    if (!other || other->shape.size() != own.shape.size()) {
        return std::nullopt;
    }
    return std::pair(std::move(own), *std::move(other));
}

std::string mismatch_text(const Checkpoint& base, const Variable& target, const Checkpoint& source,
                          const Variable& found) {
    return fmt::format("it is {} in {}, and {} in {}", describe(target), base.name, describe(found),
                       source.name);
}

bool has_same_slices(const Variable& a, const Variable& b) {
    return std::ranges::equal(a.pieces, b.pieces, {}, &Piece::box, &Piece::box);
}

std::vector<Match> match_restorations(const OpenDraft& draft) {
    std::vector<Match> matches;
    for (std::size_t number = 0; number < draft.restorations.size(); ++number) {
        require_same_layout(*draft.base, *draft.restorations[number].source);
        require_applicable(draft.restorations[number].renames, *draft.restorations[number].source, true);
        Matcher(draft, number).add_all(matches);
    }
    // What takes only some rows overrides nothing. `choose_rows` settles those.
    std::map<std::size_t, std::size_t> last_whole;
    for (const Match& match : matches) {
        if (draft.restorations[match.restoration].rows.kind == RowChoice::Kind::All) {
            last_whole[match.target] = match.restoration;
        }
    }
    std::erase_if(matches, [&](const Match& match) {
        const auto whole = last_whole.find(match.target);
        const bool is_a_repair =
            draft.restorations[match.restoration].rows.kind == RowChoice::Kind::NotFinite;
        return (whole != last_whole.end() && (whole->second > match.restoration || is_a_repair)) ||
               draft.dropped.contains(draft.base->variables[match.target].name);
    });
    return matches;
}

}  // namespace ckptscope
