#include "core/formats/view_source.h"

#include <ranges>

#include "core/model/source/plain_source.h"

namespace ckptscope {
namespace {

/// The number of elements spanned from the view's first to its last. Nothing on overflow.
std::optional<std::uint64_t> reach_of(const View& view) {
    if (element_count(view.shape) == 0) {
        return 0;
    }
    std::uint64_t reach = 1;
    for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
        const std::optional<std::uint64_t> more = checked_product(view.shape[axis] - 1, view.strides[axis]);
        if (!more || __builtin_add_overflow(reach, *more, &reach)) {
            return std::nullopt;
        }
    }
    return reach;
}

bool is_row_major(const View& view) {
    const Index dense = row_major_strides(view.shape);
    return std::ranges::all_of(std::views::iota(std::size_t{0}, dense.size()), [&](std::size_t axis) {
        return view.shape[axis] == 1 || view.strides[axis] == dense[axis];
    });
}

void negate(MutableBytes number, DTypeKind kind) {
    if (kind == DTypeKind::Float || kind == DTypeKind::Complex) {
        number.back() ^= std::byte{0x80};
        return;
    }
    std::uint64_t bits = 0;
    std::memcpy(&bits, number.data(), number.size());
    std::ranges::copy(bytes_of(-bits).first(number.size()), number.begin());
}

/// Turns stored elements into their values.
void decode(const View& view, MutableBytes bytes) {
    if (view.order == std::endian::big) {
        swap_byte_order(bytes, view.dtype);
    }
    const DTypeKind kind = kind_of(view.dtype);
    const std::size_t parts = kind == DTypeKind::Complex ? 2 : 1;
    const std::size_t word = width_of(view.dtype) / parts;
    for (std::size_t index = 0; (view.is_negated || view.is_conjugated) && index < bytes.size() / word;
         ++index) {
        if (view.is_negated != (view.is_conjugated && index % parts == 1)) {
            negate(bytes.subspan(index * word, word), kind);
        }
    }
}

class DenseReader final : public ElementReader {
public:
    DenseReader(const View& view, OpenFiles& files) : view_(&view), files_(&files) {}

    void read(std::uint64_t first, std::size_t count, Values& out, std::size_t at) override {
        const Extent& stored = view_->blob.bytes;
        files_->read(stored.file, stored.offset + ((view_->offset + first) * width_of(view_->dtype)),
                     out.bytes(at, count));
        decode(*view_, out.bytes(at, count));
    }

private:
    const View* view_;
    OpenFiles* files_;
};

/// Adjacent elements of a row may be stored far apart, so this reads a band of rows at a time, in blob order.
class StridedReader final : public ElementReader {
public:
    StridedReader(const View& view, ReadContext& context)
        : view_(&view),
          context_(&context),
          width_(width_of(view.dtype)),
          bands_(Box::whole(view.shape), band_elements(view)),
          window_(view.dtype) {}

    void read(std::uint64_t first, std::size_t count, Values& out, std::size_t at) override {
        std::uint64_t position = first * width_;
        for (MutableBytes rest = out.bytes(at, count); !rest.empty();) {
            if (position < band_start_ || position - band_start_ >= band_.size()) {
                load_band_of(position / width_);
            }
            const Bytes ready = Bytes(band_).subspan(position - band_start_);
            const std::size_t taken = std::min(ready.size(), rest.size());
            std::ranges::copy(ready.first(taken), rest.begin());
            rest = rest.subspan(taken);
            position += taken;
        }
    }

private:
    struct Axis {
        std::uint64_t length;
        /// The strides in the blob and in the band.
        std::uint64_t from;
        std::uint64_t to;

        std::uint64_t reach() const { return (length - 1) * from; }
    };

    /// If each band needs a pass over all the bytes, use few bands.
    static std::uint64_t band_elements(const View& view) {
        const std::uint64_t bytes = std::uint64_t{1} << (view.blob.packed ? 25U : 22U);
        return view.decoder ? std::uint64_t{1} << 24U : bytes / width_of(view.dtype);
    }

    void load_band_of(std::uint64_t element) {
        const Box whole = Box::whole(view_->shape);
        const auto start_of = [&](std::uint64_t band) { return whole.position_of(bands_[band].start); };
        const auto numbers = std::views::iota(std::uint64_t{0}, bands_.size());
        const auto after = std::ranges::upper_bound(numbers, element, {}, start_of);
        const auto number = static_cast<std::uint64_t>(after - numbers.begin()) - 1;
        const Box box = bands_[number];
        const Index dense = row_major_strides(box.shape);
        std::uint64_t from = view_->offset;
        axes_.clear();
        for (std::size_t axis = 0; axis < box.rank(); ++axis) {
            axes_.push_back({.length = box.shape[axis], .from = view_->strides[axis], .to = dense[axis]});
            from += box.start[axis] * view_->strides[axis];
        }
        std::ranges::sort(axes_, std::greater(), &Axis::reach);
        band_start_ = std::numeric_limits<std::uint64_t>::max();
        band_.resize(box.count() * width_);
        decoder_ = view_->decoder ? view_->decoder->open(*context_) : nullptr;  // It reads only forwards.
        fetch(from, 0);
        decode(*view_, band_);
        band_start_ = start_of(number) * width_;
    }

