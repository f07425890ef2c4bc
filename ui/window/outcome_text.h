#pragma once

#include "core/model/edit/plan_summary.h"
#include "ui/widgets/banner.h"

namespace ckptscope::ui {

class Session;

/// The title of the open run that `path` is or lies in, or else the last part of `path`.
QString run_title(const Session& session, const std::string& path);

/// What a plan did to the run of this title.
Banner::Notice outcome_of(const PlanSummary& plan, const QString& run);
/// What the same kind of change did to several runs, as totals.
Banner::Notice outcome_of(const std::vector<PlanSummary>& plans);

}  // namespace ckptscope::ui
