#pragma once

#include "ui/restore/restore_choices.h"
#include "ui/session/session.h"

namespace ckptscope::ui {

/// Gives the choices the variables of the draft's base, and then marks those that hold NaN or Inf.
class BaseReader final : public QObject {
public:
    /// `choices` must outlive it.
    BaseReader(Session& session, const Draft& draft, RestoreChoices& choices);

private:
    void mark_from_the_scan();
    void measure();

    Session* session_;
    RestoreChoices* choices_;
    JobSlot reading_{session_->jobs()};
};

}  // namespace ckptscope::ui
