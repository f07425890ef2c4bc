#include "core/formats/numpy/pickled_array.h"

#include <ranges>

#include "core/codec/byte_cursor.h"
#include "core/formats/view_source.h"
#include "core/model/source/plain_source.h"
#include "core/model/source/variable_reader.h"

namespace ckptscope::numpy {
namespace {

/// Decodes UTF-8 in which each code point is a byte.
class Latin1Reader final : public ElementReader {
public:
    Latin1Reader(const Extent& text, ReadContext& context)
        : cursor_(context.files(), text), context_(&context) {}

    void read(std::uint64_t first, std::size_t count, Values& out, std::size_t at) override {
        pass_to(first * width_of(out.dtype()));
        for (MutableBytes rest = out.bytes(at, count); !rest.empty();) {
            const Bytes next = take(rest.size());
            std::ranges::copy(next, rest.begin());
            rest = rest.subspan(next.size());
        }
    }

    void require_size(std::uint64_t bytes) {
        pass_to(bytes);
        if (!unread_.empty() || !cursor_.at_end()) {
            throw cursor_.damage("its data is longer than its shape");
        }
    }

private:
    void pass_to(std::uint64_t position) {
        while (position_ < position) {
            take(position - position_);
        }
    }

    Bytes take(std::uint64_t most) {
        if (unread_.empty()) {
            decode_block();
        }
        const Bytes taken = unread_.first(std::min(most, unread_.size()));
        unread_ = unread_.subspan(taken.size());
        position_ += taken.size();
        return taken;
    }

    void decode_block() {
        constexpr std::uint64_t kBlockBytes = std::uint64_t{64} * 1024;
        context_->job().throw_if_cancelled();
        if (cursor_.at_end()) {
            throw cursor_.damage("its data is shorter than its shape");
        }
        block_ = cursor_.read_string(std::min(kBlockBytes, cursor_.remaining()));
        if (static_cast<unsigned char>(block_.back()) >= 0xC0) {
            block_ += cursor_.read_fixed<char>();
        }
        // In place, and without a branch, as the top bit of a weight's byte is a coin toss.
        const std::span<char> bytes(block_);
        std::size_t size = 0;
        unsigned before = 0;
        unsigned faults = 0;
        for (const char each : bytes) {
            const unsigned byte = static_cast<unsigned char>(each);
            const auto follows = static_cast<unsigned>(before >= 0xC0);
            faults |= (follows ^ static_cast<unsigned>(byte >> 6U == 2)) |
                      static_cast<unsigned>(byte - 0xC0 < 2) | static_cast<unsigned>(byte > 0xC3);
            bytes[size] = static_cast<char>(byte | ((before & follows) << 6U));
            size += static_cast<std::size_t>(byte < 0xC0);
            before = byte;
        }
        if (faults != 0) {
            throw cursor_.damage("its data is not the text that protocol 2 makes of bytes");
        }
        unread_ = bytes_of(block_).first(size);
    }

    ByteCursor cursor_;
    ReadContext* context_;
    std::string block_;
    Bytes unread_;
    std::uint64_t position_ = 0;
};

class Latin1Source final : public Source {
public:
    Latin1Source(Extent text, std::uint64_t bytes, std::optional<Checksum> checksum)
        : text_(std::move(text)), bytes_(bytes), checksum_(std::move(checksum)) {}

    std::unique_ptr<ElementReader> open(ReadContext& context) const override {
        return std::make_unique<Latin1Reader>(text_, context);
    }
    std::vector<Extent> extents() const override { return {text_}; }
    bool can_seek() const override { return false; }
    std::optional<Checksum> checksum() const override { return checksum_; }
    void check_encoding(ReadContext& context) const override {
        Latin1Reader(text_, context).require_size(bytes_);
    }

private:
    Extent text_;
    std::uint64_t bytes_;
    std::optional<Checksum> checksum_;
};

std::vector<std::uint64_t> reversed(const std::vector<std::uint64_t>& numbers) {
    return {numbers.rbegin(), numbers.rend()};
}

/// Neighbours in a row lie far apart in the file, so it fetches a band of rows at a time.
class ColumnMajorReader final : public ElementReader {
public:
    ColumnMajorReader(const Variable& stored, ReadContext& context)
        : whole_(Box::whole(reversed(stored.shape))),
          // Where each band costs a pass over all the data, there had better be few.
          bands_(whole_, std::uint64_t{1} << (stored.pieces[0].source->can_seek() ? 20U : 24U)),
          reader_(stored, Box::whole(stored.shape), context),
          band_(stored.dtype) {}

