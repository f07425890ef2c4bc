#pragma once

#include <vector>

#include "core/model/checkpoint/variable.h"
#include "core/model/results/picture.h"
#include "core/model/tensor/plane.h"

namespace ckptscope {

/// The picture of a numeric variable. With a `before` of the same shape, three pictures from one pass:
/// `before`, `variable`, and their difference. Values that cannot be read are marked as lost.
std::vector<Picture> draw_pictures(const Variable& variable, const Variable* before,
                                   const PictureRequest& request, JobContext& job);

/// Up to about `most` values from all over a numeric variable, or all of them. Throws if it cannot be read.
std::vector<double> sample_values(const Variable& variable, std::uint64_t most, JobContext& job);

}  // namespace ckptscope
