#pragma once

#include "ui/session/session.h"
#include "ui/widgets/banner.h"

namespace ckptscope::ui {

/// The downloads and long reads that wait for the user to accept them, each as a button. Nullopt if there are
/// none.
std::optional<Banner::Notice> download_notice(Session& session);

/// Those of them that Slurm can do.
std::vector<Jobs::JobPtr> offers_for_slurm(Session& session);

}  // namespace ckptscope::ui
