#include "core/codec/byte_cursor.h"
#include "core/formats/numpy/npy_array.h"
#include "core/formats/view_source.h"
#include "core/model/source/plain_source.h"

namespace ckptscope::numpy {
namespace {

/// Decodes UTF-8 in which each code point is a byte.
class Latin1Reader final : public ElementReader {
public:
    Latin1Reader(const Source& source, const Extent& text, std::uint64_t bytes, ReadContext& context)
        : source_(&source), bytes_(bytes), cursor_(context.files(), text), context_(&context) {}

    void read(std::uint64_t first, std::size_t count, Values& out, std::size_t at) override {
        pass_to(first * width_of(out.dtype()));
        for (MutableBytes rest = out.bytes(at, count); !rest.empty();) {
            const Bytes next = take(rest.size());
            std::ranges::copy(next, rest.begin());
            rest = rest.subspan(next.size());
        }
        if (position_ == bytes_ && context_->deferred() != nullptr) {
            read_to_end();
            context_->deferred()->decoded.insert(source_);
        }
    }

    void read_to_end() {
        pass_to(bytes_);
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
        // In place and branchless, since the top bit of a weight's byte is random.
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
            throw cursor_.damage("its data is not valid for bytes that protocol 2 stores as text");
        }
        unread_ = bytes_of(block_).first(size);
    }

    const Source* source_;
    std::uint64_t bytes_;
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
        context.will_read_under(checksum_);
        return std::make_unique<Latin1Reader>(*this, text_, bytes_, context);
    }
    std::vector<Extent> extents() const override { return {text_}; }
    bool can_seek() const override { return false; }
    std::optional<Checksum> checksum() const override { return checksum_; }
    void check_encoding(ReadContext& context) const override {
        if (!context.has_decoded(*this)) {
            Latin1Reader(*this, text_, bytes_, context).read_to_end();
        }
    }

private:
    Extent text_;
    std::uint64_t bytes_;
    std::optional<Checksum> checksum_;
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
    const std::endian order = array.is_big_endian ? std::endian::big : std::endian::little;
    SourcePtr source = array.is_latin1
                           ? SourcePtr(std::make_shared<Latin1Source>(array.data, bytes, checksum))
                           : std::make_shared<PlainSource>(array.data, checksum, order);
    if (array.is_column_major && array.shape.size() > 1) {
        View view{.blob = {.bytes = array.data, .checksum = checksum},
                  .dtype = dtype,
                  .shape = array.shape,
                  .strides = column_major_strides(array.shape),
                  .order = order};
        if (array.is_latin1) {
            view.blob.packed = array.data;
            view.decoder = source;
        }
        source = std::make_shared<ViewSource>(std::move(view));
    }
    return variable_over(std::move(source), dtype, array.shape);
}

}  // namespace ckptscope::numpy
