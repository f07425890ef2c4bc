#pragma once

#include <QStringList>

#include "core/model/edit/plan_summary.h"
#include "ui/style/painting.h"

namespace ckptscope::ui {

/// What a plan's card says.
struct PlanDescription {
    /// In bold.
    QString headline;
    QString rest_of_headline;
    QStringList sentences;
    Icon icon = Icon::Check;
    Tone tone = Tone::Plain;
    /// The plan's notes and warnings that are said above, and need not be repeated.
    std::vector<std::string> covered;
};

/// Describes any plan by what happens to its saves.
PlanDescription describe_plan(const PlanSummary& plan);
/// Describes a plan that only deletes saves. `run_bytes` is the size of all the run's saves, and `resumed`
/// names the save that training resumes from afterwards.
PlanDescription describe_deletion(const PlanSummary& plan, std::uint64_t run_bytes, const QString& resumed);

}  // namespace ckptscope::ui
