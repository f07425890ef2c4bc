#pragma once

#include <QWidget>

#include "core/base/job_context.h"

namespace ckptscope::ui {

class Session;

/// Asks which of the long reads on offer to submit to Slurm, and how. The fields start as `last`, and
/// `submitted` gets what they ended as.
void ask_for_slurm_job(Session& session, const SlurmOptions& last,
                       const std::function<void(const SlurmOptions&)>& submitted, QWidget* parent);

}  // namespace ckptscope::ui
