#pragma once

#include "ui/jobs/visible_job.h"
#include "ui/plots/norms_plot.h"
#include "ui/plots/spectrum_plot.h"
#include "ui/widgets/controls.h"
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
    void compute_spectrum();
    void show_norms();
    void show_norms_note(const QString& note);
    void go_to_outlier(const QModelIndex& index);

    Session* session_;
    VariableRef variable_;
    std::optional<MatrixNorms> norms_;
    std::vector<Outlier> outliers_;
    SpectrumPlot* spectrum_ = new SpectrumPlot(*session_, "Singular values", "sum of squares");
    Label* spectrum_remark_ = new Label(kLabelStyle);
    QPushButton* compute_ = side_button("Compute", true);
    NormsPlot* rows_ = new NormsPlot(*session_, "Row norms", "row");
    Label* rows_remark_ = new Label(kLabelStyle);
    NormsPlot* columns_ = new NormsPlot(*session_, "Column norms", "column");
    Label* columns_remark_ = new Label(kLabelStyle);
    Label* special_ = named("Special rows", caption());
    RowsTable* table_;
    VisibleJob measuring_{session_->jobs(), this};
    VisibleJob decomposing_{session_->jobs(), this};
};

}  // namespace ckptscope::ui
