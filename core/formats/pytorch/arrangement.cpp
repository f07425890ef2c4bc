#include "core/formats/pytorch/arrangement.h"

#include <numeric>

#include "core/formats/view_source.h"

namespace ckptscope::pytorch {
namespace {

const View* view_of(const Variable& variable) {
    const auto* source = variable.pieces.size() == 1
                             ? dynamic_cast<const ViewSource*>(variable.pieces[0].source.get())
                             : nullptr;
    return source != nullptr && source->view().shape == variable.shape ? &source->view() : nullptr;
}

}  // namespace

Arrangement arranged_like(const Variable& old, const Variable& variable) {
    const View* was = view_of(old);
    const View* values = view_of(variable);
    if (was == nullptr || values == nullptr || was->shape != values->shape) {
        return {.stored = variable, .strides = row_major_strides(variable.shape)};
    }
    std::vector<std::size_t> axes(variable.shape.size());
    std::iota(axes.begin(), axes.end(), std::size_t{0});
    if (std::ranges::count(was->strides, 0U) == 0) {
        std::ranges::stable_sort(axes, std::greater(),
                                 [was](std::size_t axis) { return was->strides[axis]; });
    }
    View turned = *values;
    for (std::size_t place = 0; place < axes.size(); ++place) {
        turned.shape[place] = values->shape[axes[place]];
        turned.strides[place] = values->strides[axes[place]];
    }
    Arrangement arrangement{.stored = variable, .strides = Index(axes.size())};
    for (std::size_t place = 0; const std::uint64_t stride : row_major_strides(turned.shape)) {
        arrangement.strides[axes[place++]] = stride;
    }
    arrangement.stored.shape = turned.shape;
    arrangement.stored.pieces = {
        {.box = Box::whole(turned.shape), .source = std::make_shared<ViewSource>(turned)}};
    return arrangement;
}

}  // namespace ckptscope::pytorch
