#include "core/analysis/compare/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <set>
#include <unordered_map>

#include "core/analysis/compare/cached_differences.h"
#include "core/analysis/compare/changes_tally.h"
#include "core/analysis/compare/table_comparison.h"
#include "core/analysis/scan/batches.h"
#include "core/base/text.h"
#include "core/model/checkpoint/parts.h"

namespace ckptscope {
namespace {

/// A tally for each step from one version of a variable to the next.
struct StepsTally {
    std::vector<ChangesTally> steps;

    void add(Block& block) { steps[block.version].add(block); }

    void merge(const StepsTally& other) {
        for (std::size_t step = 0; step < steps.size(); ++step) {
            steps[step].merge(other.steps[step]);
        }
    }
};

void settle(ComparisonRow& row, const Difference& difference, std::optional<Problem> failure = std::nullopt) {
    row.failure = std::move(failure);
    if (row.failure) {
        row.status = Status::Unreadable;
    } else {
        row.difference = difference;
        row.status = difference.changed > 0 || (difference.keys && !difference.keys->is_same())
                         ? Status::Changed
                         : Status::Same;
    }
}

/// The CRC of the stored values, after checking them.
std::uint32_t stored_sum(const Variable& variable, ReadContext& context) {
    std::uint32_t crc = 0;
    for (const Piece& piece : variable.pieces) {
        piece.source->check(context);
        crc = piece.source->sum_of_contents(context, crc);
    }
    return crc;
}

void compare_opaque(ComparisonRow& row, const Variable& a, const Variable& b, JobContext& job) {
    try {
        ReadContext context(job);
        const bool is_same = a.dtype == b.dtype && stored_sum(a, context) == stored_sum(b, context);
        settle(row, {.changed = is_same ? 0 : b.count()});
    } catch (const Error& error) {
        settle(row, {}, error.in_variable(b.name).problem());
    }
}

/// Quantized integers are comparable only with equal scales and zero points. Otherwise, decides the row.
bool compare_scales(ComparisonRow& row, const Variable& a, const Variable& b, JobContext& job) {
    try {
        ReadContext context(job.quiet());
        const auto scale_of = [&context](const Variable& variable) {
            return variable.pieces.empty() ? "" : variable.pieces[0].source->quantization(context);
        };
        if (scale_of(a) == scale_of(b)) {
            return false;
        }
        settle(row, {.changed = b.count()});
    } catch (const Error& error) {
        settle(row, {}, error.in_variable(b.name).problem());
    }
    return true;
}

/// The stored values of an undecoded weight say nothing about how near it is to a weight of another type.
std::optional<Problem> why_incomparable(const Checkpoint& a, const Variable& before, const Checkpoint& b,
                                        const Variable& after) {
    const auto is_unknown = [](const Variable& variable) {
        return variable.is_packed || (variable.dtype == DType::Opaque && variable.encoding() != nullptr);
    };
    if (is_unknown(before) == is_unknown(after) &&
        (!is_unknown(before) || before.stored_type() == after.stored_type())) {
        return std::nullopt;
    }
    return Problem{.file = (is_unknown(after) ? b : a).path,
                   .variable = after.name,
                   .cause = "it is quantized in a way that ckptscope cannot decode, so it cannot be compared",
                   .is_unreadable = true};
}

void compare_by_key(ComparisonRow& row, const KeyedTable& a, const KeyedTable& b, const Tolerance& tolerance,
                    JobContext& job) {
    try {
        job.expect(b.admitted.values->count());
        JobContext part(job, b.admitted.values->count());
        settle(row, compare_tables(a, b, tolerance, kMovedKeys, part));
    } catch (const Error& error) {
        settle(row, {}, error.in_variable(b.name.text()).problem());
    }
}

class SequenceComparer {
public:
    SequenceComparer(const CompareOptions& options, const Cache& cache) : options_(options), cache_(&cache) {}

