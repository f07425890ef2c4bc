#pragma once

#include <map>
#include <set>

#include "ui/changes/plan_dialog.h"
#include "ui/session/known_run.h"
#include "ui/session/save_status.h"
#include "ui/widgets/table_view.h"

namespace ckptscope::ui {

/// The run's saves with their state, for a plan that concerns some of them. A long list can be searched.
class SavePicker final : public QWidget {
public:
    enum class Purpose : std::uint8_t {
        /// The user ticks saves, and each tick makes the dialog plan again.
        Archive,
        /// The same, and the list says which saves stay.
        Delete,
        /// There are no ticks, and the list says why each save stays or goes.
        Prune,
    };

    /// It starts with the saves at these paths ticked.
    SavePicker(Session& session, const KnownRun& known, Purpose purpose,
               const std::vector<std::string>& ticked, const QString& name, PlanDialog* dialog);

    /// For the dialog's title: "steps 10 and 20 of bert".
    QString name_ticked() const;
    /// Returns the ticked paths. Throws if there are none.
    std::vector<std::string> require_ticked() const;

private:
    struct Line {
        const Save* save;
        SaveStatus status;
    };

    void list_lines(const Diagnosis* diagnosis);
    void mark_the_best(const KnownRun& known);
    void show_matching();
    void take_verdicts(const Preview& preview);
    std::optional<Verdict> verdict_on(const Save& save) const;
    std::vector<Cell> cells_of(const Line& line) const;

    /// A copy, because the session's run changes while a trainer writes to it.
    Run run_;
    QString run_title_;
    Purpose purpose_;
    std::set<std::string> ticked_;
    std::vector<Line> lines_;
    /// Those that match the search.
    std::vector<const Line*> shown_;
    /// By the save's name.
    std::map<std::string, Verdict> verdicts_;
    TextField* search_ = new TextField("Search saves", "Search by name or state");
    RowsTable* table_;
};

}  // namespace ckptscope::ui
