#include "core/edit/blending.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <ranges>

#include "core/analysis/scan.h"
#include "core/analysis/statistics.h"
#include "core/edit/dealing.h"
#include "core/model/narrowing.h"

namespace ckptscope {
namespace {

using Item = Revision::Item;

/// Adam's step and its powers of beta are floats, and mean nothing once averaged or rounded.
bool counts_steps(const Variable& variable) {
    // The slots of a weight with one element are no larger.
    static const RE2 slot(
        R"((?i)(exp_avg|_avg|moment|velocity|accum|/ada[mg]|/rmsprop|/ftrl|average)[^/.]*$|[/.]([mv]|sum)$)");
    return variable.role == Role::Bookkeeping ||
           (variable.role == Role::OptimizerState && variable.count() == 1 &&
            !RE2::PartialMatch(variable.display_name(), slot));
}

/// A quantized weight is its stored values times a scale, and a mean of products is no product of means.
void require_unquantized(const Checkpoint& base, const std::vector<Item>& items) {
    const auto scope_of = [&base](std::string_view name) {
        return name.substr(0, name.rfind(base.format.scope_separator) + 1);
    };
    std::set<std::string_view> scaled;
    for (const Variable& variable : base.variables) {
        if (const std::string_view scope = scope_of(variable.name);
            variable.name.find("scale", scope.size()) != std::string::npos) {
            scaled.insert(scope);
        }
    }
    for (const Item& item : items) {
        const Variable& stored = base.variables[item.origin];
        const bool is_packed = width_of(stored.dtype) == 1
                                   ? stored.dtype != DType::Bool
                                   : stored.name.ends_with("qweight") || stored.name.ends_with("_packed");
        if (is_packed && stored.shape.size() > 1 && scaled.contains(scope_of(stored.name))) {
            throw bad_request("it is quantized with a scale, so its stored values cannot be averaged",
                              "Average the weights before they are quantized.")
                .in_variable(stored.name);
        }
    }
}

/// A shell's `model-*` names each save once for each of its files, and the base too.
std::vector<CheckpointPtr> distinct_others(const Draft& draft) {
    std::vector<CheckpointPtr> others;
    std::set<std::string_view> seen = {draft.base->path};
    std::ranges::copy_if(draft.averaged, std::back_inserter(others),
                         [&seen](const CheckpointPtr& other) { return seen.insert(other->path).second; });
    if (others.empty() && !draft.averaged.empty()) {
        throw bad_request(fmt::format("there is no other save than {} to average with", draft.base->name));
    }
    return others;
}

class Blender {
public:
    Blender(const Draft& draft, const Cache& cache, Progress& progress)
        : draft_(&draft), others_(distinct_others(draft)), cache_(&cache), progress_(&progress) {}

    void revise(Revision& revision, Remarks& remarks) {
        if (!others_.empty()) {
            require_unquantized(*draft_->base, revision.items);
        }
        std::vector<Item*> items;
        for (Item& item : revision.items) {
            const Variable& variable = item.variable;
            if (kind_of(variable.dtype) != DTypeKind::Float ||
                (others_.empty() && variable.dtype == draft_->cast)) {
                continue;
            }
            if (variable.table || counts_steps(variable) || is_the_counter(item)) {
                (variable.table ? tables_ : counters_).push_back(variable.display_name());
            } else {
                items.push_back(&item);
            }
        }
        std::vector<std::shared_ptr<const Blend>> blends;
        std::ranges::transform(items, std::back_inserter(blends),
                               [this](const Item* item) { return blend_of(*item); });
        const std::vector<Statistics> parts = measure_parts(items);
        for (std::size_t index = 0; index < items.size(); ++index) {
            Variable& variable = items[index]->variable;
            variable.dtype = draft_->cast.value_or(variable.dtype);
            for (Piece& piece : variable.pieces) {
                piece = {.box = piece.box, .source = blend_source(blends[index], piece.box)};
            }
            items[index]->stored = nullptr;
            judge(variable, parts[index]);
        }
        revision.gains_non_finite = !overflowing_.empty() || !tainted_.empty();
        report(items.size(), remarks);
    }

private:
    bool is_the_counter(const Item& item) const {
        return item.origin == draft_->base->step_counter || item.origin == draft_->base->save_counter;
    }

    std::size_t index_in(const Checkpoint& other, const Item& item) const {
        const std::string& name = draft_->base->variables[item.origin].name;
        if (const std::optional<std::size_t> index = other.index_of(name)) {
            return *index;
        }
        throw Error(Error::Kind::BadRequest, {.file = other.path,
                                              .variable = name,
                                              .cause = "there is no such variable here to average with",
                                              .hint = "--exclude leaves it out."});
    }

