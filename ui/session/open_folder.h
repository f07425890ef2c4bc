#pragma once

#include <QElapsedTimer>
#include <QObject>
#include <QTimer>

#include <deque>
#include <map>
#include <set>

#include "core/model/results/run_overview.h"
#include "ui/jobs/jobs.h"

namespace ckptscope::ui {

class Session;

/// A run or a model in an open folder.
struct FolderRun {
    FoundRun found;
    /// Its path in the folder, without parts that say nothing, such as `/checkpoints`. No two are alike.
    QString title;
    /// Null until its indexes and its log have been read.
    std::shared_ptr<const RunSummary> summary;
    /// The best verdict so far, by a check or else by the indexes. Null until there is a summary.
    std::shared_ptr<const Diagnosis> diagnosis;
    /// Why it has no summary, or why its check failed.
    std::optional<Error> failure;
    /// It is being checked, or waits for its turn.
    bool is_checking = false;

    bool is_checked() const { return diagnosis && diagnosis->is_complete; }
    bool needs_attention() const {
        return failure || (diagnosis && (diagnosis->main_fault() != nullptr || !diagnosis->unread.empty()));
    }
    bool is_training() const { return summary && summary->is_training; }
};

/// A folder of runs. It finds them in the background, then reads their indexes and logs, and checks their
/// values when asked.
class OpenFolder : public QObject {
    Q_OBJECT

public:
    OpenFolder(Session& session, std::string path);

    const std::string& path() const { return path_; }
    /// By their paths. An entry keeps its address until `runs_removed`.
    const std::map<std::string, FolderRun>& runs() const { return runs_; }
    const FolderRun* find(const std::string& path) const;
    bool is_searching() const { return searching_.is_busy(); }
    /// Empty while the search is under way, and if it was cancelled.
    const std::optional<FolderSearch>& search() const { return search_; }

    /// Searches afresh. The known runs stay listed meanwhile.
    void reload();
    /// Reads again the run at `path`, or the models in that folder.
    void refresh(const std::string& path);
    /// Reads all values of these runs, one run after the other.
    void check(const std::vector<std::string>& paths);
    void stop_checking();

    /// The paths of the highlighted runs, which the Overview and the sidebar share.
    const std::set<std::string>& selection() const { return selection_; }
    void select(std::set<std::string> paths);

Q_SIGNALS:
    /// Runs were added or have changed. It comes a few times a second at most.
    void changed();
    /// Runs have gone, so pointers to entries must be dropped at once.
    void runs_removed();
    void selection_changed();

private:
    struct Summarised {
        std::string path;
        std::shared_ptr<const RunSummary> summary;
        std::optional<Error> failure;
    };

    void take_found(FoundRun found);
    void finish_search(FolderSearch search);
    void give_title(FolderRun& run);
    void follow_recent_runs();
    void summarise_waiting();
    void take_summary(Summarised summarised);
    void check_next();
    void adopt_diagnoses();
    void remove(const std::string& path);
    void announce();

    Session* session_;
    std::string path_;
    std::map<std::string, FolderRun> runs_;
    /// The path of the run that first wanted each short title.
    std::map<QString, std::string> short_titles_;
    std::optional<FolderSearch> search_;
    /// The runs that the current search has not found again.
    std::set<std::string> unseen_;
    std::set<std::string> to_summarise_;
    std::deque<std::string> to_check_;
    std::set<std::string> selection_;
    QElapsedTimer search_age_;
    QTimer announcing_;
    QTimer following_;
    JobSlot searching_;
    JobSlot summarising_;
    JobSlot checking_;
};

}  // namespace ckptscope::ui
