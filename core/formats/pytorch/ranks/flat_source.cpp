#include "core/formats/pytorch/ranks/flat_source.h"

#include "core/formats/view_source.h"

namespace ckptscope::pytorch {

namespace {

/// The elements of a variable that one rank holds.
struct RankShare {
    std::uint64_t rank = 0;
    /// The index in the rank's tensor.
    std::uint64_t index = 0;
    std::uint64_t count = 0;

    /// From the variable's element `first` on.
    static RankShare at(const FlatPlace& place, std::uint64_t first) {
        const std::uint64_t within = (place.start + first) % place.share;
        return {.rank = (place.start + first) / place.share,
                .index = place.offset + within,
                .count = std::min(place.share - within, place.count - first)};
    }
};

class FlatReader final : public ElementReader {
public:
    FlatReader(const FlatTensors& tensors, const FlatPlace& place, ReadContext& context)
        : tensors_(&tensors), place_(&place), context_(&context) {}

    void read(std::uint64_t first, std::size_t count, Values& out, std::size_t at) override {
        for (std::size_t done = 0; done < count;) {
            const RankShare share = RankShare::at(*place_, first + done);
            if (!reader_ || share.rank != rank_) {
                reader_ = tensors_->of_rank(share.rank).source->open(*context_);
                rank_ = share.rank;
            }
            const std::size_t taken = std::min(share.count, count - done);
            reader_->read(share.index, taken, out, at + done);
            done += taken;
        }
    }

private:
    const FlatTensors* tensors_;
    const FlatPlace* place_;
    ReadContext* context_;
    std::unique_ptr<ElementReader> reader_;
    std::uint64_t rank_ = 0;
};

class FlatSource final : public Source {
public:
    FlatSource(std::shared_ptr<const FlatTensors> tensors, FlatPlace place)
        : tensors_(std::move(tensors)), place_(place) {}

    std::unique_ptr<ElementReader> open(ReadContext& context) const override {
        return std::make_unique<FlatReader>(*tensors_, place_, context);
    }

    std::vector<Extent> extents() const override {
        std::vector<Extent> all;
        all.reserve(slice_count());
        for_each_share([&](const FlatTensors::Tensor& tensor, const RankShare& share) {
            all.push_back(tensor.is_bare ? part_of(tensor.bytes, share) : tensor.bytes);
        });
        return all;
    }

    std::optional<std::vector<Extent>> element_bytes(ReadContext& context) const override {
        std::vector<Extent> all;
        for_each_share([&](const FlatTensors::Tensor& tensor, const RankShare& share) {
            if (const auto own = tensor.source->element_bytes(context); own && own->size() == 1) {
                all.push_back(part_of(own->front(), share));
            }
        });
        return all.size() == slice_count() ? std::optional(std::move(all)) : std::nullopt;
    }

    std::vector<Checksum> checksums() const override {
        std::vector<Checksum> all;
        for_each_share([&all](const FlatTensors::Tensor& tensor, const RankShare& /*share*/) {
            if (std::optional<Checksum> checksum = tensor.source->checksum()) {
                all.push_back(*std::move(checksum));
            }
        });
        return all;
    }

    void check_encoding(ReadContext& context) const override {
        for_each_share([&context](const FlatTensors::Tensor& tensor, const RankShare& /*share*/) {
            tensor.source->check_encoding(context);
        });
    }

    bool can_seek() const override {
        return place_.count == 0 || tensors_->of_rank(RankShare::at(place_, 0).rank).source->can_seek();
    }

    std::size_t slice_count() const override {
        return place_.count == 0
                   ? 0
                   : RankShare::at(place_, place_.count - 1).rank - RankShare::at(place_, 0).rank + 1;
    }

private:
    void for_each_share(const auto& visit) const {
        for (std::uint64_t first = 0; first < place_.count;) {
            const RankShare share = RankShare::at(place_, first);
            visit(tensors_->of_rank(share.rank), share);
            first += share.count;
        }
    }

    Extent part_of(const Extent& elements, const RankShare& share) const {
        return elements.part(share.index * tensors_->width(), share.count * tensors_->width());
    }

    std::shared_ptr<const FlatTensors> tensors_;
    FlatPlace place_;
};

}  // namespace

FlatTensors::FlatTensors(const std::vector<Variable>& ranks) : width_(width_of(ranks.at(0).dtype)) {
    tensors_.reserve(ranks.size());
    for (const Variable& flat : ranks) {
        const SourcePtr& source = flat.pieces.at(0).source;
        const Extent bytes = source->extents().at(0);
        tensors_.push_back({.source = source, .bytes = bytes, .is_bare = bytes.length == flat.bytes()});
    }
}

SourcePtr flat_source(std::shared_ptr<const FlatTensors> tensors, FlatPlace place) {
    place.share = std::max<std::uint64_t>(place.share, 1);
    return std::make_shared<FlatSource>(std::move(tensors), place);
}

SourcePtr range_of(DType dtype, const Piece& piece, std::uint64_t first, std::uint64_t count) {
    if (count == piece.box.count() || piece.source->extents().empty()) {
        return piece.source;
    }
    return flat_source(
        std::make_shared<const FlatTensors>(std::vector{variable_over(piece.source, dtype, piece.box.shape)}),
        {.count = count, .share = count, .offset = first});
}

}  // namespace ckptscope::pytorch
