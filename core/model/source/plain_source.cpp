#include "core/model/source/plain_source.h"

#include <algorithm>

namespace ckptscope {
namespace {

class PlainReader final : public ElementReader {
public:
    PlainReader(OpenFiles& files, const Extent& extent, std::endian order)
        : files_(&files), extent_(&extent), order_(order) {}

    void read(std::uint64_t first, std::size_t count, Values& out, std::size_t at) override {
        const MutableBytes bytes = out.bytes(at, count);
        files_->read(extent_->file, extent_->offset + (first * width_of(out.dtype())), bytes);
        if (order_ == std::endian::big) {
            swap_byte_order(bytes, out.dtype());
        }
    }

private:
    OpenFiles* files_;
    const Extent* extent_;
    std::endian order_;
};

class LostSource final : public Source {
public:
    explicit LostSource(Problem why) : why_(std::move(why)) {}

    std::unique_ptr<ElementReader> open(ReadContext& /*context*/) const override { throw error(); }
    std::vector<Extent> extents() const override { return {}; }
    void check_encoding(ReadContext& /*context*/) const override { throw error(); }

private:
    Error error() const { return {Error::Kind::Damaged, why_}; }

    Problem why_;
};

}  // namespace

void swap_byte_order(MutableBytes bytes, DType dtype) {
    const std::size_t word = width_of(dtype) / (kind_of(dtype) == DTypeKind::Complex ? 2 : 1);
    for (std::size_t offset = 0; offset < bytes.size(); offset += word) {
        std::ranges::reverse(bytes.subspan(offset, word));
    }
}

std::unique_ptr<ElementReader> PlainSource::open(ReadContext& context) const {
    context.will_read_under(checksum_);
    return std::make_unique<PlainReader>(context.files(), extent_, order_);
}

SourcePtr lost_source(Problem why) {
    return std::make_shared<LostSource>(std::move(why));
}

}  // namespace ckptscope
