#pragma once

#include <set>

#include "ui/session/session.h"
#include "ui/window/activity.h"

namespace ckptscope::ui {

/// Tells the user what each change did, and offers Undo while it is possible.
class Outcomes : public QObject {
public:
    Outcomes(Session& session, Activity& activity);

private:
    void take_outcome(const std::vector<PlanSummary>& plans);
    std::vector<Banner::Step> steps_for_written(const std::string& path) const;
    void withdraw_undo_after(const PlanSummary& plan);
    /// The trash also shows what another program has undone.
    void follow_trash();
    void recover();

    Session* session_;
    Activity* activity_;
    /// The changes that put files into the trash, and so cannot be undone once it is emptied.
    std::set<std::pair<std::string, std::uint64_t>> trashing_;
    JobSlot recovering_{session_->jobs()};
};

}  // namespace ckptscope::ui
