#pragma once

#include "ui/session/session.h"
#include "ui/widgets/banner.h"

namespace ckptscope::ui {

/// Where a notice's next step can take the user.
class Navigator {
public:
    virtual ~Navigator() = default;

    /// By the name that `--view` takes.
    virtual void show_view(const QString& id) = 0;
    /// The saves are named as in the present run.
    virtual void compare(const std::string& earlier, const std::string& later,
                         const std::string& variable) = 0;
};

/// What the user should know about the present save and its run, the gravest first.
std::vector<Banner::Notice> notices_for(Session& session, Navigator& navigator);

/// For a job that could not be done.
Banner::Notice notice_of(const Error& error);

}  // namespace ckptscope::ui
