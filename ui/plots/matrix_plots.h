#pragma once

#include "ui/jobs/visible_job.h"
#include "ui/plots/norms_plot.h"
#include "ui/plots/spectrum_plot.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {

/// The singular values and the row and column norms of a matrix, or of its change. It reads only while it is
/// visible.
class MatrixPlots : public QWidget {
    Q_OBJECT

public:
    enum class Subject : std::uint8_t { Values, Change };

    /// A spectrum reads a matrix about ten times, so for one with more values it waits to be asked.
    static constexpr std::uint64_t kMostValuesUnasked = std::uint64_t{1} << 26U;

    MatrixPlots(Session& session, Subject subject);

    /// `variable` is null, or has a `MatrixView`. `before` is for a change.
    void show_matrix(VariableRef variable, VariableRef before = {});
    /// Empty until they are measured. `note` then says why.
    const std::optional<MatrixNorms>& norms() const { return norms_; }
    const QString& note() const { return note_; }

Q_SIGNALS:
    /// The norms, the note or the rows' labels have changed.
    void norms_changed();
    /// Example: "9 of 2,048"
    void rank_found(const QString& text);
    void row_chosen(std::int64_t row);
    void column_chosen(std::int64_t column);

private:
    ReadCost cost() const;
    void compute_spectrum();
    void show_norms();
    void show_note(const QString& note);

    Session* session_;
    VariableRef variable_;
    VariableRef before_;
    std::optional<MatrixNorms> norms_;
    QString note_;
    SpectrumPlot* spectrum_;
    NormsPlot* rows_;
    NormsPlot* columns_;
    QPushButton* compute_ = side_button("Compute", true);
    Label* spectrum_remark_ = new Label(kLabelStyle);
    Label* rows_remark_ = named("Outlying rows", new Label(kLabelStyle));
    Label* columns_remark_ = named("Outlying columns", new Label(kLabelStyle));
    Label* special_ = named("Special rows", caption());
    VisibleJob measuring_{session_->jobs(), this};
    VisibleJob decomposing_{session_->jobs(), this};
};

}  // namespace ckptscope::ui
