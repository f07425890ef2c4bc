#pragma once

#include <QObject>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/backend/backend.h"
#include "core/model/run/loss_curve.h"
#include "ui/jobs/jobs.h"
#include "ui/session/document.h"

namespace ckptscope::ui {

class Changes;
class HostConnections;
class ScanResults;
class RunPoller;
class OpenFolder;
class OpenGraph;
class OpenVocabulary;

/// Maps (open item's path, variable name) to the shape that the user typed.
using GivenShapes = std::map<std::pair<std::string, std::string>, QString>;

/// An entry of the runs list: a run, a standalone checkpoint or a standalone graph.
struct OpenItem {
    explicit OpenItem(Jobs& jobs) : inspecting(jobs), reading_log(jobs) {}

    std::string path;
    std::string title;
    std::optional<Run> run;
    bool is_graph = false;
    /// It has not been shown yet.
    bool is_only_listed = false;
    /// Empty until it has been read.
    std::optional<RunLog> log;
    /// Null unless it is a run that is polled.
    HandlePtr watch;
    std::optional<Listener> listener;

    JobSlot inspecting;
    JobSlot reading_log;

    /// The saves and increments in order. Empty unless it is a run.
    std::vector<const Save*> saves() const {
        return run ? run->with_increments() : std::vector<const Save*>();
    }
};

/// What is open and what is selected. Views read and change this state, and never talk to each other.
class Session : public QObject {
    Q_OBJECT

public:
    explicit Session(BackendPtr backend = Backend::with_hosts());
    ~Session() override;

    Jobs& jobs() { return jobs_; }
    /// Jobs capture a copy of this pointer.
    const BackendPtr& backend() const { return backend_; }
    /// Work for a job, which calls `function(backend, arguments..., job)` on its own copies of the arguments.
    auto backend_call(auto function, auto... arguments) const {
        return [backend = backend_, function, ... copies = std::move(arguments)](JobContext& job) {
            return std::invoke(function, *backend, copies..., job);
        };
    }
    LocationInfo location_of(const std::string& path) const { return backend_->location_of(path); }
    ScanResults& scans() const { return *scans_; }
    Changes& changes() const { return *changes_; }
    OpenGraph& graph() const { return *graph_; }
    OpenVocabulary& vocabulary() const { return *vocabulary_; }
    RunPoller& poller() const { return *poller_; }
    HostConnections& hosts() const { return *hosts_; }

    /// Opens whatever `path` leads to, and adds its run or its folder of runs to the list or refreshes it
    /// there.
    void open(const std::string& path) { open_all({path}); }
    /// Opens several, one after the other. The last one is shown.
    void open_all(const std::vector<std::string>& paths);
    /// Like `open_all`, but all runs except the last are only listed, and their values are not read until
    /// they are shown. Only the paths that are among `folders` open as folders of runs.
    void open_again(const std::vector<std::string>& paths, const std::vector<std::string>& folders);
    /// Like `open`, for a path that is known to be a run, a save or a model.
    void open_run(const std::string& path) { open_in_turn({{.path = path}}); }
    /// Shows a save or an increment of a listed run. With no name, opens the item's own path.
    void show(const OpenItem& item, const std::string& save = {});
    /// Shows the save `distance` positions later in the run, if there is one.
    void step_through_saves(int distance);
    void reload();
    /// Shows the runs as these plans have left them, and the checkpoint that was written, if any. A run with
    /// no saves left is closed.
    void follow_changes(const std::vector<PlanSummary>& plans);
    void close(const OpenItem& item);
    void verify() { start_verifying(true); }
    /// Verifies the save to find out why values could not be read, unless it is stale or being verified.
    void explain_failure();
    /// Marks a save of a listed run as damaged, unless its files have only changed since it was listed.
    void note_damage(const std::string& folder, const std::string& save, const Finding& damage);

    const std::vector<std::unique_ptr<OpenFolder>>& folders() const { return folders_; }
    /// The folder whose Overview is shown. While there is one, `item()` is null.
    OpenFolder* folder() const { return folder_; }
    /// The first open folder that lists the run or model at `path`, or null.
    OpenFolder* folder_of(const std::string& path) const;
    void show(OpenFolder& folder);
    /// Its runs that are open stay open.
    void close(const OpenFolder& folder);

    /// Updates the watched run, without changing what is open or selected.
    void take_update(const HandlePtr& watch, RunUpdate update);

