#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <vector>

#include "core/model/source/read_context.h"
#include "core/model/tensor/values.h"

namespace ckptscope {

struct StoredEncoding;

/// Reads the elements of one piece, numbered in the piece's own row-major order.
class ElementReader {
public:
    virtual ~ElementReader() = default;
    /// Reads `count` elements, starting at number `first`, into `out` at index `at`. If the source cannot
    /// seek, `first` is never before the end of the previous read.
    virtual void read(std::uint64_t first, std::size_t count, Values& out, std::size_t at) = 0;
};

/// Where a piece's elements come from. Constructing one reads nothing. Thread-safe.
class Source {
public:
    virtual ~Source() = default;

    /// The source and `context` must outlive the reader.
    virtual std::unique_ptr<ElementReader> open(ReadContext& context) const = 0;
    /// The stored bytes that the elements come from. Sources may share them.
    virtual std::vector<Extent> extents() const = 0;

    /// False if reaching an element requires decoding all elements before it.
    virtual bool can_seek() const { return true; }
    /// The number of slices that the framework would count.
    virtual std::size_t slice_count() const { return 1; }
    /// A plain checksum that covers the elements, and perhaps more.
    virtual std::optional<Checksum> checksum() const { return std::nullopt; }
    /// The same for a source that may lie under several.
    virtual std::vector<Checksum> checksums() const {
        const std::optional<Checksum> one = checksum();
        return one ? std::vector{*one} : std::vector<Checksum>();
    }
    /// The stored bytes that are exactly the elements, in their order, so that new ones can be written over
    /// them. Nullopt if the elements are encoded or scattered.
    virtual std::optional<std::vector<Extent>> element_bytes(ReadContext& /*context*/) const {
        return std::nullopt;
    }
    /// Whether the elements, as they are read, are exactly the bytes that a CRC32C checksum covers.
    virtual bool is_verbatim() const { return false; }
    /// Throws on damage that only decoding reveals, such as a bad index or a checksum over decoded data.
    virtual void check_encoding(ReadContext& /*context*/) const {}
    /// A CRC of what it holds, continued from `so_far`, by which opaque values are compared.
    virtual std::uint32_t sum_of_contents(ReadContext& context, std::uint32_t so_far) const {
        for (const Extent& extent : extents()) {
            so_far = context.sum(extent, so_far);
        }
        return so_far;
    }
    /// Not null if the elements are the real values of a quantized weight.
    virtual const StoredEncoding* encoding() const { return nullptr; }
    /// Whether the elements are quantized integers, which are meaningless without their stored scale.
    virtual bool has_scale() const { return false; }
    /// That scale and its zero point, serialized for comparison.
    virtual std::string quantization(ReadContext& /*context*/) const { return {}; }

    /// Throws unless both the checksum and the encoding are valid.
    void check(ReadContext& context) const {
        for (const Checksum& sum : checksums()) {
            context.require(sum);
        }
        check_encoding(context);
    }
    /// Whether the files hold all the stored bytes.
    bool is_present() const { return std::ranges::all_of(extents(), &Extent::is_present); }
};

using SourcePtr = std::shared_ptr<const Source>;

}  // namespace ckptscope
