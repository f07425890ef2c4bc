#include "core/analysis/adapters/lora_source.h"

#include <fmt/format.h>

#include <cmath>
#include <mutex>

#include "core/analysis/scan/kernels/kernels.h"
#include "core/analysis/scan/kernels/widener.h"
#include "core/model/source/computed_sources.h"
#include "core/model/source/variable_reader.h"
#include "core/model/tensor/float_rounding.h"

namespace ckptscope {

namespace {

/// The most values of the result, and of a factor, that a reader holds.
constexpr std::uint64_t kMostSums = 65'536;
constexpr std::uint64_t kMostFactorValues = 2'097'152;
constexpr std::uint64_t kBandColumns = 256;

/// Reads boxes of a float variable as doubles.
class DoubleReader {
public:
    DoubleReader(const Variable& variable, ReadContext& context)
        : reader_(variable, Box::whole(variable.shape), context), values_(variable.dtype) {}

    void read(const Box& box, std::vector<double>& out) {
        reader_.read(box, values_);
        out.resize(values_.size());
        for_each_block(values_.size(), [&](std::size_t first, std::size_t count) {
            std::ranges::copy(widener_.doubles(values_, first, count), &out[first]);
        });
    }

    /// The same for a box of a matrix's transpose.
    void read_transposed(const Box& box, std::vector<double>& out) {
        std::vector<double> stored;
        read({.start = {box.start[1], box.start[0]}, .shape = {box.shape[1], box.shape[0]}}, stored);
        out.resize(stored.size());
        for (std::size_t index = 0; index < stored.size(); ++index) {
            out[((index % box.shape[0]) * box.shape[1]) + (index / box.shape[0])] = stored[index];
        }
    }

private:
    VariableReader reader_;
    Values values_;
    Widener widener_;
};

/// Computes the sum block by block, before DoRA's scaling.
class BlockAdder {
public:
    BlockAdder(const LoraSum& sum, ReadContext& context)
        : sum_(&sum),
          rank_(sum.a.shape[0]),
          columns_(sum.weight.count() / sum.weight.shape[0]),
          weight_(sum.weight, context),
          left_reader_(sum.is_transposed ? sum.a : sum.b, context),
          right_reader_(sum.is_transposed ? sum.b : sum.a, context) {}

    /// Computes some of the `count` values from `first` on, and returns their place in the matrix.
    Box add(std::uint64_t first, std::uint64_t count) {
        const std::uint64_t most_lines = std::max<std::uint64_t>(kMostFactorValues / rank_, 1);
        const std::uint64_t most = columns_ > most_lines ? most_lines : most_lines * columns_;
        const Box box = next_box(Box::whole(sum_->weight.shape), first, std::min({count, kMostSums, most}));
        const Box block{.start = {first / columns_, first % columns_},
                        .shape = {box.shape[0], box.count() / box.shape[0]}};
        weight_.read(box, sums);
        read_factor(left_reader_, {.start = {block.start[0], 0}, .shape = {block.shape[0], rank_}}, left_);
        std::ranges::for_each(left_, [this](double& value) { value *= sum_->scale; });
        if (block.start[1] < window_.start[1] || block.end(1) > window_.end(1)) {
            window_.start[1] = columns_ > most_lines ? block.start[1] : 0;
            window_.shape = {rank_, std::min(most_lines, columns_ - window_.start[1])};
            read_factor(right_reader_, window_, right_);
        }
        // A narrow band of the right factor stays in the processor's cache for all rows.
        for (std::uint64_t column = 0; column < block.shape[1]; column += kBandColumns) {
            for (std::uint64_t row = 0; row < block.shape[0]; ++row) {
                kernels::add_weighted_rows(
                    std::span(left_).subspan(row * rank_, rank_),
                    std::span(right_).subspan(block.start[1] - window_.start[1] + column), window_.shape[1],
                    std::span(sums).subspan((row * block.shape[1]) + column,
                                            std::min(kBandColumns, block.shape[1] - column)));
            }
        }
        return block;
    }

    /// The output that a value of the last block belongs to.
    std::uint64_t output_of(const Box& block, std::uint64_t index) const {
        return sum_->is_transposed ? block.start[1] + (index % block.shape[1])
                                   : block.start[0] + (index / block.shape[1]);
    }

