#include "core/model/source/computed_sources.h"

#include <bit>

#include "core/base/limits.h"
#include "core/model/source/variable_reader.h"
#include "core/model/tensor/float_rounding.h"

namespace ckptscope {
namespace {

class ZeroReader final : public ElementReader {
public:
    void read(std::uint64_t /*first*/, std::size_t count, Values& out, std::size_t at) override {
        out.copy(at, Values(out.dtype(), count), 0, count);
    }
};

class ZeroSource final : public Source {
public:
    std::unique_ptr<ElementReader> open(ReadContext& /*context*/) const override {
        return std::make_unique<ZeroReader>();
    }
    std::vector<Extent> extents() const override { return {}; }
};

class ConstantReader final : public ElementReader {
public:
    explicit ConstantReader(double value) : value_(value) {}

    void read(std::uint64_t /*first*/, std::size_t count, Values& out, std::size_t at) override {
        narrow(std::vector(count, value_), out, at);
    }

private:
    double value_;
};

class ConstantSource final : public Source {
public:
    explicit ConstantSource(double value) : value_(value) {}

    std::unique_ptr<ElementReader> open(ReadContext& /*context*/) const override {
        return std::make_unique<ConstantReader>(value_);
    }
    std::vector<Extent> extents() const override { return {}; }

private:
    double value_;
};

class MemoryValuesReader final : public ElementReader {
public:
    explicit MemoryValuesReader(const Values& values) : values_(&values) {}

    void read(std::uint64_t first, std::size_t count, Values& out, std::size_t at) override {
        out.copy(at, *values_, first, count);
    }

private:
    const Values* values_;
};

class MemorySource final : public Source {
public:
    explicit MemorySource(Values values) : values_(std::move(values)) {}

    std::unique_ptr<ElementReader> open(ReadContext& /*context*/) const override {
        return std::make_unique<MemoryValuesReader>(values_);
    }
    std::vector<Extent> extents() const override { return {}; }

private:
    Values values_;
};

Box with_range(Box box, std::size_t axis, std::uint64_t first, std::uint64_t count) {
    box.start[axis] = first;
    box.shape[axis] = count;
    return box;
}

class TransferReader final : public ElementReader {
public:
    TransferReader(const Transfer& transfer, const Box& bounds, ReadContext& context)
        : transfer_(&transfer),
          bounds_(&bounds),
          from_(transfer.from, Box::whole(transfer.from.shape), context),
          fetched_(transfer.from.dtype),
          result_(transfer.from.dtype) {
        if (transfer.rest) {
            rest_.emplace(*transfer.rest, Box::whole(transfer.shape), context);
        }
    }

    void read(std::uint64_t first, std::size_t count, Values& out, std::size_t at) override {
        for (std::uint64_t done = 0; done < count; done += result_.size()) {
            const Box box = next_box(*bounds_, first + done, count - done);
            if (rest_) {
                rest_->read(box, result_);
            } else {
                result_.resize(box.count());
            }
            transfer_->source_id || transfer_->dealing.parts > 1 || transfer_->from_strategy.parts > 1
                ? take_by_id(box)
                : take_in_place(box);
            out.copy(at + done, result_, 0, result_.size());
        }
    }

private:
    /// A source row and its destination row in the result.
    using RowPair = std::pair<std::uint64_t, std::uint64_t>;

    void take_in_place(const Box& box) {
        if (const std::optional<Box> part = intersection(box, Box::whole(transfer_->from.shape))) {
            from_.read(*part, fetched_);
            for_each_range(*part, *part, box, [this](const ElementRange& range) {
                result_.copy(range.target, fetched_, range.source, range.count);
            });
        }
    }

    /// Sorted by source row.
    std::vector<RowPair> rows_for(const Box& box) const {
        std::vector<RowPair> rows;
        for (std::uint64_t row = 0; row < box.shape[transfer_->axis]; ++row) {
            const std::uint64_t id = transfer_->dealing.id_of(box.start[transfer_->axis] + row);
            const std::optional<std::uint64_t> source = transfer_->source_id ? transfer_->source_id(id) : id;
            if (source && *source < transfer_->from_strategy.rows) {
                rows.emplace_back(transfer_->from_strategy.row_of(*source), row);
            }
        }
        std::ranges::sort(rows);
        return rows;
    }

    void take_by_id(const Box& box) {
        const std::size_t axis = transfer_->axis;
        const std::optional<Box> shared =
            intersection(with_range(box, axis, 0, 1), Box::whole(transfer_->from.shape));
        if (!shared) {
            return;
        }
        // A row along a later axis is scattered: it has a stretch for each index on the earlier axes.
        Box stretch = *shared;
        Box target_stretch = with_range(box, axis, 0, 1);
        std::fill_n(stretch.shape.begin(), axis, 1);
        std::fill_n(target_stretch.shape.begin(), axis, 1);
        std::vector<ElementRange> in_a_stretch;
        for_each_range(stretch, stretch, target_stretch,
                       [&](const ElementRange& range) { in_a_stretch.push_back(range); });
        const std::uint64_t width = stretch.count();
        const std::uint64_t target_width = target_stretch.count();
        const std::uint64_t stretches = shared->count() / width;
        const std::vector<RowPair> rows = rows_for(box);
        for (std::span<const RowPair> left = rows; !left.empty();) {
            const std::span<const RowPair> batch = left.first(close_together(left, width * stretches));
            const std::uint64_t first = batch.front().first;
            const std::uint64_t fetched_rows = batch.back().first - first + 1;
            from_.read(with_range(*shared, axis, first, fetched_rows), fetched_);
            for (std::uint64_t outer = 0; outer < stretches; ++outer) {
                for (const auto& [source_row, row] : batch) {
                    const std::uint64_t to = ((outer * box.shape[axis]) + row) * target_width;
                    const std::uint64_t from = ((outer * fetched_rows) + source_row - first) * width;
                    for (const ElementRange& range : in_a_stretch) {
                        result_.copy(to + range.target, fetched_, from + range.source, range.count);
                    }
                }
            }
            left = left.subspan(batch.size());
        }
    }