    /// Halves the axis with the widest span until the gaps are small enough to cover with one read.
    void fetch(std::uint64_t from, std::uint64_t to) {
        constexpr std::uint64_t kMostRead = std::uint64_t{256} * 1024;
        constexpr std::uint64_t kFreeGap = 1024;
        std::uint64_t reach = 1;
        std::uint64_t count = 1;
        for (const Axis& axis : axes_) {
            reach += axis.reach();
            count *= axis.length;
        }
        if (reach <= std::min(kMostRead, (16 * count) + kFreeGap)) {
            context_->job().throw_if_cancelled();
            window_.resize(reach);
            if (decoder_) {
                decoder_->read(from, reach, window_, 0);
            } else {
                context_->files().read(view_->blob.bytes.file, view_->blob.bytes.offset + (from * width_),
                                       window_.bytes(0, reach));
            }
            scatter(axes_, window_.bytes(), 0, to);
            return;
        }
        Axis& widest = *std::ranges::max_element(axes_, {}, &Axis::reach);
        const std::uint64_t length = widest.length;
        const std::uint64_t half = length / 2;
        widest.length = half;
        fetch(from, to);
        widest.length = length - half;
        fetch(from + (half * widest.from), to + (half * widest.to));
        widest.length = length;
    }

    void scatter(std::span<const Axis> axes, Bytes window, std::uint64_t from, std::uint64_t to) {
        const Axis axis = axes.front();
        for (std::uint64_t index = 0; index < axis.length; ++index, from += axis.from, to += axis.to) {
            if (axes.size() > 1) {
                scatter(axes.subspan(1), window, from, to);
            } else {
                std::memcpy(&band_[to * width_], &window[from * width_], width_);
            }
        }
    }

    const View* view_;
    ReadContext* context_;
    std::size_t width_;
    Chunks bands_;
    std::vector<Axis> axes_;
    std::unique_ptr<ElementReader> decoder_;
    Values window_;
    std::vector<std::byte> band_;
    /// In bytes.
    std::uint64_t band_start_ = 0;
};

}  // namespace

bool View::fits() const {
    const std::optional<std::uint64_t> reach =
        is_possible(shape) && strides.size() == shape.size() ? reach_of(*this) : std::nullopt;
    return reach && (reach == 0U || fits_within(offset, *reach, blob.bytes.length / width_of(dtype)));
}

bool View::is_plain() const {
    return is_row_major(*this) && order == std::endian::little && !is_conjugated && !is_negated && !decoder &&
           !blob.packed;
}

Index row_major_strides(const Shape& shape) {
    Index strides(shape.size(), 1);
    for (std::size_t axis = shape.size(); axis-- > 1;) {
        strides[axis - 1] = strides[axis] * std::max<std::uint64_t>(shape[axis], 1);
    }
    return strides;
}

Index column_major_strides(Shape shape) {
    std::ranges::reverse(shape);
    Index strides = row_major_strides(shape);
    std::ranges::reverse(strides);
    return strides;
}

std::unique_ptr<ElementReader> ViewSource::open(ReadContext& context) const {
    context.will_read_under(view_.blob.checksum);
    if (element_count(view_.shape) == 0 || is_row_major(view_)) {
        return view_.decoder ? view_.decoder->open(context)
                             : std::make_unique<DenseReader>(view_, context.files());
    }
    return std::make_unique<StridedReader>(view_, context);
}

std::optional<std::vector<Extent>> ViewSource::element_bytes(ReadContext& /*context*/) const {
    return view_.is_plain() ? std::optional(extents()) : std::nullopt;
}

void ViewSource::check_encoding(ReadContext& context) const {
    if (view_.decoder) {
        view_.decoder->check_encoding(context);
    }
}

std::vector<Extent> ViewSource::extents() const {
    const std::uint64_t bytes = reach_of(view_).value() * width_of(view_.dtype);
    const std::uint64_t skip = bytes > 0 ? view_.offset * width_of(view_.dtype) : 0;
    return {view_.blob.packed.value_or(view_.blob.bytes.part(skip, bytes))};
}

Variable variable_over(SourcePtr source, DType dtype, const Shape& shape) {
    return {
        .dtype = dtype, .shape = shape, .pieces = {{.box = Box::whole(shape), .source = std::move(source)}}};
}

Variable trailing_bytes(const Extent& tail) {
    Variable variable = variable_over(std::make_shared<PlainSource>(tail), DType::Opaque, {tail.length});
    variable.role = Role::Bookkeeping;
    return variable;
}

}  // namespace ckptscope
