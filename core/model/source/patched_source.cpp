#include "core/model/source/patched_source.h"

#include "core/model/source/variable_reader.h"

namespace ckptscope {
namespace {

class PatchedReader final : public ElementReader {
public:
    PatchedReader(const Piece& piece, const RowPatch& patch, ReadContext& context)
        : box_(&piece.box),
          patch_(&patch),
          unchecked_(context.job(), Checksums::Ignore),
          under_(piece.source->open(unchecked_)),
          over_(patch.values, Box::whole(patch.values.shape), unchecked_),
          row_(patch.values.dtype) {}

    void read(std::uint64_t first, std::size_t count, Values& out, std::size_t at) override {
        under_->read(first, count, out, at);
        const std::uint64_t width = box_->count() / box_->shape[0];
        const std::pair<std::uint64_t, std::uint64_t> from(box_->start[0] + (first / width), 0);
        for (auto each = std::ranges::lower_bound(patch_->rows, from);
             each != patch_->rows.end() && (each->first - box_->start[0]) * width < first + count; ++each) {
            Box part = intersection(*box_, patch_->box).value();
            part.start[0] = each->first;
            part.shape[0] = 1;
            Box stored = part;
            std::ranges::transform(part.start, patch_->box.start, stored.start.begin(), std::minus());
            stored.start[0] = each->second;
            over_.read(stored, row_);
            for_each_range(part, part, *box_, [&](const ElementRange& range) {
                const std::uint64_t begin = std::max(first, range.target);
                const std::uint64_t end = std::min(first + count, range.target + range.count);
                if (begin < end) {
                    out.copy(at + begin - first, row_, range.source + begin - range.target, end - begin);
                }
            });
        }
    }

private:
    const Box* box_;
    const RowPatch* patch_;
    ReadContext unchecked_;
    std::unique_ptr<ElementReader> under_;
    VariableReader over_;
    Values row_;
};

class PatchedSource final : public Source {
public:
    PatchedSource(Piece piece, std::shared_ptr<const RowPatch> patch)
        : piece_(std::move(piece)), patch_(std::move(patch)) {}

    std::unique_ptr<ElementReader> open(ReadContext& context) const override {
        return std::make_unique<PatchedReader>(piece_, *patch_, context);
    }
    bool can_seek() const override { return piece_.source->can_seek(); }

    std::vector<Extent> extents() const override {
        std::vector<Extent> all;
        for (const Source* input : inputs()) {
            std::ranges::copy(input->extents(), std::back_inserter(all));
        }
        return all;
    }

    void check_encoding(ReadContext& context) const override {
        std::ranges::for_each(inputs(), [&context](const Source* input) { input->check(context); });
    }

private:
    std::vector<const Source*> inputs() const {
        std::vector<const Source*> all = {piece_.source.get()};
        std::ranges::transform(patch_->values.pieces, std::back_inserter(all),
                               [](const Piece& piece) { return piece.source.get(); });
        return all;
    }

    Piece piece_;
    std::shared_ptr<const RowPatch> patch_;
};

}  // namespace

SourcePtr patched_source(const Piece& piece, std::shared_ptr<const RowPatch> patch) {
    return std::make_shared<PatchedSource>(piece, std::move(patch));
}

}  // namespace ckptscope
