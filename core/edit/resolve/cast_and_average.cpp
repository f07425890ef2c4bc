#include "core/edit/resolve/cast_and_average.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <ranges>

#include "core/analysis/scan/scan.h"
#include "core/analysis/values/masks.h"
#include "core/analysis/values/statistics.h"
#include "core/edit/resolve/partitioning.h"
#include "core/edit/resolve/quantized_weights.h"
#include "core/model/checkpoint/parts.h"
#include "core/model/tensor/float_rounding.h"

namespace ckptscope {
namespace {

using Item = ResolvedEdit::Item;

/// Adam's step and its powers of beta are floats, and mean nothing once averaged or rounded.
bool counts_steps(const Variable& variable) {
    // A weight with one element has one-element slots too, so recognise those by name.
    static const RE2 slot(
        R"((?i)(exp_avg|_avg|moment|velocity|accum|/ada[mg]|/rmsprop|/ftrl|average)[^/.]*$|[/.]([mv]|sum|norm|linear|slot_\d)$|\.(mu|nu|trace|sum_of_squares)\.)");
    return variable.role == Role::Bookkeeping ||
           (variable.role == Role::OptimizerState && variable.count() == 1 &&
            !RE2::PartialMatch(variable.display_name(), slot));
}

Error cast_error(const Variable& variable, std::string cause, Hint hint) {
    return bad_request(std::move(cause), std::move(hint)).in_variable(variable.name);
}

/// A shell's `model-*` names each save once for each of its files, and the base too.
std::vector<CheckpointPtr> distinct_others(const OpenDraft& draft) {
    std::vector<CheckpointPtr> others;
    std::set<std::string_view> seen = {draft.base->path};
    std::ranges::copy_if(draft.averaged, std::back_inserter(others),
                         [&seen](const CheckpointPtr& other) { return seen.insert(other->path).second; });
    if (others.empty() && !draft.averaged.empty()) {
        throw bad_request(fmt::format("there is no other save than {} to average with", draft.base->name));
    }
    return others;
}

class CastAndAverage {
public:
    CastAndAverage(const OpenDraft& draft, const Cache& cache, JobContext& job)
        : draft_(&draft), others_(distinct_others(draft)), cache_(&cache), job_(&job) {
        const Checkpoint& base = *draft.base;
        for (const Group& group : base.groups) {
            for (const auto& [variable, label, kind] : group.members) {
                if (kind == Group::Kind::Average) {
                    averages_.insert(variable);
                } else if (kind == Group::Kind::Scale ||
                           (kind == Group::Kind::Copy && base.variables[variable].role != Role::Weight)) {
                    exact_.insert(variable);
                }
            }
        }
        for (const std::string& master : base.unplaced_masters) {
            if (const std::optional<std::size_t> index = base.index_of(master)) {
                exact_.insert(*index);
            }
        }
    }