    /// Settles the rows that need no scan. `rows` must stay where they are until `finish`.
    void add(const Checkpoint& a, const Checkpoint& b, std::vector<ComparisonRow>& rows, JobContext& job) {
        CachedDifferences& known = known_.emplace_back(*cache_, a, b, options_.tolerance);
        for (ComparisonRow& row : rows) {
            if (!row.pairing.a || !row.pairing.b) {
                row.status = row.pairing.a ? Status::Removed : Status::Added;
                continue;
            }
            const Variable& before = a.variables[*row.pairing.a];
            const Variable& after = b.variables[*row.pairing.b];
            if (!common_shape(before, after)) {
                row.status = Status::Reshaped;
            } else if (std::optional<Problem> why = why_incomparable(a, before, b, after)) {
                settle(row, {}, std::move(why));
            } else if ((before.has_scale() || after.has_scale()) && compare_scales(row, before, after, job)) {
                continue;
            } else if (before.dtype == DType::Opaque || after.dtype == DType::Opaque) {
                compare_opaque(row, before, after, job);
            } else if (const std::optional<Difference> difference = known.find(row.pairing)) {
                settle(row, *difference);
            } else {
                link({.row = &row, .before = &before, .after = &after, .known = &known});
            }
        }
    }

    void finish(JobContext& job) {
        std::vector<ScanItem> items;
        std::ranges::transform(chains_, std::back_inserter(items),
                               std::bind_front(&SequenceComparer::item_of, this));
        in_batches(items, job, [&](std::size_t first, std::size_t end, JobContext& part) {
            read(std::span(chains_).subspan(first, end - first), std::span(items).subspan(first, end - first),
                 part);
        });
    }

private:
    /// A row whose values must be read.
    struct Step {
        ComparisonRow* row;
        const Variable* before;
        const Variable* after;
        CachedDifferences* known;
    };
    /// Steps in which each `after` is the next `before`.
    using Chain = std::vector<Step>;

    void link(const Step& step) {
        // A source that cannot seek may need a large buffer, so only two of those are read at a time.
        const bool can_chain = !step.after->table && step.before->shape == step.after->shape &&
                               step.before->can_seek() && step.after->can_seek();
        const auto earlier =
            can_chain ? chain_ending_in_.extract(step.before) : decltype(chain_ending_in_)::node_type();
        const std::size_t chain = earlier ? earlier.mapped() : chains_.size();
        chains_.resize(std::max(chains_.size(), chain + 1));
        chains_[chain].push_back(step);
        if (can_chain) {
            chain_ending_in_.emplace(step.after, chain);
        }
    }

    ScanItem item_of(const Chain& chain) {
        const Shape shape = common_shape(*chain[0].before, *chain[0].after).value();
        const auto view = [&](const Variable* variable) {
            return variable->shape == shape || variable->table
                       ? variable
                       : &views_.emplace_back(reshaped(*variable, shape));
        };
        ScanItem item{.variable = view(chain[0].after), .before = view(chain[0].before)};
        std::ranges::transform(std::span(chain).subspan(1), std::back_inserter(item.later), &Step::after);
        return item;
    }

    ChangesTally empty_tally(const Step& step, const Variable& variable) const {
        const bool has_slices = step.after->role == Role::Weight && is_a_stack(variable.shape);
        const bool has_rows =
            options_.top_rows > 0 && is_numeric(step.before->dtype) && is_numeric(step.after->dtype);
        return {.tolerance = options_.tolerance,
                .slice_size = has_slices ? variable.count() / variable.shape[0] : 0,
                .rows = has_rows ? std::optional(RowTally(variable, options_.top_rows)) : std::nullopt};
    }

    void read(std::span<const Chain> chains, std::span<const ScanItem> all_items, JobContext& job) {
        std::vector<const Chain*> dense;
        std::vector<ScanItem> items;
        for (std::size_t index = 0; index < chains.size(); ++index) {
            if (const Step& step = chains[index][0]; step.after->table) {
                compare_by_key(*step.row, *step.before->table, *step.after->table, options_.tolerance, job);
                remember(step);
            } else {
                dense.push_back(&chains[index]);
                items.push_back(all_items[index]);
            }
        }
        const auto start = [&](std::size_t item) {
            StepsTally tally;
            for (const Step& step : *dense[item]) {
                tally.steps.push_back(empty_tally(step, *items[item].variable));
            }
            return tally;
        };
        for (std::size_t item = 0; const Outcome<StepsTally>& sums : Scan(items).tally(start, job)) {
            take(*dense[item++], sums, job);
        }
    }