    /// The item's variable in another save, with its rows in the item's order.
    Variable counterpart(const Checkpoint& other, const Item& item) {
        const Variable& ours = item.variable;
        Variable theirs = other.variables[index_in(other, item)];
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
                 .hint = "--exclude leaves it out."});
        }
        if (theirs.pieces.size() != ours.pieces.size() && draft_->ids == Ids::Mod) {
            const Box whole = Box::whole(ours.shape);
            const auto transfer =
                std::make_shared<const Transfer>(Transfer{.from = theirs,
                                                          .from_dealing = dealing_of(theirs, Ids::Mod),
                                                          .shape = ours.shape,
                                                          .dealing = dealing_of(ours, Ids::Mod)});
            theirs.pieces = {{.box = whole, .source = transfer_source(transfer, whole)}};
        } else if (theirs.pieces.size() != ours.pieces.size() && !draft_->ids) {
            cut_otherwise_.insert(ours.display_name());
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

    /// For each item, the figures of all that goes into it. This also finds damage before anything is
    /// written.
    std::vector<Statistics> measure_parts(const std::vector<Item*>& items) const {
        std::vector<Statistics> figures(items.size());
        std::map<const Checkpoint*, std::multimap<std::size_t, std::size_t>> wanted;
        for (std::size_t index = 0; index < items.size(); ++index) {
            const Item& item = *items[index];
            if (item.stored != nullptr) {
                wanted[item.stored_in.get()].emplace(item.stored_in->index_of(item.stored->name).value(),
                                                     index);
            } else {
                figures[index] = statistics_of(item.variable, *progress_);
            }
            for (const CheckpointPtr& other : others_) {
                wanted[other.get()].emplace(index_in(*other, item), index);
            }
        }
        for (const auto& entry : wanted) {
            const auto& takers = entry.second;
            std::vector<std::size_t> variables;
            std::ranges::unique_copy(takers | std::views::keys, std::back_inserter(variables));
            measure(*entry.first, variables, 0, *cache_, *progress_, [&](const std::vector<Measured>& batch) {
                for (const auto& [variable, outcome] : batch) {
                    for (auto [taker, end] = takers.equal_range(variable); taker != end; ++taker) {
                        figures[taker->second] = pooled(figures[taker->second], value_of(outcome));
                    }
                }
            });
        }
        return figures;
    }

    void judge(const Variable& result, const Statistics& parts) {
        const double largest = parts.largest();
        if (parts.not_finite() > 0) {
            tainted_.push_back(result.display_name());
        }
        if (!(largest > 0)) {
            return;
        }
        if (rounded_to(result.dtype, largest) == 0) {
            vanishing_.push_back(result.display_name());
        } else if (overflows(result.dtype, largest)) {
            // A mean may fit where one of its parts does not.
            Variable unrounded = result;
            unrounded.dtype = DType::Float64;
            const double reached = others_.empty() ? largest : statistics_of(unrounded, *progress_).largest();
            if (overflows(result.dtype, reached)) {
                overflowing_.push_back(fmt::format("{} (up to {:.6g})", result.display_name(), reached));
            }
        }
    }

    void report(std::size_t count, Remarks& remarks) const {
        const std::string variables = count_of(count, "float variable");
        const std::string_view type = draft_->cast ? name_of(*draft_->cast) : "the dtype of this save";
        if (!others_.empty()) {
            std::vector<std::string> saves = {draft_->base->name};
            std::ranges::transform(others_, std::back_inserter(saves), &Checkpoint::name);
            remarks.notes.push_back(
                fmt::format("Averaged: {}, over {}: {}. Companion files are those of the first.", variables,
                            count_of(saves.size(), "save"), listed(saves, 8)));
        }
        if (draft_->cast) {
            remarks.notes.push_back(
                fmt::format("Cast to {}: {}, rounded to the nearest. The program must expect that dtype.",
                            type, variables));
        }
        const auto add = [](std::vector<std::string>& list, const std::vector<std::string>& names,
                            const std::string& opening, std::string_view ending = {}) {
            if (!names.empty()) {
                list.push_back(fmt::format("{} {}.{}", opening, listed(names), ending));
            }
        };
        add(remarks.notes, counters_, "Counters stay as they are:");
        add(remarks.warnings, tables_, "Keyed tables stay as they are:");
        add(remarks.warnings, overflowing_,
            fmt::format("Values overflow {} and become {}, in", type,
                        draft_->cast == DType::Float8E4M3FN ? "±448" : "Inf"));
        add(remarks.warnings, vanishing_,
            fmt::format("All values are too small for {} and become 0, in", type));
        add(remarks.warnings, tainted_, "NaN or Inf is carried into the result, in");
        add(remarks.warnings, {cut_otherwise_.begin(), cut_otherwise_.end()},
            "The saves cut these into different parts, which are averaged row by row:",
            " If their ids are dealt by mod, say so.");
    }

    const Draft* draft_;
    std::vector<CheckpointPtr> others_;
    const Cache* cache_;
    Progress* progress_;
    std::vector<std::string> counters_;
    std::vector<std::string> tables_;
    std::vector<std::string> overflowing_;
    std::vector<std::string> vanishing_;
    std::vector<std::string> tainted_;
    std::set<std::string> cut_otherwise_;
};

}  // namespace

void blend(const Draft& draft, Revision& revision, const Cache& cache, Remarks& remarks, Progress& progress) {
    if (draft.cast || !draft.averaged.empty()) {
        Blender(draft, cache, progress).revise(revision, remarks);
    }
}

}  // namespace ckptscope
