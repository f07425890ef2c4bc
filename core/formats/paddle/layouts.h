#pragma once

#include <vector>

#include "core/formats/script_layout.h"

namespace ckptscope::paddle {

/// The trainer's `save_dir`: a folder for each pass, and usually a log in it or above it.
std::shared_ptr<const RunLayout> pass_layout();
/// How scripts save pickles, tars and Fluid models.
std::vector<ScriptRules> script_rules();

bool is_log_file(std::string_view name);

/// The costs and evaluators in the trainer's log. The log is redirected stderr, so it can be anywhere: we use
/// the logs in the run's folder, or else logs above it that record saving to a folder of the run's name.
std::vector<ScalarSeries> read_log_scalars(const Storage& storage, const Run& run, Findings& findings,
                                           JobContext& job);

}  // namespace ckptscope::paddle
