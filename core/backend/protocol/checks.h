#pragma once

#include "core/backend/backend.h"

// The programs index by the numbers in what a backend returns, and follow its pointers. So a value that is
// received must have all that they rely on. The decoder calls `check` on each struct that has one.
namespace ckptscope::protocol {

void check(const Box& box);
void check(const Extent& extent);
void check(const Variable& variable);
void check(const KeyedTable& table);
void check(const Checkpoint& checkpoint);
void check(const Browsed& browsed);
void check(const VerifiedSave& save);
void check(const BoxValues::Part& part);
void check(const Picture& picture);
void check(const Comparison& comparison);
void check(const LineNorms& norms);
void check(const Drift& drift);
void check(const RunCheck& check);
void check(const Coverage& coverage);
void check(const GraphReport& report);
void check(const PlanSummary& plan);
void check(const Preview& preview);

// These also need what was asked.

void check_against(const Checkpoint& checkpoint, const Verification& result);
void check_against(const Run& run, const Drift& drift);
void check_variable_number(const Checkpoint& checkpoint, std::size_t number);

}  // namespace ckptscope::protocol
