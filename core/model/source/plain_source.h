#pragma once

#include <bit>

#include "core/model/source/source.h"

namespace ckptscope {

/// Reverses the bytes of each number, and of each half of a complex one.
void swap_byte_order(MutableBytes bytes, DType dtype);

/// Elements of fixed width, stored end to end in row-major order.
class PlainSource final : public Source {
public:
    explicit PlainSource(Extent extent, std::optional<Checksum> checksum = std::nullopt,
                         std::endian order = std::endian::little)
        : extent_(std::move(extent)), checksum_(std::move(checksum)), order_(order) {}

    std::unique_ptr<ElementReader> open(ReadContext& context) const override;
    std::vector<Extent> extents() const override { return {extent_}; }
    std::optional<Checksum> checksum() const override { return checksum_; }
    std::optional<std::vector<Extent>> element_bytes(ReadContext& /*context*/) const override {
        return order_ == std::endian::little ? std::optional(extents()) : std::nullopt;
    }
    bool is_verbatim() const override {
        return order_ == std::endian::little && checksum_ && checksum_->kind == Crc::Castagnoli &&
               checksum_->extent == extent_;
    }

private:
    Extent extent_;
    std::optional<Checksum> checksum_;
    std::endian order_;
};

/// The source of a piece whose location is unknown or unusable. Reading it throws `why`.
SourcePtr lost_source(Problem why);

}  // namespace ckptscope
