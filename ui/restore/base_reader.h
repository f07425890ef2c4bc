#pragma once

#include "ui/restore/restore_choices.h"
#include "ui/session/session.h"

namespace ckptscope::ui {

/// Gives the choices the variables of the draft's base, and then marks those that hold NaN or Inf.
class BaseReader final : public QObject {
public:
    /// `choices` must outlive it.
    BaseReader(Session& session, const Draft& draft, RestoreChoices& choices);

    /// Once, puts the figures of a plan's base into the cache, where the next plan finds them. It does
    /// nothing if that would download or take minutes.
    void read_for_the_plan(CheckpointPtr base, std::function<void()> done);

private:
    void mark_from_the_scan();
    void measure();

    Session* session_;
    RestoreChoices* choices_;
    JobSlot reading_{session_->jobs()};
    bool is_read_for_the_plan_ = false;
};

}  // namespace ckptscope::ui