    void read(std::uint64_t first, std::size_t count, Values& out, std::size_t at) override {
        while (count > 0) {
            if (first < band_start_ || first - band_start_ >= band_.size()) {
                load_band_of(first);
            }
            const std::size_t taken = std::min(count, band_.size() - (first - band_start_));
            gather(first - band_start_, out.bytes(at, taken));
            first += taken;
            at += taken;
            count -= taken;
        }
    }

private:
    void load_band_of(std::uint64_t position) {
        const auto start_of = [this](std::uint64_t band) { return whole_.position_of(bands_[band].start); };
        const auto numbers = std::views::iota(std::uint64_t{0}, bands_.size());
        const std::uint64_t number = *std::ranges::upper_bound(numbers, position, {}, start_of) - 1;
        const Box box = bands_[number];
        band_start_ = std::numeric_limits<std::uint64_t>::max();
        reader_.read({.start = reversed(box.start), .shape = reversed(box.shape)}, band_);
        band_start_ = start_of(number);
        band_shape_ = box.shape;
    }

    void gather(std::uint64_t first, MutableBytes out) const {
        const std::size_t width = width_of(band_.dtype());
        const std::uint64_t row = band_shape_.back();
        const std::uint64_t stride = band_.size() / row;
        while (!out.empty()) {
            const Index index = unflatten(first, band_shape_);
            std::uint64_t from = Box::whole(reversed(band_shape_)).position_of(reversed(index));
            for (std::uint64_t column = index.back(); column < row && !out.empty();
                 ++column, ++first, from += stride) {
                std::ranges::copy(band_.bytes().subspan(from * width, width), out.begin());
                out = out.subspan(width);
            }
        }
    }

    Box whole_;
    Chunks bands_;
    VariableReader reader_;
    /// Column-major, as it is stored.
    Values band_;
    Shape band_shape_;
    std::uint64_t band_start_ = 0;
};

class JoinedReader final : public ElementReader {
public:
    JoinedReader(std::span<const Variable> parts, ReadContext& context) : parts_(parts), context_(&context) {}

    void read(std::uint64_t first, std::size_t count, Values& out, std::size_t at) override {
        for (const Variable& part : parts_) {
            if (count > 0 && first < part.count()) {
                if (current_ != &part) {
                    reader_ = part.pieces[0].source->open(*context_);
                    current_ = &part;
                }
                const std::size_t taken = std::min(count, part.count() - first);
                reader_->read(first, taken, out, at);
                at += taken;
                count -= taken;
            }
            first -= std::min(first, part.count());
        }
    }

private:
    std::span<const Variable> parts_;
    ReadContext* context_;
    const Variable* current_ = nullptr;
    std::unique_ptr<ElementReader> reader_;
};

/// Elements that lie in other variables, each of one piece.
class DerivedSource : public Source {
public:
    explicit DerivedSource(std::vector<Variable> parts) : parts_(std::move(parts)) {}

    std::vector<Extent> extents() const final {
        std::vector<Extent> all;
        for (const Variable& part : parts_) {
            std::ranges::copy(part.pieces[0].source->extents(), std::back_inserter(all));
        }
        return all;
    }
    bool can_seek() const final {
        return std::ranges::all_of(parts_,
                                   [](const Variable& part) { return part.pieces[0].source->can_seek(); });
    }
    std::size_t slice_count() const final { return parts_.size(); }
    void check_encoding(ReadContext& context) const final {
        for (const Variable& part : parts_) {
            part.pieces[0].source->check_encoding(context);
        }
    }

protected:
    std::span<const Variable> parts() const { return parts_; }

private:
    std::vector<Variable> parts_;
};

class ColumnMajorSource final : public DerivedSource {
public:
    using DerivedSource::DerivedSource;

    std::unique_ptr<ElementReader> open(ReadContext& context) const override {
        return std::make_unique<ColumnMajorReader>(parts().front(), context);
    }
    std::optional<Checksum> checksum() const override { return parts().front().pieces[0].source->checksum(); }
};

class JoinedSource final : public DerivedSource {
public:
    using DerivedSource::DerivedSource;

    std::unique_ptr<ElementReader> open(ReadContext& context) const override {
        return std::make_unique<JoinedReader>(parts(), context);
    }
};

}  // namespace

std::optional<Variable> pickled_variable(const pickle::Array& array, DType dtype,
                                         const std::optional<Checksum>& checksum) {
    if (!is_possible(array.shape)) {
        return std::nullopt;
    }
    if (dtype == DType::Opaque || (array.is_latin1 && array.is_big_endian)) {
        return variable_over(std::make_shared<PlainSource>(array.data, checksum), DType::Opaque, array.shape);
    }
    const std::uint64_t bytes = element_count(array.shape) * width_of(dtype);
    if (array.data.length < bytes || array.data.length > (array.is_latin1 ? 2 * bytes : bytes)) {
        return std::nullopt;
    }
    SourcePtr source = std::make_shared<PlainSource>(
        array.data, checksum, array.is_big_endian ? std::endian::big : std::endian::little);
    if (array.is_latin1) {
        source = std::make_shared<Latin1Source>(array.data, bytes, checksum);
    }
    if (array.is_column_major && array.shape.size() > 1) {
        source = std::make_shared<ColumnMajorSource>(
            std::vector{variable_over(source, dtype, reversed(array.shape))});
    }
    return variable_over(std::move(source), dtype, array.shape);
}

SourcePtr joined_source(std::vector<Variable> parts) {
    return std::make_shared<JoinedSource>(std::move(parts));
}

}  // namespace ckptscope::numpy
