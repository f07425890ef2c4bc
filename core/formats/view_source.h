#pragma once

#include <bit>

#include "core/codec/zip.h"
#include "core/model/checkpoint/variable.h"

namespace ckptscope {

/// A strided view of fixed-width elements in a blob. Strides are counted in elements.
struct View {
    Blob blob;
    /// For opaque values, any dtype of their width.
    DType dtype = DType::UInt8;
    std::uint64_t offset = 0;
    Shape shape;
    /// Any of them may be 0.
    Index strides;
    std::endian order = std::endian::little;
    bool is_conjugated = false;
    bool is_negated = false;
    /// Reads the elements of a blob that is encoded as text. The view must then cover the whole blob.
    SourcePtr decoder;

    /// Whether the shape is valid and every element is inside the blob.
    bool fits() const;
    /// Whether its stored bytes are its values, end to end.
    bool is_plain() const;
};

Index row_major_strides(const Shape& shape);
Index column_major_strides(Shape shape);

class ViewSource final : public Source {
public:
    /// Requires `view.fits()`.
    explicit ViewSource(View view) : view_(std::move(view)) {}

    const View& view() const { return view_; }

    std::unique_ptr<ElementReader> open(ReadContext& context) const override;
    std::vector<Extent> extents() const override;
    bool can_seek() const override { return !view_.blob.packed; }
    std::optional<Checksum> checksum() const override { return view_.blob.checksum; }
    std::optional<std::vector<Extent>> element_bytes(ReadContext& context) const override;
    void check_encoding(ReadContext& context) const override;

private:
    View view_;
};

/// An unnamed variable of one piece.
Variable variable_over(SourcePtr source, DType dtype, const Shape& shape);

inline constexpr std::string_view kTrailingBytesName = "trailing_bytes";

/// Wraps extra bytes after a file's expected end as an unnamed opaque variable. That way comparisons include
/// them, and a writer that cannot keep them refuses to write.
Variable trailing_bytes(const Extent& tail);

}  // namespace ckptscope