    bool is_opening() const { return opening_.is_busy(); }
    /// The run that contains `path`, if its trainer is listening and can restore. Otherwise null.
    const OpenItem* live_item_of(std::string_view path) const;
    const std::vector<std::unique_ptr<OpenItem>>& items() const { return items_; }
    /// Null if `path` is not open.
    OpenItem* find_item(const std::string& path) const;
    /// Null while nothing is open, or a folder is shown.
    const OpenItem* item() const { return item_; }
    const Run* run() const { return item_ != nullptr && item_->run ? &*item_->run : nullptr; }
    const Save* save() const { return run() != nullptr ? run()->find(save_) : nullptr; }
    /// The open increment, replayed on its base, or null. If an increment is open, `save()` is null.
    const Save* increment() const {
        return run() != nullptr ? run()->find_increment(document_ ? document_->checkpoint.path : save_)
                                : nullptr;
    }
    /// Whichever of the two is open.
    const Save* save_or_increment() const { return save() != nullptr ? save() : increment(); }
    /// The sound save that is nearest to the open one, or null.
    const Save* nearest_sound_save() const {
        return save() != nullptr ? nearest_sound(*run(), *save()) : nullptr;
    }
    /// Whether what is open lies in an object store or an archive.
    bool is_read_only() const { return item_ != nullptr && !location_of(item_->path).can_be_changed(); }
    /// Whether a run or a checkpoint is open, and its folder can be changed.
    bool can_change() const { return item_ != nullptr && !item_->is_graph && !is_read_only(); }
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
    /// Selects by name in `Document::model()`, if present. If the name is a table, and one of its entries is
    /// selected already, nothing changes.
    void select_named(const std::string& name);
    /// What an action on variables takes, by name in `Document::model()`: all that the view in front
    /// highlights, or else the selected variable.
    std::set<std::string> highlighted_variables() const {
        if (list_highlighted_) {
            return list_highlighted_();
        }
        return selected() ? std::set{document_->model_name(*selected())} : std::set<std::string>();
    }
    /// A view sets this while it is in front, and clears it when it is hidden.
    void set_highlighted_variables(std::function<std::set<std::string>()> list) {
        list_highlighted_ = std::move(list);
    }
    /// False while the selection is still the automatic default.
    bool is_selection_chosen() const { return is_selection_chosen_; }
    /// The limit for a job that reads the selected variable.
    Download download_for_selection(QString offer, ReadCost cost) const {
        return Download::for_variable(std::move(offer), cost,
                                      document_ && cost.local > Download::kSmallDownload
                                          ? read_cost(document_->checkpoint)
                                          : ReadCost(),
                                      is_selection_chosen_);
    }
    /// Selects the variable of this stored or friendly name in whatever is opened next.
    void select_when_open(std::string name) { wanted_ = std::move(name); }

    /// The files that the shown data comes from. An export's permissions must not exceed theirs.
    std::vector<std::string> shown_sources() const;
    void set_compared_sources(std::vector<std::string> paths) { compared_sources_ = std::move(paths); }

    /// The shape that the user gave for viewing a variable of the current run that has no saved shape.
    QString given_shape(const std::string& variable) const;
    void give_shape(const std::string& variable, const QString& shape);
    GivenShapes& given_shapes() { return given_shapes_; }

    /// Shows a job's error to the user. A cancellation is not shown, and a lost connection has its own
    /// notice.
    void report(const Error& error);
    Jobs::OnError reporter() {
        return [this](const Error& error) { report(error); };
    }

Q_SIGNALS:
    /// The list of open items changed, or a run's saves or log did.
    void items_changed();
    /// Another program added, rewrote or removed complete saves. Emitted after `items_changed`.
    void saves_changed(const ckptscope::ui::OpenItem& item);
    /// A log has grown.
    void log_changed();
    /// A folder was opened or closed.
    void folders_changed();
    void listener_changed();
    /// The current folder, item, save or document changed. `health_changed` and `selection_changed` follow.
    void document_changed();
    void health_changed();
    void selection_changed();
    void shape_given();
    /// The user has asked for paths to be opened.
    void opening();
    /// A path that the user gave has opened.
    void opened(const std::string& path);
    void failed(const ckptscope::Error& error);
    /// A path did not open, because its host cannot be reached or lacks the program.
    void host_failed(const ckptscope::Error& error, const std::string& path);
    /// The user wants Slurm to do one of the long reads on offer.
    void slurm_wanted();

private:
    struct Request {
        std::string path;
        /// What to open if `path` is gone.
        std::string fallback;
        /// It is not an error if `fallback` is gone too.
        bool may_be_gone = false;
        bool may_be_a_folder_of_runs = false;
        bool only_lists = false;
    };

    void open_in_turn(std::vector<Request> requests);
    void start_verifying(bool is_asked);
    void take_verdict(Health health);
    void take_run(OpenItem& item, Run run);
    void follow_open_save(const std::optional<Save>& before);
    OpenItem& enter(const std::string& path, std::string_view title, std::optional<Run> run);
    void present(OpenItem* item, std::string save, DocumentPtr document, std::optional<Error> failure);
    void choose_selection();
    void open_next_queued();
    void enter_folder(const std::string& path);
    void show_last();
    void reopen_on(const std::string& host);

    // Declared first, so that it outlives every `JobSlot`.
    Jobs jobs_;
    BackendPtr backend_;
    std::vector<std::unique_ptr<OpenItem>> items_;
    std::vector<Request> queued_;
    OpenItem* item_ = nullptr;
    std::string save_;
    /// The save that is being opened. Stepping to the next save counts from it.
    std::string requested_save_;
    DocumentPtr document_;
    std::optional<Error> failure_;
    Health health_;
    std::optional<std::string> selected_;
    std::function<std::set<std::string>()> list_highlighted_;
    bool is_selection_chosen_ = false;
    std::string wanted_;
    JobSlot opening_{jobs_};
    JobSlot verifying_{jobs_};
    GivenShapes given_shapes_;
    std::vector<std::string> compared_sources_;
    // Created before any view, so that they receive the session's signals first.
    std::unique_ptr<ScanResults> scans_;
    std::unique_ptr<Changes> changes_;
    std::unique_ptr<OpenGraph> graph_;
    std::unique_ptr<OpenVocabulary> vocabulary_;
    std::unique_ptr<RunPoller> poller_;
    std::unique_ptr<HostConnections> hosts_;
    std::vector<std::unique_ptr<OpenFolder>> folders_;
    OpenFolder* folder_ = nullptr;
};

}  // namespace ckptscope::ui
