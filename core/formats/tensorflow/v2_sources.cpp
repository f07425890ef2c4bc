#include "core/formats/tensorflow/v2_sources.h"

#include <algorithm>
#include <array>
#include <limits>

#include "core/codec/byte_cursor.h"
#include "core/codec/crc32c.h"
#include "core/formats/errors.h"

namespace ckptscope::tensorflow {
namespace {

constexpr std::uint64_t kElementsBetweenChecks = 4096;

template <typename T>
std::uint32_t add_number(std::uint32_t crc, T number, std::endian order) {
    auto bytes = std::bit_cast<std::array<std::byte, sizeof(T)>>(number);
    if (order == std::endian::big) {
        std::ranges::reverse(bytes);
    }
    return crc32c(bytes, crc);
}

std::uint64_t next_length(ByteCursor& cursor, std::uint64_t element, const JobContext& job) {
    if (element % kElementsBetweenChecks == 0) {
        job.throw_if_cancelled();
    }
    return cursor.read_varint();
}

class StringReader final : public ElementReader {
public:
    StringReader(const StoredTensor& tensor, ReadContext& context)
        : lengths_(context.files(), tensor.extent),
          text_(context.files(), tensor.extent),
          context_(&context) {
        for (std::uint64_t element = 0; element < tensor.count; ++element) {
            next_length(text_, element, context.job());
        }
        text_.skip(sizeof(std::uint32_t));
    }

    void read(std::uint64_t first, std::size_t count, Values& out, std::size_t at) override {
        for (; next_ < first + count; ++next_) {
            const std::uint64_t length = next_length(lengths_, next_, context_->job());
            if (next_ < first) {
                text_.skip(length);
            } else {
                out.string(at + (next_ - first)) = text_.read_string(length);
            }
        }
    }

private:
    ByteCursor lengths_;
    ByteCursor text_;
    ReadContext* context_;
    std::uint64_t next_ = 0;
};

class EncodedSource : public Source {
public:
    explicit EncodedSource(StoredTensor tensor) : tensor_(std::move(tensor)) {}

    std::vector<Extent> extents() const final { return {tensor_.extent}; }
    bool can_seek() const final { return false; }

    void check_encoding(ReadContext& context) const final {
        ByteCursor cursor(context.files(), tensor_.extent);
        if (sum(cursor, context) != tensor_.crc) {
            throw Checksum{.extent = tensor_.extent}.mismatch();
        }
    }

    const StoredTensor& tensor() const { return tensor_; }

private:
    virtual std::uint32_t sum(ByteCursor& cursor, ReadContext& context) const = 0;

    StoredTensor tensor_;
};

class StringSource final : public EncodedSource {
public:
    using EncodedSource::EncodedSource;

    std::unique_ptr<ElementReader> open(ReadContext& context) const override {
        return std::make_unique<StringReader>(tensor(), context);
    }

private:
    std::uint32_t sum(ByteCursor& cursor, ReadContext& context) const override {
        std::uint32_t crc = 0;
        for (std::uint64_t element = 0; element < tensor().count; ++element) {
            crc = add_string_length(crc, next_length(cursor, element, context.job()), tensor().order);
        }
        return context.sum(cursor.skip(cursor.remaining()), crc);
    }
};

class VariantSource final : public EncodedSource {
public:
    using EncodedSource::EncodedSource;

    std::unique_ptr<ElementReader> open(ReadContext& /*context*/) const override {
        throw unsupported(tensor().extent.file->path(), "a variant cannot be decoded");
    }

private:
    std::uint32_t sum(ByteCursor& cursor, ReadContext& context) const override {
        std::uint32_t crc = 0;
        for (std::uint64_t element = 0; element < tensor().count; ++element) {
            const std::uint64_t length = cursor.read_varint();
            crc = context.sum(cursor.skip(length), add_number(crc, length, tensor().order));
            crc = context.sum(cursor.skip(sizeof(std::uint32_t)), crc);
        }
        return crc;
    }
};

}  // namespace

SourcePtr string_source(StoredTensor tensor) {
    return std::make_shared<StringSource>(std::move(tensor));
}

SourcePtr variant_source(StoredTensor tensor) {
    return std::make_shared<VariantSource>(std::move(tensor));
}

const StoredTensor* encoded_tensor(const Source& source) {
    const auto* encoded = dynamic_cast<const EncodedSource*>(&source);
    return encoded != nullptr ? &encoded->tensor() : nullptr;
}

std::uint32_t add_string_length(std::uint32_t crc, std::uint64_t length, std::endian order) {
    return length <= std::numeric_limits<std::uint32_t>::max()
               ? add_number(crc, static_cast<std::uint32_t>(length), order)
               : add_number(crc, length, order);
}

}  // namespace ckptscope::tensorflow