    void apply(ResolvedEdit& resolved, Remarks& remarks) {
        std::vector<Item*> items;
        for (Item& item : resolved.items) {
            if (takes_part(item)) {
                items.push_back(&item);
            }
        }
        std::vector<std::shared_ptr<const Blend>> blends;
        std::ranges::transform(items, std::back_inserter(blends),
                               [this](const Item* item) { return blend_of(*item); });
        const std::vector<Statistics> parts = measure_parts(items);
        for (std::size_t index = 0; index < items.size(); ++index) {
            Variable result = items[index]->variable;
            result.dtype = type_for(*items[index]);
            for (Piece& piece : result.pieces) {
                piece = {.box = piece.box, .source = blend_source(blends[index], piece.box)};
            }
            if (const std::optional<std::string> harm = harm_to(result, parts[index])) {
                if (is_parameter(result) || result.role == Role::OptimizerState || !draft_->cast) {
                    throw cast_error(
                        result, *harm,
                        "Choose a wider dtype, such as bfloat16." + Hint(Remedy::Exclude, "leaves it out"));
                }
                result.dtype = items[index]->variable.dtype;
                uncast_.push_back(result.display_name());
            }
            cast_count_ += name_of(result.dtype) != items[index]->variable.stored_type() ? 1U : 0U;
            items[index]->variable = std::move(result);
            items[index]->stored = nullptr;
        }
        resolved.gains_non_finite = !tainted_.empty();
        report(items.size(), remarks);
    }

private:
    /// Whether the item is averaged or cast. Throws if it would have to be, and cannot.
    bool takes_part(const Item& item) {
        const Variable& variable = item.variable;
        const bool is_float = kind_of(variable.dtype) == DTypeKind::Float;
        if (variable.is_packed && (!others_.empty() || (is_float && variable.dtype != draft_->cast))) {
            // Each value is the stored value times a scale, and averaging the two separately is wrong.
            throw cast_error(variable,
                             fmt::format("it is quantized with a scale, so its stored values cannot be {}",
                                         others_.empty() ? "cast" : "averaged"),
                             Hint(Remedy::ListVariables, "says why it is not decoded") +
                                 "Or take the weights from before they were quantized.");
        }
        if (variable.encoding() != nullptr && is_float) {
            return draft_->cast ? true : throw cannot_quantize(variable);
        }
        if (!others_.empty() && variable.table) {
            throw cast_error(variable,
                             "a keyed table cannot be averaged, so the result would not be a true mean",
                             Hint(Remedy::Exclude, "leaves it out"));
        }
        if (!others_.empty() && is_undecoded(variable)) {
            throw cast_error(variable, "its values cannot be decoded, so they cannot be averaged",
                             Hint(Remedy::Exclude, "leaves it out"));
        }
        if (!is_float || (others_.empty() && variable.dtype == draft_->cast)) {
            return false;
        }
        if (counts_steps(variable) || is_the_counter(item)) {
            if (variable.part == 0) {
                counters_.push_back(variable.display_name());
            }
            return false;
        }
        if (draft_->cast && type_for(item) != draft_->cast) {
            uncast_.push_back(variable.display_name());
        }
        return !others_.empty() || type_for(item) != variable.dtype;
    }

    DType type_for(const Item& item) const {
        const Variable& variable = item.variable;
        const bool is_state = variable.role == Role::OptimizerState && !averages_.contains(item.origin);
        const bool stays = !draft_->cast || variable.table || variable.has_fixed_dtype ||
                           exact_.contains(item.origin) || (is_state && has_narrow_range(*draft_->cast));
        return stays ? variable.dtype : *draft_->cast;
    }

    bool is_the_counter(const Item& item) const {
        return item.origin == draft_->base->step_counter || item.origin == draft_->base->save_counter;
    }

    std::size_t index_in(const Checkpoint& other, const Item& item) const {
        const std::string& name = draft_->base->variables[item.origin].name;
        if (const std::optional<std::size_t> index = other.index_of(name)) {
            return *index;
        }
        throw Error(Error::Kind::BadRequest,
                    {.file = other.path,
                     .variable = name,
                     .cause = "there is no such variable here to average with",
                     .hint = item.variable.role == Role::OptimizerState
                                 ? Hint(Remedy::StripOptimizer, "leaves the optimizer's state out")
                                 : Hint(Remedy::Exclude, "leaves it out")});
    }

