#pragma once

#include "ui/plots/matrix_plots.h"
#include "ui/widgets/table_view.h"

namespace ckptscope::ui {

/// A matrix's singular values, the norms of its rows and columns, and those among them that stand out. It
/// reads only while it is visible.
class MatrixPane : public QWidget {
    Q_OBJECT

public:
    /// A row or a column that stands out.
    struct Outlier {
        std::int64_t index = 0;
        bool is_a_column = false;
        double l2 = kUndefined;
        double times_the_median = kUndefined;
        /// Why it is listed, if not for its norm.
        Cell reason;
    };

    explicit MatrixPane(Session& session);

    /// `variable` is null, or has a `MatrixView`.
    void show_variable(VariableRef variable);

Q_SIGNALS:
    void row_wanted(std::int64_t row);
    void column_wanted(std::int64_t column);

private:
    void list_outliers();
    void go_to_outlier(const QModelIndex& index);

    Session* session_;
    VariableRef variable_;
    std::vector<Outlier> outliers_;
    MatrixPlots* plots_ = new MatrixPlots(*session_, MatrixPlots::Subject::Values);
    RowsTable* table_;
};

}  // namespace ckptscope::ui
