#pragma once

#include "core/model/checkpoint/matrix_view.h"
#include "core/model/results/matrix.h"

namespace ckptscope {

/// The `count` largest singular values of a matrix, or of its difference from `before`, to within 1%. It
/// streams the matrix once if one side is short, and otherwise about ten times.
Spectrum spectrum_of(const Variable& variable, const Variable* before, const MatrixView& view,
                     std::size_t count, JobContext& job);

}  // namespace ckptscope
