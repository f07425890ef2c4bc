#pragma once

#include "core/model/checkpoint/checkpoint.h"
#include "core/model/run/run.h"

// The files whose permissions limit who may read what is made from a checkpoint or a run.
namespace ckptscope {

std::vector<std::string> source_paths(const Checkpoint& checkpoint);
std::vector<std::string> source_paths(const Variable& variable);
std::vector<std::string> source_paths(const Run& run);

}  // namespace ckptscope
