#pragma once

#include <string>
#include <vector>

#include "core/base/job_context.h"
#include "core/io/storage.h"
#include "core/model/run/run.h"

namespace ckptscope::tensorflow {

bool is_event_file(std::string_view name);

/// The scalars in the event files of `folder` and its subfolders. A subfolder's name prefixes its tags:
/// `train/loss`. Where training was restarted, the later points replace the earlier.
std::vector<ScalarSeries> read_event_scalars(const Storage& storage, const std::string& folder,
                                             Findings& findings, JobContext& job);

}  // namespace ckptscope::tensorflow
