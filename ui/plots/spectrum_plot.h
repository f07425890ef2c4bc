#pragma once

#include <QWheelEvent>

#include "core/model/results/matrix.h"
#include "ui/plots/plot.h"

namespace ckptscope::ui {

/// A matrix's largest singular values as bars, with a line at its effective rank.
class SpectrumPlot : public Plot {
public:
    /// How many singular values to ask the backend for.
    static constexpr std::size_t kCount = 64;

    /// `squares` names what the squared singular values add up to, as in "squared change".
    SpectrumPlot(Session& session, const QString& name, QString squares);

    void show_spectrum(Spectrum spectrum);
    /// Shows a message instead of the bars.
    void show_note(const QString& note);
    const Spectrum& spectrum() const { return spectrum_; }

    /// For the plot's heading: "the 64 largest". Empty while there are no bars.
    QString remark() const;
    /// "9", or "over 64". Empty while there are no bars.
    QString rank_text() const;

    QString describe(const QPoint& at) const override;

protected:
    QString empty_note() const override { return note_; }
    void draw(QPainter& painter) const override;
    /// There is nothing to zoom, so the wheel scrolls the pane around the plot.
    void wheelEvent(QWheelEvent* event) override { event->ignore(); }

private:
    QRect field() const;
    /// From a count of singular values to the right edge of the last one's bar.
    Scale across() const;
    int rank_line() const;
    QString rank_detail() const;
    /// Where the effective rank is written. In a small plot, its detail is left to the tooltip.
    QRect rank_box() const;
    void draw_rank(QPainter& painter) const;

    QString squares_;
    Spectrum spectrum_;
    QString note_ = " ";
};

}  // namespace ckptscope::ui
