#include "core/analysis/values/cast_loss.h"

#include <cmath>

#include "core/analysis/scan/scan.h"
#include "core/model/tensor/float_rounding.h"

namespace ckptscope {

namespace {

struct CastTally {
    DType target = DType::Float32;
    /// No smaller value can overflow.
    double safe = 0;
    CastLoss loss;
    long double error_squared = 0;
    long double value_squared = 0;

    void add(Block& block) {
        Values rounded(target);
        for_each_block(block.values.size(), [&](std::size_t first, std::size_t count) {
            const std::span<const double> values = block.widener.doubles(block.values, first, count);
            rounded.resize(count);
            narrow(values, rounded, 0);
            const std::span<const double> results = block.before_widener.doubles(rounded, 0, count);
            for (std::size_t index = 0; index < count; ++index) {
                add_value(values[index], results[index]);
            }
        });
    }

    void add_value(double value, double result) {
        if (value == 0 || !std::isfinite(value)) {
            return;
        }
        ++loss.nonzero;
        if (!std::isfinite(result) || (std::abs(value) > safe && overflows(target, value))) {
            ++loss.overflows;
            return;
        }
        const long double error = result - value;
        loss.flushed_to_zero += result == 0 ? 1U : 0U;
        loss.max_abs = std::max(loss.max_abs, std::abs(result - value));
        error_squared += error * error;
        value_squared += static_cast<long double>(value) * value;
    }

    void merge(const CastTally& other) {
        loss.nonzero += other.loss.nonzero;
        loss.overflows += other.loss.overflows;
        loss.flushed_to_zero += other.loss.flushed_to_zero;
        loss.max_abs = std::max(loss.max_abs, other.loss.max_abs);
        error_squared += other.error_squared;
        value_squared += other.value_squared;
        loss.relative_l2 = value_squared > 0 ? narrowed(std::sqrt(error_squared / value_squared)) : 0;
    }
};

}  // namespace

std::vector<VariableCastLoss> cast_losses(const Checkpoint& checkpoint, std::vector<std::size_t> variables,
                                          DType target, JobContext& job) {
    std::erase_if(variables, [&](std::size_t index) {
        const DType dtype = checkpoint.variables.at(index).dtype;
        return kind_of(dtype) != DTypeKind::Float || dtype == target;
    });
    std::vector<ScanItem> items;
    items.reserve(variables.size());
    for (const std::size_t index : variables) {
        items.push_back({.variable = &checkpoint.variables[index]});
    }
    // A type that saturates rounds every larger value to its largest. The others round it to Inf.
    const double safe = rounded_to(target, std::numeric_limits<double>::max());
    std::vector<VariableCastLoss> losses;
    for (Outcome<CastTally>& sums :
         Scan(std::move(items))
             .tally([&](std::size_t /*item*/) { return CastTally{.target = target, .safe = safe}; }, job)) {
        losses.emplace_back(variables[losses.size()], Outcome<CastLoss>{.value = sums.value.loss,
                                                                        .failure = std::move(sums.failure),
                                                                        .is_io_error = sums.is_io_error});
    }
    return losses;
}

}  // namespace ckptscope