    void take(const Chain& chain, const Outcome<StepsTally>& sums, JobContext& job) {
        for (std::size_t index = 0; const Step& step : chain) {
            if (sums.failure && chain.size() > 1) {  // One damaged version must not spoil the other steps.
                const Chain alone = {step};
                const ScanItem item = item_of(alone);
                read({&alone, 1}, {&item, 1}, job.quiet());
                continue;
            }
            const ChangesTally& tally = sums.value.steps[index++];
            settle(*step.row, tally.difference(), sums.failure);
            if (tally.rows && step.row->status == Status::Changed) {
                step.row->survey = std::make_shared<const RowSurvey>(tally.rows->finish());
            }
            remember(step);
        }
    }

    static void remember(const Step& step) {
        if (step.row->has_statistics()) {
            step.known->add(step.row->pairing, step.row->difference);
        }
    }

    CompareOptions options_;
    const Cache* cache_;
    std::deque<CachedDifferences> known_;
    std::vector<Chain> chains_;
    std::unordered_map<const Variable*, std::size_t> chain_ending_in_;
    std::deque<Variable> views_;
};

}  // namespace

std::vector<ComparisonRow> compare(const Checkpoint& a, const Checkpoint& b, std::vector<Pairing> pairings,
                                   const CompareOptions& options, const Cache& cache, JobContext& job) {
    std::vector<std::vector<Pairing>> one_step;
    one_step.push_back(std::move(pairings));
    return std::move(compare_in_sequence({&a, &b}, std::move(one_step), options, cache, job).front());
}

std::vector<std::vector<ComparisonRow>> compare_in_sequence(const std::vector<const Checkpoint*>& saves,
                                                            std::vector<std::vector<Pairing>> pairings,
                                                            const CompareOptions& options, const Cache& cache,
                                                            JobContext& job) {
    std::vector<std::vector<ComparisonRow>> rows(pairings.size());
    SequenceComparer comparer(options, cache);
    for (std::size_t step = 0; step < pairings.size(); ++step) {
        rows[step].reserve(pairings[step].size());
        for (Pairing& pairing : pairings[step]) {
            rows[step].push_back({.pairing = std::move(pairing)});
        }
        comparer.add(*saves.at(step), *saves.at(step + 1), rows[step], job);
    }
    comparer.finish(job);
    return rows;
}

bool unlisted_values_differ(const Checkpoint& a, const Checkpoint& b, JobContext& job) {
    ReadContext context(job.quiet());
    const auto sums_of = [&](const Checkpoint& save) {
        std::multiset<std::pair<std::uint64_t, std::uint32_t>> sums;
        for (const Extent& extent : (a.parts.empty() || b.parts.empty() ? main_part(save) : save).unlisted) {
            sums.emplace(extent.length, context.sum(extent));
        }
        return sums;
    };
    return !a.unlisted.empty() && !b.unlisted.empty() && sums_of(a) != sums_of(b);
}

std::optional<Finding> leave_out_lone_parts(const Checkpoint& a, const Checkpoint& b,
                                            std::vector<Pairing>& pairings) {
    if (a.parts.empty() == b.parts.empty()) {
        return std::nullopt;
    }
    std::erase_if(pairings, [&](const Pairing& pairing) {
        return (!pairing.a || !pairing.b) &&
               (pairing.a ? a.variables[*pairing.a] : b.variables[pairing.b.value()]).part != 0;
    });
    const Checkpoint& save = a.parts.empty() ? b : a;
    return Finding::warning(
        {.file = save.path,
         .cause = fmt::format("only its weights are compared, since the other side has no {}",
                              listed(other_parts_of(save)))});
}

}  // namespace ckptscope
