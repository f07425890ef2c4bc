#include <algorithm>
#include <array>
#include <limits>

#include "core/codec/byte_cursor.h"
#include "core/codec/crc32c.h"
#include "core/formats/tensorflow/v2_bundle.h"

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

/// A varint length for each element, a checksum of the lengths, then all the bytes.
std::uint32_t sum_strings(const StoredTensor& tensor, ReadContext& context) {
    ByteCursor cursor(context.files(), tensor.extent);
    std::uint32_t crc = 0;
    for (std::uint64_t element = 0; element < tensor.count; ++element) {
        crc = add_string_length(crc, next_length(cursor, element, context.job()), tensor.order);
    }
    return context.sum(cursor.skip(cursor.remaining()), crc);
}

/// For each element a varint length, a message and a running checksum.
std::uint32_t sum_variants(const StoredTensor& tensor, ReadContext& context) {
    ByteCursor cursor(context.files(), tensor.extent);
    std::uint32_t crc = 0;
    for (std::uint64_t element = 0; element < tensor.count; ++element) {
        const std::uint64_t length = cursor.read_varint();
        crc = context.sum(cursor.skip(length), add_number(crc, length, tensor.order));
        crc = context.sum(cursor.skip(sizeof(std::uint32_t)), crc);
    }
    return crc;
}

class EncodedSource final : public Source {
public:
    explicit EncodedSource(StoredTensor tensor) : tensor_(std::move(tensor)) {}

    const StoredTensor& tensor() const { return tensor_; }

    std::unique_ptr<ElementReader> open(ReadContext& context) const override {
        if (tensor_.is_variant) {
            throw unsupported(tensor_.extent.file->path(), "a variant cannot be decoded");
        }
        return std::make_unique<StringReader>(tensor_, context);
    }
    std::vector<Extent> extents() const override { return {tensor_.extent}; }
    bool can_seek() const override { return false; }
    void check_encoding(ReadContext& context) const override {
        if ((tensor_.is_variant ? sum_variants : sum_strings)(tensor_, context) != tensor_.crc) {
            throw Checksum{.extent = tensor_.extent}.mismatch();
        }
    }

private:
    StoredTensor tensor_;
};

}  // namespace

SourcePtr encoded_source(StoredTensor tensor) {
    return std::make_shared<EncodedSource>(std::move(tensor));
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
