#pragma once

#include <chrono>
#include <map>
#include <set>

#include "core/model/checkpoint/checkpoint.h"
#include "tests/support/scratch.h"

// Small runs to change, and ways to tell what has become of them.
namespace ckptscope::test {

/// `model-STEP` on two shards: `w` is {value, 1}, `w/Adam` is {value, 2}, `b` is {value}, and `global_step`
/// the step.
void write_save(const Scratch& run, std::uint64_t step, float value);
/// Lists these saves, and resumes from the last. `folder` goes before each.
void write_state(const Scratch& run, const std::vector<std::string>& saves, const std::string& folder = {});
/// Saves 10, 20 and 30, whose values are their steps, written hours ago.
void write_tensorflow_run(const Scratch& run);
/// Passes 0, 1 and 2, with `w` and `b`, whose values are their numbers, written hours ago.
void write_paddle_run(const Scratch& run);

/// Gives everything in and below `path` this age.
void age(const std::string& path, std::chrono::minutes age = std::chrono::hours(5));

/// The files of a folder by relative name, without what ckptscope keeps for itself.
using Tree = std::map<std::string, std::string>;
Tree tree_of(const std::string& folder);
/// The contents of every file below a folder, wherever it lies.
std::set<std::string> contents_below(const std::string& folder);

/// For each variable its dtype, shape, slices and values.
std::map<std::string, std::string> digest(const Checkpoint& checkpoint);

/// The built command-line program.
std::string cli_program();

}  // namespace ckptscope::test
