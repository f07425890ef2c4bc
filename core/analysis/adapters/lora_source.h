#pragma once

#include "core/model/checkpoint/variable.h"

namespace ckptscope {

/// A weight plus a scaled product of two thin matrices. The weight is seen as a matrix whose rows are its
/// first axis. All are floats.
struct LoraSum {
    Variable weight;
    /// [rank, in] and [out, rank].
    Variable a;
    Variable b;
    double scale = 1;
    /// The weight is stored as [in, out], as an embedding is.
    bool is_transposed = false;
    /// For DoRA: the length that the weights of each output are then scaled to.
    std::optional<Variable> magnitudes;
};

/// The weight with the sum as its values. They are computed in doubles as they are read, and rounded once.
Variable summed(LoraSum sum);

}  // namespace ckptscope
