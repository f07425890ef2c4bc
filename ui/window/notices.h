#pragma once

#include "ui/session/session.h"
#include "ui/widgets/banner.h"

namespace ckptscope::ui {

/// Lets a notice's buttons switch to another view.
class Navigator {
public:
    virtual ~Navigator() = default;

    /// `id` is the name that `--view` takes.
    virtual void show_view(const QString& id) = 0;
    /// `earlier` and `later` are names of saves in the current run.
    virtual void compare(const std::string& earlier, const std::string& later,
                         const std::string& variable) = 0;
};

/// What the user should know about the current save and its run, the most serious first.
std::vector<Banner::Notice> notices_for(Session& session, Navigator& navigator);

/// The notice for a failed job.
Banner::Notice notice_of(const Error& error);

}  // namespace ckptscope::ui
