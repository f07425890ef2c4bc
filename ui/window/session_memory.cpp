#include "ui/window/session_memory.h"

#include <algorithm>

#include "core/base/path.h"
#include "ui/style/text.h"

namespace ckptscope::ui {

/// What is left of a session.
struct SessionMemory::Survey {
    std::vector<std::string> present;
    std::vector<std::string> gone;
    /// Even listing these costs downloads, or may ask for a password, so they open only on request.
    std::vector<std::string> remote;
    /// The path to open last. Empty if the item that was shown is not present.
    std::string shown;

    static Survey of(const Backend& backend, const LastSession& last, JobContext& job) {
        const auto leads_to = [&](const std::string& path, const std::string& item) {
            try {
                return backend.browse(path, job).path == item;
            } catch (const Error& /*error*/) {
                job.throw_if_cancelled();
                return false;
            }
        };
        Survey survey;
        const auto is_a_folder = [&](const std::string& path) {
            try {
                return backend.as_folder_of_runs(path, job).has_value();
            } catch (const Error& /*error*/) {
                return false;
            }
        };
        for (const std::vector<std::string>* paths : {&last.folders, &last.items}) {
            for (const std::string& path : *paths) {
                if (is_remote(path)) {
                    survey.remote.push_back(path);
                } else {
                    const bool is_there = paths == &last.folders ? is_a_folder(path) : leads_to(path, path);
                    (is_there ? survey.present : survey.gone).push_back(path);
                }
            }
        }
        if (std::ranges::count(survey.present, last.item) > 0) {
            const bool has_save =
                !last.save.empty() && is_within(last.save, last.item) && leads_to(last.save, last.item);
            survey.shown = has_save ? last.save : last.item;
        }
        return survey;
    }
};

SessionMemory::SessionMemory(Session& session, SavePage& page, OverviewPage& overview,
                             Preferences& preferences, Activity& activity, PathTest is_scratch)
    : session_(&session),
      page_(&page),
      overview_(&overview),
      preferences_(&preferences),
      activity_(&activity),
      is_scratch_(std::move(is_scratch)) {
    soon_.setSingleShot(true);
    soon_.setInterval(std::chrono::milliseconds(200));
    connect(&soon_, &QTimer::timeout, this, &SessionMemory::catch_up);
    const auto catch_up_soon = [this] {
        if (!soon_.isActive()) {
            soon_.start();
        }
    };
    connect(&session, &Session::items_changed, this, catch_up_soon);
    connect(&session, &Session::selection_changed, this, catch_up_soon);
    connect(&session.jobs(), &Jobs::changed, this, catch_up_soon);
    connect(&page, &SavePage::view_changed, this, catch_up_soon);
    connect(overview.header().tabs(), &QTabBar::currentChanged, this, catch_up_soon);
    connect(&session, &Session::folders_changed, this, [this, catch_up_soon] {
        for (const std::unique_ptr<OpenFolder>& folder : session_->folders()) {
            connect(folder.get(), &OpenFolder::selection_changed, &soon_, qOverload<>(&QTimer::start),
                    Qt::UniqueConnection);
        }
        catch_up_soon();
    });
    connect(&session, &Session::document_changed, this, &SessionMemory::select_last_runs);
    connect(&session, &Session::document_changed, this, &SessionMemory::select_last_variable);
    connect(&session, &Session::opening, this, [this] {
        // What the user opens meanwhile comes first.
        if (is_restoring()) {
            looking_.drop();
            stage_ = Stage::Reading;
        }
    });
}

SessionMemory::~SessionMemory() {
    catch_up();
    if (stage_ != Stage::Idle) {
        preferences_->set_reopening(false);
    }
}

void SessionMemory::restore() {
    const LastSession last = preferences_->last_session();
    if (last.items.empty() && last.folders.empty()) {
        return;
    }
    if (!preferences_->is_reopening()) {
        look_for(last);
        return;
    }
    activity_->post({.tone = Tone::Muted,
                     .headline = "The last session was not reopened",
                     .detail = "The last start did not finish opening it.",
                     .steps = {{"Reopen it", [this, last] { look_for(last); }}}});
}

void SessionMemory::look_for(const LastSession& last) {
    preferences_->set_reopening(true);
    stage_ = Stage::Looking;
    page_->show_view(last.view);
    overview_->show_view(last.view);
    looking_.start(
        "Looking for the last session's runs", session_->backend_call(&Survey::of, last),
        [this, last](const Survey& survey) {
            // If nothing is there, a disk may not be mounted yet, so the session is kept for the next start.
            stored_ = survey.present.empty() ? stored_ : last;
            reopen(survey);
        },
        [this](const Error& error) {
            stage_ = Stage::Reading;
            session_->report(error);
        });
}

void SessionMemory::reopen(const Survey& survey) {
    std::vector<std::string> paths = survey.present;
    if (!survey.shown.empty()) {
        // The last path is the one that is shown, and an item keeps the place in the list that it first got.
        if (paths.back() == stored_.item) {
            paths.pop_back();
        }
        paths.push_back(survey.shown);
    }
    stage_ = Stage::Reading;  // This opening is not the user's.
    session_->open_again(paths, stored_.folders);
    stage_ = Stage::Opening;
    tell_of_skipped(survey);
}

void SessionMemory::tell_of_skipped(const Survey& survey) {
    const std::size_t skipped = survey.gone.size() + survey.remote.size();
    if (skipped == 0) {
        return;
    }
    Banner::Notice notice{
        .tone = Tone::Muted,
        .headline = qformat("Did not reopen %1 of the last session", count_of(skipped, "path"))};
    QStringList sentences;
    if (!survey.gone.empty()) {
        sentences << qformat("Gone or unreadable: %1.", listed(survey.gone, survey.gone.size()));
    }
    if (!survey.remote.empty()) {
        sentences << qformat("Remote paths open only when you ask: %1.",
                             listed(survey.remote, survey.remote.size()));
        notice.steps.push_back({survey.remote.size() == 1 ? "Open it" : "Open them",
                                [this, paths = survey.remote] { session_->open_all(paths); }});
    }
    notice.detail = sentences.join(' ');
    activity_->post(std::move(notice));
}

void SessionMemory::select_last_runs() {
    if (OpenFolder* folder = session_->folder();
        stage_ == Stage::Opening && folder != nullptr && folder->path() == stored_.item) {
        folder->select({stored_.selected_runs.begin(), stored_.selected_runs.end()});
    }
}

void SessionMemory::select_last_variable() {
    if (stage_ != Stage::Opening || !session_->document() || session_->item()->path != stored_.item) {
        return;
    }
    // Queued, because the views have yet to hear of the new document.
    QMetaObject::invokeMethod(
        this,
        [this, document = session_->document(), name = stored_.variable] {
            const std::optional<std::size_t> variable = document->checkpoint.index_of(name);
            if (variable && document == session_->document() && !session_->is_selection_chosen()) {
                session_->select(*variable);
            }
        },
        Qt::QueuedConnection);
}

void SessionMemory::catch_up() {
    if (stage_ == Stage::Opening && !session_->is_opening()) {
        stage_ = Stage::Reading;
    }
    if (is_restoring()) {
        return;
    }
    const bool has_read_all = stage_ == Stage::Reading && session_->jobs().is_idle();
    LastSession now = current();
    // A new session also ends the suspicion against the one that it replaces.
    if (has_read_all || (stage_ == Stage::Idle && now != stored_ && preferences_->is_reopening())) {
        stage_ = Stage::Idle;
        preferences_->set_reopening(false);
    }
    if (now != stored_) {
        stored_ = std::move(now);
        preferences_->set_last_session(stored_);
    }
}

LastSession SessionMemory::current() const {
    LastSession now;
    for (const std::unique_ptr<OpenItem>& item : session_->items()) {
        if (!is_scratch_(item->path)) {
            now.items.push_back(item->path);
        }
    }
    std::ranges::transform(session_->folders(), std::back_inserter(now.folders), &OpenFolder::path);
    std::erase_if(now.folders, is_scratch_);
    if (const OpenFolder* folder = session_->folder(); folder != nullptr && !is_scratch_(folder->path())) {
        now.item = folder->path();
        now.view = overview_->view();
        now.selected_runs = {folder->selection().begin(), folder->selection().end()};
    }
    if (session_->item() == nullptr || is_scratch_(session_->item()->path)) {
        return now;
    }
    now.item = session_->item()->path;
    now.view = page_->view();
    if (const Save* save = session_->save_or_increment()) {
        now.save = save->path;
    }
    if (const std::optional<std::size_t> variable = session_->selected();
        variable && session_->is_selection_chosen()) {
        now.variable = session_->document()->variable(*variable).name;
    }
    return now;
}

}  // namespace ckptscope::ui
