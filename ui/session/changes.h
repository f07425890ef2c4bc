#pragma once

#include <QObject>

#include "core/backend/backend.h"
#include "ui/jobs/jobs.h"

namespace ckptscope::ui {

class Session;

/// What the user means to change: a draft for each checkpoint, with undo and redo, and the wishes that views
/// pass on to the dialogs. Nothing here touches a checkpoint.
class Changes : public QObject {
    Q_OBJECT

public:
    explicit Changes(Session& session);

    /// An empty one if it has none.
    Draft draft_of(const CheckpointName& base) const;
    /// Of the session's document. Null if that has no edits.
    const Draft* draft() const;
    /// Makes this the draft of its base, as one step of that draft's history.
    void keep(Draft draft);
    /// Edits the draft of the session's document.
    void edit(const std::function<void(Draft&)>& change);
    /// With its history.
    void forget(const std::string& path);

    bool can_step(int distance) const;
    /// -1 undoes an edit, and 1 redoes it.
    void step(int distance);

    /// Asks to restore these variables of a checkpoint, on top of its draft.
    void ask_to_restore(const CheckpointName& base, Restoration restoration);
    /// The same for the session's document, from the save that suggests itself.
    void ask_to_restore(std::set<std::string> targets);

    /// Of the session's place. Nothing until it has been read.
    const std::optional<Trash>& trash() const { return trash_; }

    /// False while the list of runs has a run's own row highlighted, and so not the save that is open.
    bool is_save_highlighted() const { return is_save_highlighted_; }
    void set_save_highlighted(bool is_so) {
        is_save_highlighted_ = is_so;
        Q_EMIT highlight_changed();
    }

Q_SIGNALS:
    void highlight_changed();
    void draft_changed();
    void trash_changed();

    void writing_wanted(const ckptscope::Draft& draft);
    void removal_wanted(const std::string& path);
    /// With no path, of all that is open.
    void archiving_wanted(const std::string& path);
    void extraction_wanted(const std::string& path);
    void resume_wanted(const std::string& path);
    void pin_wanted(const std::string& path, bool on);
    /// With no number, the last change.
    void undo_wanted(const std::string& folder, std::optional<std::uint64_t> change);
    void recovery_wanted();
    void live_restore_wanted(const std::string& path);
    void save_pass_wanted(const std::string& graph);

private:
    struct History {
        std::vector<Draft> drafts;
        std::size_t present = 0;
    };

    const History* history() const;
    void read_trash();

    Session* session_;
    std::map<std::string, History> histories_;
    bool is_save_highlighted_ = true;
    std::optional<Trash> trash_;
    std::string trash_place_;
    JobSlot reading_trash_;
};

/// The first few, as “old” → “new”.
QString rules_text(const std::vector<Rename>& rules);
/// The number of things that a draft changes.
std::size_t count_edits(const Draft& draft);

/// What a draft does to one variable of its base, in a few words each.
QStringList edits_to(const Draft& draft, const Variable& variable);

}  // namespace ckptscope::ui
