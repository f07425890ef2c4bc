#include "core/analysis/compare/table_comparison.h"

#include <cmath>
#include <mutex>

#include "core/analysis/compare/changes_tally.h"
#include "core/analysis/integrity/checksum_scan.h"
#include "core/analysis/scan/kernels/kernels.h"
#include "core/analysis/scan/top_k.h"
#include "core/base/parallel.h"
#include "core/keyed/rounds.h"

namespace ckptscope {
namespace {

using Key = RoundReader::Key;
/// The L2 distance that a row moved, and its key.
using Movers = TopK<std::pair<double, std::int64_t>>;

/// Rows of one side, gathered into a run for the kernels.
template <typename Number>
class Gathering {
public:
    Gathering(const Values& values, std::size_t dim) : values_(&values), dim_(dim) {}

    /// The row, until the next is added.
    std::span<const Number> add(const Key& key) {
        std::span<const Number> row;
        if constexpr (std::is_same_v<Number, float>) {
            row = widener_.floats(*values_, key.place * dim_, dim_);
        } else {
            row = widener_.doubles(*values_, key.place * dim_, dim_);
        }
        run.insert(run.end(), row.begin(), row.end());
        return row;
    }

    std::vector<Number> run;

private:
    const Values* values_;
    std::size_t dim_;
    Widener widener_;
};

/// Compares the rows of one round.
template <typename Number>
class RoundTally {
public:
    RoundTally(const Values& a, const Values& b, std::size_t dim, const Tolerance& tolerance,
               std::size_t most)
        : movers(most), tolerance_(tolerance), a_(a, dim), b_(b, dim), evicted_(a, dim), admitted_(b, dim) {}

    void add(const Key* a, const Key* b) {
        if (a != nullptr && b != nullptr) {
            add_pair(b->key, a_.add(*a), b_.add(*b));
        } else if (a != nullptr) {
            ++keys.evicted;
            evicted_.add(*a);
        } else {
            ++keys.admitted;
            admitted_.add(*b);
        }
        if (std::max({a_.run.size(), evicted_.run.size(), admitted_.run.size()}) >= Widener::kBlockSize) {
            flush();
        }
    }

    void flush() {
        const auto changes = [this](std::span<const Number> a, std::span<const Number> b) {
            return kernels::changes_of(a, b, tolerance_);
        };
        sums.merge(changes(a_.run, b_.run));
        const ChangeSums fresh = changes(admitted_.run, admitted_.run);
        sums.merge({.not_finite_a = changes(evicted_.run, evicted_.run).not_finite_a,
                    .not_finite_b = fresh.not_finite_b,
                    .largest_b = fresh.largest_b,
                    .all_b_squared = fresh.all_b_squared});
        for (Gathering<Number>* side : {&a_, &b_, &evicted_, &admitted_}) {
            side->run.clear();
        }
    }

    ChangeSums sums;
    KeyChanges keys;
    Movers movers;

private:
    void add_pair(std::int64_t key, std::span<const Number> a, std::span<const Number> b) {
        bool has_changed = false;
        double squares = 0;
        for (std::size_t index = 0; index < a.size(); ++index) {
            const double before = a[index];
            const double after = b[index];
            if (std::isfinite(before) && std::isfinite(after)) {
                squares += (after - before) * (after - before);
                has_changed |=
                    std::abs(after - before) > tolerance_.absolute + (tolerance_.relative * std::abs(before));
            } else if (before != after && !(std::isnan(before) && std::isnan(after))) {
                squares = HUGE_VAL;
                has_changed = true;
            }
        }
        ++(has_changed ? keys.changed : keys.unchanged);
        if (has_changed) {
            movers.add({std::sqrt(squares), key});
        }
    }

    Tolerance tolerance_;
    Gathering<Number> a_;
    Gathering<Number> b_;
    Gathering<Number> evicted_;
    Gathering<Number> admitted_;
};

/// What one thread keeps from round to round.
struct Lane {
    Lane(const KeyMap& map_a, const KeyMap& map_b, JobContext& job)
        : context(job, Checksums::Ignore), a(map_a, context), b(map_b, context) {}

    ReadContext context;
    RoundReader a;
    RoundReader b;
};

template <typename Number>
Difference compare_rounds(const KeyMap& a, const KeyMap& b, const Tolerance& tolerance, std::size_t most,
                          JobContext& job) {
    const std::vector<Round> rounds = plan_rounds(std::array{&a, &b});
    std::array<std::optional<Lane>, kLanes> lanes;
    std::vector<ChangeSums> sums(rounds.size());
    KeyChanges keys;
    Movers movers(most);
    std::mutex turn;
    for_each_round(rounds.size(), job, [&](std::size_t round, std::size_t number) {
        Lane& lane = lanes.at(number) ? *lanes.at(number) : lanes.at(number).emplace(a, b, job);
        lane.a.load(rounds[round]);
        lane.b.load(rounds[round]);
        RoundTally<Number> tally(lane.a.fetch(KeyColumn::Values), lane.b.fetch(KeyColumn::Values),
                                 row_width(*b.rows().values), tolerance, most);
        join_keys(lane.a.keys(), lane.b.keys(), std::bind_front(&RoundTally<Number>::add, &tally));
        tally.flush();
        sums[round] = tally.sums;
        const std::scoped_lock lock(turn);
        for (const auto count :
             {&KeyChanges::admitted, &KeyChanges::evicted, &KeyChanges::changed, &KeyChanges::unchanged}) {
            keys.*count += tally.keys.*count;
        }
        std::ranges::for_each(tally.movers.sorted(), std::bind_front(&Movers::add, &movers));
    });
    ChangeSums total;
    std::ranges::for_each(sums, std::bind_front(&ChangeSums::merge, &total));
    for (const auto& [l2, key] : movers.sorted()) {
        keys.moved.push_back({.key = key, .l2 = l2});
    }
    Difference difference = difference_of(total);
    difference.keys = std::move(keys);
    return difference;
}

}  // namespace

Difference compare_tables(const KeyedTable& a, const KeyedTable& b, const Tolerance& tolerance,
                          std::size_t most, JobContext& job) {
    require_sound({&a.admitted.keys, &*a.admitted.values, &b.admitted.keys, &*b.admitted.values}, job);
    std::array<std::optional<KeyMap>, 2> maps;
    parallel_for(maps.size(), [&](std::size_t side, std::size_t /*worker*/) {
        ReadContext context(job, Checksums::Ignore);
        maps.at(side).emplace((side == 0 ? a : b).admitted, *b.scheme, context);
    });
    return fits_float(a.admitted.values->dtype) && fits_float(b.admitted.values->dtype)
               ? compare_rounds<float>(*maps[0], *maps[1], tolerance, most, job)
               : compare_rounds<double>(*maps[0], *maps[1], tolerance, most, job);
}

}  // namespace ckptscope
