#pragma once

#include <map>

#include "core/formats/tensorflow/tensor.pb.h"
#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope::tensorflow {

/// How the boxes of sliced variables are listed. A whole axis has two spellings, and for a dtype that
/// TensorFlow cannot re-slice, only the stored one finds its box.
struct Slicings final : Origin {
    struct Slicing {
        std::vector<wire::Slice> slices;
        /// A sharded V2 save gives the list a shard too.
        int shard = 0;
        /// Of the whole variable, if this is the slot of just one of its parts.
        std::optional<Shape> whole_shape;
    };

    std::map<std::string, Slicing, std::less<>> by_name;
};

}  // namespace ckptscope::tensorflow
