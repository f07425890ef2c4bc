#pragma once

#include "core/model/checkpoint/matrix_view.h"
#include "ui/compare/variable_pair.h"
#include "ui/plots/norms_plot.h"
#include "ui/plots/spectrum_plot.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {

/// The singular values of a matrix's change, and its row and column norms. It reads only while it is visible.
class MatrixChangePane : public QWidget {
    Q_OBJECT

public:
    /// A spectrum reads both matrices about ten times, so for one with more values it waits to be asked.
    static constexpr std::uint64_t kMostValuesUnasked = std::uint64_t{1} << 26U;

    explicit MatrixChangePane(Session& session);

    /// `pair` is null, or has the shape of `view`.
    void show_pair(VariablePair pair, const MatrixView& view);

Q_SIGNALS:
    /// Example: "9 of 2,048"
    void rank_found(const QString& text);
    /// The user has clicked an outlying row, whose first element has this row-major position.
    void element_wanted(std::uint64_t position);

protected:
    void showEvent(QShowEvent* /*event*/) override { start(); }
    void hideEvent(QHideEvent* event) override;

private:
    void start();
    void find_spectrum();
    void find_norms();
    void show_norms();
    void show_norms_note(const QString& note);

    Session* session_;
    VariablePair pair_;
    MatrixView view_;
    bool has_spectrum_ = false;
    std::optional<MatrixNorms> norms_;

    SpectrumPlot* spectrum_ = new SpectrumPlot(*session_, "Singular values of B − A", "squared change");
    NormsPlot* rows_ = new NormsPlot(*session_, "Row norms of B − A", "row");
    NormsPlot* columns_ = new NormsPlot(*session_, "Column norms of B − A", "column");
    QPushButton* compute_ = side_button({}, true);
    Label* spectrum_remark_ = new Label(kLabelStyle);
    Label* rows_remark_ = named("Outlying rows", new Label(kLabelStyle));
    Label* columns_remark_ = named("Outlying columns", new Label(kLabelStyle));
    Label* untouched_ = named("Untouched rows", new Label(kLabelStyle));
    JobSlot finding_spectrum_{session_->jobs()};
    JobSlot finding_norms_{session_->jobs()};
};

}  // namespace ckptscope::ui
