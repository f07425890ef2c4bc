#pragma once

#include "core/backend/changes.h"
#include "ui/changes/plan_description.h"

namespace ckptscope::ui {

/// Gives a save's name for the middle of a sentence.
using SaveNamer = std::function<QString(const CheckpointName&)>;

/// Whether the result is clean, what comes from which save, and what keeps its values. `preview` must have a
/// plan, and be of `draft`.
PlanDescription describe_restore(const Draft& draft, const Preview& preview, const SaveNamer& name_of_save);

}  // namespace ckptscope::ui