    std::vector<double> sums;

private:
    void read_factor(DoubleReader& reader, const Box& box, std::vector<double>& out) const {
        sum_->is_transposed ? reader.read_transposed(box, out) : reader.read(box, out);
    }

    const LoraSum* sum_;
    std::uint64_t rank_;
    std::uint64_t columns_;
    DoubleReader weight_;
    DoubleReader left_reader_;
    DoubleReader right_reader_;
    std::vector<double> left_;
    /// The part of the right factor that is loaded.
    std::vector<double> right_;
    Box window_ = Box::whole({0, 0});
};

void require_in_range(std::span<const double> sums, DType dtype) {
    double largest = 0;
    for (const double sum : sums) {
        largest = std::isfinite(sum) ? std::max(largest, std::abs(sum)) : largest;
    }
    if (overflows(dtype, largest)) {
        throw bad_request(
            fmt::format("with the adapter it reaches {:.6g}, which overflows {}", largest, name_of(dtype)),
            "First save a copy of the base that is cast to bfloat16 or float32.");
    }
}

class SumReader final : public ElementReader {
public:
    SumReader(const LoraSum& sum, std::span<const double> stretches, ReadContext& context)
        : adder_(sum, context), stretches_(stretches) {}

    void read(std::uint64_t first, std::size_t count, Values& out, std::size_t at) override {
        for (std::uint64_t done = 0; done < count; done += adder_.sums.size()) {
            const Box block = adder_.add(first + done, count - done);
            for (std::size_t index = 0; !stretches_.empty() && index < adder_.sums.size(); ++index) {
                adder_.sums[index] *= stretches_[adder_.output_of(block, index)];
            }
            if (has_narrow_range(out.dtype())) {
                require_in_range(adder_.sums, out.dtype());
            }
            narrow(adder_.sums, out, at + done);
        }
    }

private:
    BlockAdder adder_;
    std::span<const double> stretches_;
};

class SumSource final : public Source {
public:
    explicit SumSource(LoraSum sum) : sum_(std::move(sum)) {}

    std::unique_ptr<ElementReader> open(ReadContext& context) const override {
        const std::scoped_lock lock(mutex_);
        if (sum_.magnitudes && stretches_.empty()) {
            stretches_ = measure_stretches(context.job());
        }
        return std::make_unique<SumReader>(sum_, stretches_, context);
    }

    std::vector<Extent> extents() const override { return {}; }

    void check_encoding(ReadContext& context) const override {
        for (const Variable* input : {&sum_.weight, &sum_.a, &sum_.b}) {
            std::ranges::for_each(input->pieces, [&](const Piece& piece) { piece.source->check(context); });
        }
    }

private:
    /// For each output, its magnitude divided by the norm of its sum. This takes one more pass.
    std::vector<double> measure_stretches(JobContext& job) const {
        ReadContext context(job);
        std::vector<double> stretches;
        DoubleReader(*sum_.magnitudes, context).read(Box::whole(sum_.magnitudes->shape), stretches);
        std::vector<double> squares(stretches.size());
        BlockAdder adder(sum_, context);
        for (std::uint64_t done = 0; done < sum_.weight.count(); done += adder.sums.size()) {
            const Box block = adder.add(done, sum_.weight.count() - done);
            for (std::size_t index = 0; const double value : adder.sums) {
                squares[adder.output_of(block, index++)] += value * value;
            }
        }
        std::ranges::transform(stretches, squares, stretches.begin(),
                               [](double length, double square) { return length / std::sqrt(square); });
        return stretches;
    }

    LoraSum sum_;
    mutable std::mutex mutex_;
    mutable std::vector<double> stretches_;
};

}  // namespace

Variable summed(LoraSum sum) {
    Variable result = sum.weight;
    Variable whole = result;
    whole.pieces = {{.box = Box::whole(whole.shape), .source = std::make_shared<SumSource>(std::move(sum))}};
    if (result.pieces.size() == 1) {
        return whole;
    }
    const auto transfer = std::make_shared<const Transfer>(Transfer{.from = whole, .shape = whole.shape});
    for (Piece& piece : result.pieces) {
        piece = {.box = piece.box, .source = transfer_source(transfer, piece.box)};
    }
    return result;
}

}  // namespace ckptscope
