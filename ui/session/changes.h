#pragma once

#include <QObject>

#include "core/backend/backend.h"
#include "ui/jobs/jobs.h"

namespace ckptscope::ui {

class Highlight;
class Session;

/// A change that was made to a run.
struct ChangeName {
    std::string folder;
    /// Without one, it is the run's last change.
    std::optional<std::uint64_t> number;
};

/// The user's pending edits: a draft for each checkpoint, with undo and redo, and signals by which views
/// request dialogs. Nothing here modifies a checkpoint.
class Changes : public QObject {
    Q_OBJECT

public:
    explicit Changes(Session& session);

    /// Returns an empty draft if `base` has none.
    Draft draft_of(const CheckpointName& base) const;
    /// The draft of the open checkpoint. Null if it has no edits.
    const Draft* draft() const;
    /// Stores this as the draft of its base checkpoint, as one undoable step.
    void keep(Draft draft);
    /// Edits the draft of the session's document.
    void edit(const std::function<void(Draft&)>& change);
    /// Discards a checkpoint's draft and its undo history.
    void forget(const std::string& path);
    /// The drafts that have edits, in the open run or checkpoint at `item`, or in all if it is empty.
    std::vector<Draft> drafts_in(const std::string& item) const;

    bool can_step(int distance) const;
    /// -1 undoes an edit, and 1 redoes it.
    void step(int distance);

    /// Opens the restore dialog for `base`, with `restoration` added to its draft.
    void ask_to_restore(const CheckpointName& base, Restoration restoration);
    /// Opens the restore dialog for the open checkpoint, with a default source save.
    void ask_to_restore(std::set<std::string> targets);

    /// The trash of the open run or checkpoint. Empty until it has been read.
    const std::optional<Trash>& trash() const { return trash_; }

    Highlight& highlight() const { return *highlight_; }

Q_SIGNALS:
    void draft_changed();
    void trash_changed();
    /// A dialog has carried these out, one for each run that changed.
    void committed(const std::vector<ckptscope::PlanSummary>& plans);

    void writing_wanted(const ckptscope::Draft& draft);
    /// By the paths of a run that is open or in an open folder, and of some of its saves.
    void removal_wanted(const std::string& run, const std::vector<std::string>& saves);
    /// Without saves, it is the whole run or checkpoint.
    void archiving_wanted(const std::string& run, const std::vector<std::string>& saves);
    /// For several runs of an open folder, with one review.
    void pruning_of_runs_wanted(const std::vector<std::string>& runs);
    void archiving_of_runs_wanted(const std::vector<std::string>& runs);
    /// Shows their folder's Overview, with their curves on one chart.
    void curves_wanted(const std::vector<std::string>& runs);
    void extraction_wanted(const std::string& path);
    /// By their paths, oldest first.
    void comparison_wanted(const std::vector<std::string>& saves);
    void resume_wanted(const std::string& path);
    void pin_wanted(const std::string& path, bool on);
    /// One for each run.
    void undo_wanted(const std::vector<ckptscope::ui::ChangeName>& changes);
    void recovery_wanted();
    void live_restore_wanted(const std::string& path);
    void save_pass_wanted(const std::string& graph);

private:
    struct History {
        std::vector<Draft> drafts;
        std::size_t present = 0;
        /// The path of the open item that the checkpoint belongs to.
        std::string item;
    };

    const History* history() const;
    void read_trash();

    Session* session_;
    std::map<std::string, History> histories_;
    Highlight* highlight_;
    std::optional<Trash> trash_;
    std::string trash_item_;
    JobSlot reading_trash_;
};

/// The first few rules, as “old” → “new”.
QString rules_text(const std::vector<Rename>& rules);
/// The number of things that a draft changes.
std::size_t count_edits(const Draft& draft);

/// What a draft does to one variable of its base, in a few words each.
QStringList edits_to(const Draft& draft, const Variable& variable);

}  // namespace ckptscope::ui
