#pragma once

#include "core/model/checkpoint/checkpoint.h"

// Telling saves from the files of a data set, which have the same formats.
namespace ckptscope {

/// Whether a file's name has a word such as "ckpt" or "weights".
bool is_named_as_a_save(std::string_view name);

/// Whether its variables are named as a model's are. A lone `weight` or `w` may be a field of a sample.
bool has_weights(const Checkpoint& checkpoint);

}  // namespace ckptscope