    /// How many of the first rows to fetch with one read. A short gap is cheaper to read than to skip.
    static std::size_t close_together(std::span<const RowPair> rows, std::uint64_t width) {
        constexpr std::uint64_t kMostGap = 2048;
        constexpr std::uint64_t kMostFetched = limits::kMiB / 4;
        std::size_t count = 1;
        while (count < rows.size() && (rows[count].first - rows[count - 1].first - 1) * width <= kMostGap &&
               (rows[count].first - rows[0].first) * width < kMostFetched) {
            ++count;
        }
        return count;
    }

    const Transfer* transfer_;
    const Box* bounds_;
    VariableReader from_;
    std::optional<VariableReader> rest_;
    Values fetched_;
    Values result_;
};

class BlendReader final : public ElementReader {
public:
    BlendReader(const Blend& blend, const Box& bounds, ReadContext& context) : bounds_(&bounds) {
        parts_.reserve(blend.size());
        for (const Variable& part : blend) {
            parts_.emplace_back(VariableReader(part, Box::whole(part.shape), context), Values(part.dtype));
        }
        // Doubles may overflow in a sum. Scaling by a power of two prevents that, and is exact.
        if (std::ranges::count(blend, DType::Float64, &Variable::dtype) > 0) {
            scale_ = 1 / static_cast<double>(std::bit_ceil(blend.size()));
        }
    }

    void read(std::uint64_t first, std::size_t count, Values& out, std::size_t at) override {
        constexpr std::uint64_t kMostAtOnce = 32'768;
        for (std::uint64_t done = 0; done < count; done += sums_.size()) {
            const Box box = next_box(*bounds_, first + done, std::min(count - done, kMostAtOnce));
            sums_.assign(box.count(), -0.0);  // Adding to +0 would lose the sign of a zero.
            for (auto& [reader, values] : parts_) {
                reader.read(box, values);
                accumulate(values, scale_, sums_);
            }
            if (parts_.size() > 1) {
                const double divisor = scale_ * static_cast<double>(parts_.size());
                std::ranges::for_each(sums_, [divisor](double& sum) { sum /= divisor; });
            }
            narrow(sums_, out, at + done);
        }
    }

private:
    const Box* bounds_;
    std::vector<std::pair<VariableReader, Values>> parts_;
    double scale_ = 1;
    std::vector<double> sums_;
};

/// One box of the values that a `Reader` computes.
template <typename Reader, typename Inputs>
class ComputedSource final : public Source {
public:
    ComputedSource(std::shared_ptr<const Inputs> inputs, Box box)
        : inputs_(std::move(inputs)), box_(std::move(box)) {}

    std::unique_ptr<ElementReader> open(ReadContext& context) const override {
        return std::make_unique<Reader>(*inputs_, box_, context);
    }
    std::vector<Extent> extents() const override { return {}; }

private:
    std::shared_ptr<const Inputs> inputs_;
    Box box_;
};

}  // namespace

std::uint64_t PartitionStrategy::id_of(std::uint64_t row) const {
    const std::uint64_t shorter = rows / parts;
    const std::uint64_t in_longer = (rows % parts) * (shorter + 1);
    const std::uint64_t part =
        row < in_longer ? row / (shorter + 1) : (rows % parts) + ((row - in_longer) / shorter);
    return ((row - first_row_of(part)) * parts) + part;
}

SourcePtr zero_source() {
    return std::make_shared<ZeroSource>();
}

SourcePtr constant_source(double value) {
    return std::make_shared<ConstantSource>(value);
}

SourcePtr memory_source(Values values) {
    return std::make_shared<MemorySource>(std::move(values));
}

SourcePtr transfer_source(std::shared_ptr<const Transfer> transfer, Box box) {
    return std::make_shared<ComputedSource<TransferReader, Transfer>>(std::move(transfer), std::move(box));
}

SourcePtr blend_source(std::shared_ptr<const Blend> blend, Box box) {
    return std::make_shared<ComputedSource<BlendReader, Blend>>(std::move(blend), std::move(box));
}

Variable converted(const Variable& variable, DType dtype) {
    if (variable.dtype == dtype || kind_of(variable.dtype) != DTypeKind::Float ||
        kind_of(dtype) != DTypeKind::Float) {
        return variable;
    }
    Variable result = variable;
    const Box whole = Box::whole(variable.shape);
    result.dtype = dtype;
    result.pieces = {
        {.box = whole, .source = blend_source(std::make_shared<const Blend>(1, variable), whole)}};
    return result;
}

}  // namespace ckptscope
