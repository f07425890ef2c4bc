#pragma once

#include "tests/support/builders.h"
#include "tests/support/protobuf.h"

// MindSpore's files, built by its rules.
namespace ckptscope::test::ms {

std::string tensor(const std::vector<std::int64_t>& dims, const std::string& type,
                   const std::string& content);
std::string entry(const std::string& tag, const std::vector<std::int64_t>& dims, const std::string& type,
                  const std::string& content);
std::string floats(const std::string& tag, const std::vector<std::int64_t>& dims,
                   const std::vector<float>& values);
std::string step(std::int64_t number);
std::string with_trailer(const std::string& entries);

/// One item of a strategy file. With several maps, it is the nested form.
std::string layout(const std::string& name, const std::vector<std::int64_t>& devices,
                   const std::vector<std::vector<std::int64_t>>& maps, std::int64_t optimizer_parts = 0);
std::string strategy(const std::string& layouts, std::int64_t stage = 0);

/// `net_rank_R-1_STEP.ckpt` on two ranks, and their strategy. `w` is cut by columns and joins to
/// {step, 1, 2, 3}, and `b` is {step, 7} on both.
void write_ranks(const Scratch& run, int step);

}  // namespace ckptscope::test::ms
