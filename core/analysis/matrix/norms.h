#pragma once

#include "core/analysis/scan/cache.h"
#include "core/model/checkpoint/checkpoint.h"
#include "core/model/results/matrix.h"

namespace ckptscope {

/// Of a matrix of `checkpoint`, or of its difference from `before`, which may be null. Throws if it is no
/// matrix.
MatrixNorms norms_of(const Checkpoint& checkpoint, const Variable& variable, const Variable* before,
                     JobContext& job);

/// Looks at the parameters that are matrices. Those that cannot be read are skipped.
std::vector<FarOutlier> far_outliers_in(const Checkpoint& checkpoint, const Cache& cache, JobContext& job);

}  // namespace ckptscope
