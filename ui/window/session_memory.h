#pragma once

#include <QTimer>

#include "ui/overview/overview_page.h"
#include "ui/window/activity.h"
#include "ui/window/preferences.h"
#include "ui/window/save_page.h"

namespace ckptscope::ui {

/// Writes what is open into the preferences as it changes, and opens it again at the next start.
class SessionMemory : public QObject {
public:
    using PathTest = std::function<bool(const std::string&)>;

    /// Paths that pass `is_scratch` are never stored.
    SessionMemory(Session& session, SavePage& page, OverviewPage& overview, Preferences& preferences,
                  Activity& activity, PathTest is_scratch);
    ~SessionMemory() override;

    /// Opens the last session in the background, unless the last attempt to do so never ended.
    void restore();
    bool is_restoring() const { return stage_ == Stage::Looking || stage_ == Stage::Opening; }

private:
    enum class Stage : std::uint8_t {
        Idle,
        /// Finding out what is still there.
        Looking,
        Opening,
        /// It is open, and its values are being read for the first time.
        Reading,
    };
    struct Survey;

    void look_for(const LastSession& last);
    void reopen(const Survey& survey);
    void tell_of_skipped(const Survey& survey);
    void select_last_runs();
    void select_last_variable();
    /// Moves on to the next stage, and stores what has changed.
    void catch_up();
    LastSession current() const;

    Session* session_;
    SavePage* page_;
    OverviewPage* overview_;
    Preferences* preferences_;
    Activity* activity_;
    PathTest is_scratch_;
    /// It starts empty, so a launch that opens nothing of the user's leaves the last session in place.
    LastSession stored_;
    Stage stage_ = Stage::Idle;
    QTimer soon_;
    JobSlot looking_{session_->jobs()};
};

}  // namespace ckptscope::ui