    /// The item's variable in another save, with its rows in the item's order.
    Variable counterpart(const Checkpoint& other, const Item& item) {
        const Variable& ours = item.variable;
        Variable theirs = other.variables[index_in(other, item)];
        if (theirs.is_packed) {
            throw bad_request_for(other.path,
                                  "it is quantized with a scale, so its stored values cannot be averaged")
                .in_variable(theirs.name);
        }
        if ((!ours.shape_is_known || !theirs.shape_is_known) && theirs.count() == ours.count() &&
            theirs.pieces.size() == 1) {
            theirs = reshaped(theirs, ours.shape);
        }
        if (theirs.shape != ours.shape || kind_of(theirs.dtype) != DTypeKind::Float || theirs.table) {
            throw Error(
                Error::Kind::BadRequest,
                {.file = other.path,
                 .variable = theirs.name,
                 .cause = fmt::format("{} {} cannot be averaged with the {} {} of {}", name_of(theirs.dtype),
                                      shape_text(theirs.shape), name_of(ours.dtype), shape_text(ours.shape),
                                      draft_->base->name),
                 .hint = Hint(Remedy::Exclude, "leaves it out")});
        }
        if (theirs.pieces.size() != ours.pieces.size() && draft_->ids == Ids::Mod) {
            const Box whole = Box::whole(ours.shape);
            const auto transfer = std::make_shared<const Transfer>(
                Transfer{.from = theirs,
                         .from_strategy = partition_strategy_of(theirs, Ids::Mod),
                         .shape = ours.shape,
                         .dealing = partition_strategy_of(ours, Ids::Mod)});
            theirs.pieces = {{.box = whole, .source = transfer_source(transfer, whole)}};
        } else if (theirs.pieces.size() != ours.pieces.size() && !draft_->ids &&
                   (is_partitioned_table(other, theirs) || is_partitioned_table(*draft_->base, ours))) {
            throw cast_error(
                ours,
                fmt::format("it has {} here and {} in {}, so its rows may belong to different ids",
                            count_of(ours.pieces.size(), "part"), grouped(theirs.pieces.size()), other.name),
                ids_hint());
        }
        return theirs;
    }

    std::shared_ptr<const Blend> blend_of(const Item& item) {
        Blend parts = {item.variable};
        for (const CheckpointPtr& other : others_) {
            parts.push_back(counterpart(*other, item));
        }
        return std::make_shared<const Blend>(std::move(parts));
    }

    /// For each item, the pooled statistics of its inputs. This also finds damage before anything is written.
    std::vector<Statistics> measure_parts(const std::vector<Item*>& items) const {
        std::vector<Statistics> figures(items.size());
        std::map<const Checkpoint*, std::multimap<std::size_t, std::size_t>> wanted;
        for (std::size_t index = 0; index < items.size(); ++index) {
            const Item& item = *items[index];
            if (item.stored != nullptr) {
                wanted[item.stored_in.get()].emplace(item.stored_in->index_of(item.stored->name).value(),
                                                     index);
            } else {
                figures[index] = statistics_of(item.variable, *job_);
            }
            for (const CheckpointPtr& other : others_) {
                wanted[other.get()].emplace(index_in(*other, item), index);
            }
        }
        for (const auto& entry : wanted) {
            const auto& takers = entry.second;
            std::vector<std::size_t> variables;
            std::ranges::unique_copy(takers | std::views::keys, std::back_inserter(variables));
            measure(*entry.first, variables, 0, *cache_, *job_,
                    [&](const std::vector<VariableStatistics>& batch) {
                        for (const auto& [variable, outcome] : batch) {
                            for (auto [taker, end] = takers.equal_range(variable); taker != end; ++taker) {
                                figures[taker->second] = pooled(figures[taker->second], value_of(outcome));
                            }
                        }
                    });
        }
        return figures;
    }

