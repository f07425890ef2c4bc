#pragma once

#include "ui/jobs/visible_job.h"
#include "ui/widgets/table_view.h"

// What is shown about one row of a matrix, or one key of a keyed table. Each table reads only while it is
// visible. Its variable is one of `Document::model()`.
namespace ckptscope::ui {

/// The rows that point in the most similar direction.
class NeighboursTable : public RowsTable {
    Q_OBJECT

public:
    explicit NeighboursTable(Session& session);

    void show_row(const VariableRef& variable, std::int64_t row);
    void show_note(const QString& note);

Q_SIGNALS:
    /// The user has double-clicked a neighbour, or pressed Enter on it.
    void row_wanted(std::int64_t row);

private:
    void list(const VariableRef& variable, std::vector<Neighbour> neighbours);

    std::vector<Neighbour> neighbours_;
    VisibleJob finding_{session().jobs(), this};
};

/// The row in each save of the run.
class RowHistoryTable : public RowsTable {
public:
    explicit RowHistoryTable(Session& session);

    void show_row(const VariableRef& variable, std::int64_t row);
    void show_note(const QString& note);

private:
    void list(const std::vector<RowInSave>& saves);

    VisibleJob following_{session().jobs(), this};
};

}  // namespace ckptscope::ui
