#pragma once

#include <QObject>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/backend/backend.h"
#include "ui/jobs/jobs.h"
#include "ui/session/document.h"

namespace ckptscope::ui {

class Changes;
class ScanResults;
class RunPoller;
class OpenGraph;

/// For each place's path and each variable's name, the shape as the user typed it.
using GivenShapes = std::map<std::pair<std::string, std::string>, QString>;

/// An entry of the runs list: a run, or a checkpoint or a graph that stands alone.
struct Place {
    explicit Place(Jobs& jobs) : inspecting(jobs), reading_log(jobs) {}

    std::string path;
    std::string title;
    std::optional<Run> run;
    bool is_graph = false;
    /// Nothing until it has been read.
    std::optional<RunLog> log;
    /// Null unless it is a run that is polled.
    HandlePtr watch;
    std::optional<Listener> listener;

    JobSlot inspecting;
    JobSlot reading_log;
};

/// What is open and what is selected. Views show it and ask it for changes; none talks to another.
class Session : public QObject {
    Q_OBJECT

public:
    Session();
    ~Session() override;

    Jobs& jobs() { return jobs_; }
    /// A job keeps a copy.
    const BackendPtr& backend() const { return backend_; }
    LocationInfo location_of(const std::string& path) const { return backend_->location_of(path); }
    ScanResults& scans() const { return *scans_; }
    Changes& changes() const { return *changes_; }
    OpenGraph& graph() const { return *graph_; }
    RunPoller& poller() const { return *poller_; }

    /// Opens whatever `path` leads to, and adds its run to the list or refreshes it there.
    void open(const std::string& path);
    /// Opens several, one after the other. The last one is shown.
    void open_all(const std::vector<std::string>& paths);
    /// Shows a save or an increment of a listed run; with no name, whatever the place itself stands for.
    void show(const Place& place, const std::string& save = {});
    /// Shows the save this many places later in the run, if there is one.
    void step_through_saves(int distance);
    void reload();
    /// Shows a folder as a change has left it, at the checkpoint that was written if there is one. A run that
    /// has no save left is closed.
    void follow_change(const std::string& folder, const std::string& written);
    void close(const Place& place);
    void verify();
    /// To learn why values could not be read, unless that is known or being found out.
    void explain_failure();
    /// Marks a save of a listed run as damaged, unless it has only changed since it was listed.
    void note_damage(const std::string& folder, const std::string& save, const Finding& damage);

    /// Brings the watched run up to date, and leaves what is open and selected as it is.
    void take_update(const HandlePtr& watch, RunUpdate update);

    bool is_opening() const { return opening_.is_busy(); }
    /// The run that `path` lies in and whose trainer can restore, or null.
    const Place* live_place_of(std::string_view path) const;
    const std::vector<std::unique_ptr<Place>>& places() const { return places_; }
    /// Null while nothing is open.
    const Place* place() const { return place_; }
    const Run* run() const { return place_ != nullptr && place_->run ? &*place_->run : nullptr; }
    const Save* save() const { return run() != nullptr ? run()->find(save_) : nullptr; }
    /// Null unless what is open is one of the run's increments, replayed. `save` is then null.
    const Save* increment() const {
        return run() != nullptr ? run()->find_increment(document_ ? document_->checkpoint.path : save_)
                                : nullptr;
    }
    /// Whichever of the two is open.
    const Save* save_or_increment() const { return save() != nullptr ? save() : increment(); }
    /// Null while nothing or only a graph is open, or if the save did not open.
    const DocumentPtr& document() const { return document_; }
    /// Why the save did not open.
    const std::optional<Error>& failure() const { return failure_; }
    const Health& health() const { return health_; }
    /// Empty until the log has been read.
    const std::vector<ScalarSeries>& logged() const;
    /// The run's findings, the checkpoint's and the log's.
    Findings all_findings() const;

    /// The selection is kept by name, so it carries over from save to save.
    std::optional<std::size_t> selected() const;
    void select(std::size_t variable);
    /// By its name in the document's model, if it is there. The selection stays if it is of that table
    /// already.
    void select_named(const std::string& name);
    /// False while the selection is only the one that a save opens with.
    bool is_selection_chosen() const { return is_selection_chosen_; }
    /// For a job that reads this much of the selected variable from an object store.
    Download looking(QString offer, std::uint64_t bytes) const {
        return Download::look(std::move(offer), bytes, is_selection_chosen_);
    }
    /// Selects the variable of this stored or friendly name in whatever is opened next.
    void select_when_open(std::string name) { wanted_ = std::move(name); }

    /// The files that what is shown comes from, and whose permissions an export must not exceed.
    std::vector<std::string> shown_sources() const;
    void set_compared_sources(std::vector<std::string> paths) { compared_sources_ = std::move(paths); }

    /// The shape to view a variable of the present run under, where none was saved.
    QString given_shape(const std::string& variable) const;
    void give_shape(const std::string& variable, const QString& shape);
    GivenShapes& given_shapes() { return given_shapes_; }

    /// Tells the user of a job that failed. Cancelling is no failure.
    void report(const Error& error);
    Jobs::OnError reporter() {
        return [this](const Error& error) { report(error); };
    }

Q_SIGNALS:
    /// The list of places, or something about a run's saves or its log.
    void places_changed();
    /// Another program has added, rewritten or removed complete saves. `places_changed` came before.
    void run_moved_on(const ckptscope::ui::Place& place);
    /// A log has grown.
    void log_changed();
    void listener_changed();
    /// The present place, save and document. `health_changed` and `selection_changed` follow.
    void document_changed();
    void health_changed();
    void selection_changed();
    void shape_given();
    /// The user has asked for paths to be opened.
    void opening();
    /// A path that the user gave has opened.
    void opened(const std::string& path);
    void failed(const ckptscope::Error& error);

private:
    struct Request {
        std::string path;
        /// What to open if `path` is gone.
        std::string fallback;
        /// It is no failure if that is gone too.
        bool may_be_gone = false;
    };

    void open_in_turn(std::vector<Request> requests);
    void start_verifying(bool is_asked);
    void take_verdict(Health health);
    void take_run(Place& place, Run run);
    void follow_open_save(const std::optional<Save>& before);
    Place& enter(const std::string& path, std::string title, std::optional<Run> run);
    void present(Place* place, std::string save, DocumentPtr document, std::optional<Error> failure);
    void choose_selection();
    void open_next_queued();

    // First, so that it outlives every slot.
    Jobs jobs_;
    BackendPtr backend_ = Backend::local();
    std::vector<std::unique_ptr<Place>> places_;
    std::vector<Request> queued_;
    Place* place_ = nullptr;
    std::string save_;
    /// The save that is on its way, from which further steps count.
    std::string requested_save_;
    DocumentPtr document_;
    std::optional<Error> failure_;
    Health health_;
    std::optional<std::string> selected_;
    bool is_selection_chosen_ = false;
    std::string wanted_;
    JobSlot opening_{jobs_};
    JobSlot verifying_{jobs_};
    GivenShapes given_shapes_;
    std::vector<std::string> compared_sources_;
    // Made before any view, so that it is the first to hear of a change.
    std::unique_ptr<ScanResults> scans_;
    std::unique_ptr<Changes> changes_;
    std::unique_ptr<OpenGraph> graph_;
    std::unique_ptr<RunPoller> poller_;
};

}  // namespace ckptscope::ui
