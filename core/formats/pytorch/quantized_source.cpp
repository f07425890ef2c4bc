#include "core/formats/pytorch/quantized_source.h"

#include "core/formats/storing.h"

namespace ckptscope::pytorch {
namespace {

class QuantizedSource final : public Source {
public:
    QuantizedSource(SourcePtr integers, std::string numbers, std::vector<Variable> tensors)
        : integers_(std::move(integers)), numbers_(std::move(numbers)), tensors_(std::move(tensors)) {}

    std::unique_ptr<ElementReader> open(ReadContext& context) const override {
        return integers_->open(context);
    }
    std::vector<Extent> extents() const override { return integers_->extents(); }
    bool can_seek() const override { return integers_->can_seek(); }
    std::optional<Checksum> checksum() const override { return integers_->checksum(); }
    void check_encoding(ReadContext& context) const override {
        integers_->check_encoding(context);
        for (const Variable& tensor : tensors_) {
            tensor.pieces[0].source->check(context);
        }
    }
    bool has_scale() const override { return true; }
    std::string quantization(ReadContext& context) const override {
        std::string bytes = numbers_;
        for (const Variable& tensor : tensors_) {
            stream_values(tensor, context, [&bytes](std::string_view part) { bytes += part; });
        }
        return bytes;
    }

private:
    SourcePtr integers_;
    std::string numbers_;
    std::vector<Variable> tensors_;
};

}  // namespace

SourcePtr quantized_source(SourcePtr integers, std::string numbers, std::vector<Variable> tensors) {
    return std::make_shared<QuantizedSource>(std::move(integers), std::move(numbers), std::move(tensors));
}

}  // namespace ckptscope::pytorch
