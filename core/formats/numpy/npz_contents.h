#pragma once

#include "core/formats/numpy/object_array.h"

namespace ckptscope::numpy {

inline constexpr std::string_view kArraySuffix = ".npy";
/// The variable of a lone array. Further ones in its file are `tensor~2` and on.
inline constexpr std::string_view kLoneName = "tensor";

/// One array in the npy format: a member of a zip, or one of those that lie end to end in a lone file.
struct StoredArray {
    /// The member's name without its suffix, or the lone array's.
    std::string name;
    /// The variable that stands for all of it. Empty if it is only the arrays in `objects`.
    std::string variable;
    std::optional<ObjectArray> objects;
};

struct NpzOrigin final : Origin {
    bool is_lone = false;
    /// In stored order.
    std::vector<StoredArray> arrays;
    /// The members of a zip that are no arrays.
    std::vector<ZipMember> others;
    /// What follows the arrays of a lone file, and the name of its variable.
    std::optional<Extent> tail;
    std::string tail_name;
};

bool is_lone_array(const FilePtr& file);

/// Gives `checkpoint` the variables, the findings and the origin of a `.npz` or a `.npy`.
void read_arrays(const FilePtr& file, Checkpoint& checkpoint, JobContext& job);

}  // namespace ckptscope::numpy
