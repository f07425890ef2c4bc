#pragma once

#include "ui/session/session.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {

/// Tells the user what each change did, and offers Undo.
class Outcomes : public QObject {
public:
    Outcomes(Session& session, QObject* parent);

    Banner* banner() const { return outcome_; }

private:
    void take_outcome(const std::vector<PlanSummary>& plans);
    void recover();

    Session* session_;
    Banner* outcome_ = named("Outcome", new Banner);
    JobSlot recovering_{session_->jobs()};
};

}  // namespace ckptscope::ui
