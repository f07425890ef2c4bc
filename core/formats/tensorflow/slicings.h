#pragma once

#include <map>

#include "core/formats/tensorflow/tensor.pb.h"
#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope::tensorflow {

/// How the slices of sliced variables are listed. A whole axis can be encoded in two ways, and for a dtype
/// that TensorFlow cannot re-slice, only the stored encoding finds the slice.
struct Slicings final : Origin {
    struct Slicing {
        std::vector<wire::Slice> slices;
        /// A sharded V2 save gives the list a shard too.
        int shard = 0;
        /// The whole variable's shape, if this is the slot of just one of its parts.
        std::optional<Shape> whole_shape;
    };

    std::map<std::string, Slicing, std::less<>> by_name;
};

}  // namespace ckptscope::tensorflow
