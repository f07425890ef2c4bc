#pragma once

#include "core/formats/numpy/object_array.h"

namespace ckptscope::numpy {

inline constexpr std::string_view kArraySuffix = ".npy";
/// The variable name of a `.npy` file's array. Further arrays in the file are `tensor~2` and so on.
inline constexpr std::string_view kNpyVariableName = "tensor";

/// One array in the npy format: a member of a zip, or one of the consecutive arrays in a `.npy` file.
struct StoredArray {
    /// The member's name without its suffix, or the array's name in a `.npy` file.
    std::string name;
    /// The variable for the whole array. Empty if only the arrays in `objects` are listed.
    std::string variable;
    std::optional<ObjectArray> objects;
};

struct NpzOrigin final : Origin {
    bool is_npy = false;
    /// Listed in stored order.
    std::vector<StoredArray> arrays;
    /// The members of a zip that are not arrays.
    std::vector<ZipMember> others;
    /// The bytes after the arrays of a `.npy` file, and the name of their variable.
    std::optional<Extent> tail;
    std::string tail_name;
};

bool is_lone_array(const FilePtr& file);

/// Gives `checkpoint` the variables, the findings and the origin of a `.npz` or a `.npy`.
void read_arrays(const FilePtr& file, Checkpoint& checkpoint, JobContext& job);

}  // namespace ckptscope::numpy