    /// What the new dtype would do to the values beyond rounding them, as a clause.
    std::optional<std::string> harm_to(const Variable& result, const Statistics& parts) {
        const double largest = parts.largest();
        if (parts.not_finite() > 0 && !looks_like_a_mask(parts)) {
            require_no_new_nan(result, parts);
            tainted_.push_back(result.display_name());
        }
        if (parts.inf > 0 && std::isfinite(rounded_to(result.dtype, HUGE_VAL))) {
            return fmt::format("it holds Inf, which {} would turn into a finite value",
                               name_of(result.dtype));
        }
        if (!(largest > 0)) {
            return std::nullopt;
        }
        if (rounded_to(result.dtype, largest) == 0) {
            return fmt::format("all its values are too small for {}, and would become 0",
                               name_of(result.dtype));
        }
        if (!overflows(result.dtype, largest)) {
            return std::nullopt;
        }
        // A mean may fit the dtype even if one of its inputs does not.
        Variable unrounded = result;
        unrounded.dtype = DType::Float64;
        const double reached = others_.empty() ? largest : statistics_of(unrounded, *job_).largest();
        return overflows(result.dtype, reached)
                   ? std::optional(fmt::format("it has values up to {:.6g}, which overflow {}", reached,
                                               name_of(result.dtype)))
                   : std::nullopt;
    }

    /// One save's NaN spoils the mean of all.
    void require_no_new_nan(const Variable& result, const Statistics& parts) const {
        const Variable& own = draft_->base->variables[draft_->base->index_of(result.name).value()];
        const auto is_alike = [&](const CheckpointPtr& other) {
            return has_same_infinities(own, *other, *job_);
        };
        if (!others_.empty() && (parts.nan > 0 || !std::ranges::all_of(others_, is_alike))) {
            throw cast_error(result, "it holds NaN or Inf in one of the saves, and so would the mean",
                             Hint(Remedy::ShowDrift, "shows which saves are clean"));
        }
    }

    void report(std::size_t count, Remarks& remarks) const {
        const std::string variables = count_of(count, "float variable");
        const std::string_view type = draft_->cast ? name_of(*draft_->cast) : "the dtype of this save";
        if (!others_.empty()) {
            std::vector<std::string> saves = {draft_->base->name};
            std::ranges::transform(others_, std::back_inserter(saves), &Checkpoint::name);
            remarks.notes.push_back(
                fmt::format("Averaged: {}, over {}: {}. Configs and plain values are those of the first.",
                            variables, count_of(saves.size(), "save"), listed(saves, 8)));
        }
        if (draft_->cast) {
            remarks.notes.push_back(
                fmt::format("Cast to {}: {}, rounded to the nearest. The program must expect that dtype.",
                            type, count_of(cast_count_, "float variable")));
        }
        const auto add = [](std::vector<std::string>& list, const std::vector<std::string>& names,
                            const std::string& opening) {
            if (!names.empty()) {
                list.push_back(fmt::format("{} {}.", opening, listed(names)));
            }
        };
        add(remarks.notes, counters_, "Counters stay as they are:");
        add(remarks.notes, uncast_,
            fmt::format("These keep their dtype, since {} is not suitable for them:", type));
        add(remarks.warnings, tainted_, "NaN or Inf is carried into the result, in");
    }

    const OpenDraft* draft_;
    std::vector<CheckpointPtr> others_;
    const Cache* cache_;
    JobContext* job_;
    std::vector<std::string> counters_;
    std::vector<std::string> uncast_;
    std::vector<std::string> tainted_;
    std::size_t cast_count_ = 0;
    std::set<std::size_t> averages_;
    /// Scales and float32 masters, which are never cast.
    std::set<std::size_t> exact_;
};

}  // namespace

void blend(const OpenDraft& draft, ResolvedEdit& resolved, const Cache& cache, Remarks& remarks,
           JobContext& job) {
    for (const std::string& master : draft.base->unplaced_masters) {
        if (!draft.averaged.empty() && !draft.strips_optimizer && draft.base->format.has_fixed_layout &&
            !draft.base->index_of(master)) {
            throw unsupported(
                draft.base->path,
                fmt::format("a trainer resumes from the float32 master in {}, which would not be averaged",
                            master),
                Hint(Remedy::StripOptimizer, "writes the weights alone"));
        }
    }
    if (draft.cast || !draft.averaged.empty()) {
        CastAndAverage(draft, cache, job).apply(resolved, remarks);
    }
}

}  // namespace ckptscope
