#pragma once

#include <vector>

#include "core/model/checkpoint/variable.h"
#include "core/model/results/picture.h"
#include "core/model/tensor/plane.h"

namespace ckptscope {

/// The picture of a numeric variable; or if there is a `before` of the same shape, three from one pass: of
/// that, of the variable, and of their difference. What cannot be read is marked lost.
std::vector<Picture> draw_pictures(const Variable& variable, const Variable* before,
                                   const PictureRequest& request, JobContext& job);

/// Up to about `most` values from all over a numeric variable, or all of them. Throws if it cannot be read.
std::vector<double> sample_values(const Variable& variable, std::uint64_t most, JobContext& job);

}  // namespace ckptscope
