#include <algorithm>

#include "core/base/limits.h"
#include "core/codec/byte_cursor.h"
#include "core/formats/paddle/parameter_file.h"

namespace ckptscope::paddle {
namespace {

constexpr std::uint64_t kIndexBytes = 4;

/// Visits each stored value of the lines from `first_line` up to `end_line`, with its number and its position
/// in the dense matrix.
template <typename Visit>
void for_each_stored(const SparseMatrix& matrix, ReadContext& context, std::uint64_t first_line,
                     std::uint64_t end_line, const Visit& visit) {
    ByteCursor offsets(context.files(), matrix.offsets());
    ByteCursor places(context.files(), matrix.places());
    const std::uint64_t line_length = matrix.shape.at(matrix.by_row ? 1 : 0);
    offsets.skip(first_line * kIndexBytes);
    std::uint64_t stored = offsets.read_fixed<std::uint32_t>();
    places.skip(stored * kIndexBytes);
    for (std::uint64_t line = first_line; line < end_line; ++line) {
        context.job().throw_if_cancelled();
        const std::uint64_t end = offsets.read_fixed<std::uint32_t>();
        if (end < stored || end > matrix.count || (line == 0 && stored != 0) ||
            (line + 1 == matrix.lines() && end != matrix.count)) {
            throw offsets.damage("the sparse offsets do not rise from zero to the number of values");
        }
        for (; stored < end; ++stored) {
            const std::uint64_t place = places.read_fixed<std::uint32_t>();
            if (place >= line_length) {
                throw places.damage("a sparse index lies outside the matrix");
            }
            visit(stored, matrix.by_row ? (line * line_length) + place : (place * matrix.lines()) + line);
        }
    }
}

/// Serves reads from a dense band of bounded size. Filling one takes a pass over all indices of a CSC matrix,
/// so its bands are long.
class SparseReader final : public ElementReader {
public:
    SparseReader(const SparseMatrix& matrix, ReadContext& context) : matrix_(&matrix), context_(&context) {}

    void read(std::uint64_t first, std::size_t count, Values& out, std::size_t at) override {
        if (!band_ || first < band_start_ || first + count > band_start_ + band_->size()) {
            const std::uint64_t least = matrix_->by_row ? 0 : 4 * limits::kMiB;
            fill(out.dtype(), first, std::min(std::max(count, least), element_count(matrix_->shape) - first));
        }
        out.copy(at, *band_, first - band_start_, count);
    }

private:
    void fill(DType dtype, std::uint64_t first, std::uint64_t count) {
        Values band(dtype, count);
        ByteCursor values(context_->files(), matrix_->values);
        const std::uint64_t columns = matrix_->shape.at(1);
        const std::uint64_t first_line = matrix_->by_row ? first / columns : 0;
        const std::uint64_t end_line = matrix_->by_row ? ((first + count - 1) / columns) + 1 : columns;
        for_each_stored(*matrix_, *context_, first_line, end_line,
                        [&](std::uint64_t stored, std::uint64_t position) {
                            if (position >= first && position - first < count) {
                                values.seek(matrix_->values.offset + (stored * width_of(dtype)));
                                values.read(band.bytes(position - first, 1));
                            }
                        });
        band_ = std::make_unique<Values>(std::move(band));
        band_start_ = first;
    }

    const SparseMatrix* matrix_;
    ReadContext* context_;
    std::unique_ptr<Values> band_;
    std::uint64_t band_start_ = 0;
};

class SparseSource final : public Source {
public:
    explicit SparseSource(SparseMatrix matrix) : matrix_(std::move(matrix)) {}

    std::unique_ptr<ElementReader> open(ReadContext& context) const override {
        return std::make_unique<SparseReader>(matrix_, context);
    }
    std::vector<Extent> extents() const override { return {matrix_.extent()}; }
    void check_encoding(ReadContext& context) const override {
        for_each_stored(matrix_, context, 0, matrix_.lines(), [](std::uint64_t, std::uint64_t) {});
    }

private:
    SparseMatrix matrix_;
};

bool rises_from_zero_to(const Extent& offsets, std::uint64_t last) {
    OpenFiles files;
    ByteCursor cursor(files, offsets);
    auto previous = cursor.read_fixed<std::uint32_t>();
    bool rising = previous == 0;
    while (rising && !cursor.at_end()) {
        const auto next = cursor.read_fixed<std::uint32_t>();
        rising = next >= previous && next <= last;
        previous = next;
    }
    return rising && previous == last;
}

}  // namespace

Extent SparseMatrix::offsets() const {
    return values.part(values.length + (by_row ? 0 : count * kIndexBytes), (lines() + 1) * kIndexBytes);
}

Extent SparseMatrix::places() const {
    return values.part(values.length + (by_row ? offsets().length : 0), count * kIndexBytes);
}

Extent SparseMatrix::extent() const {
    return values.part(0, values.length + offsets().length + places().length);
}

SourcePtr sparse_source(SparseMatrix matrix) {
    return std::make_shared<SparseSource>(std::move(matrix));
}

bool looks_like_sparse_indices(const Extent& tail, std::uint64_t count) {
    const std::uint64_t places_bytes = count * kIndexBytes;
    if (tail.length % kIndexBytes != 0 || tail.length < places_bytes + (2 * kIndexBytes)) {
        return false;
    }
    const std::uint64_t offsets_bytes = tail.length - places_bytes;
    return rises_from_zero_to(tail.part(0, offsets_bytes), count) ||
           rises_from_zero_to(tail.part(places_bytes, offsets_bytes), count);
}

}  // namespace ckptscope::paddle
