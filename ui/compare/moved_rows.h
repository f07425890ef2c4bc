#pragma once

#include "ui/compare/variable_pair.h"
#include "ui/widgets/table_view.h"

namespace ckptscope::ui {

/// The rows of a variable that hold NaN or moved most, with their tokens. It reads only while it is visible.
class MovedRows : public RowsTable {
public:
    MovedRows(Session& session, const QString& name, const QString& first_title);

    void show_pair(VariablePair pair);
    /// The row-major position of the element that a line of the table leads to.
    std::uint64_t position_of(std::size_t line) const { return targets_.at(line); }

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* /*event*/) override { surveying_.drop(); }

private:
    void survey();
    void list();

    VariablePair pair_;
    std::optional<RowSurvey> survey_;
    std::vector<std::uint64_t> targets_;
    JobSlot surveying_{session().jobs()};
};

}  // namespace ckptscope::ui
