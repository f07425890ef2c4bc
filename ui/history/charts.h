#pragma once

#include <map>

#include "ui/history/chart.h"
#include "ui/history/overlays.h"

namespace ckptscope::ui {

/// The curves that the user has chosen, made into charts of the current run and the overlaid ones. The choice
/// is kept when the run changes.
class Charts : public QObject {
    Q_OBJECT

public:
    /// `axis` and `overlays` must outlive this. It fits the axis to the run and the curves.
    Charts(Session& session, RunAxis& axis, const Overlays& overlays, QObject* parent);

    void refresh();
    const std::vector<Chart>& all() const { return charts_; }

    /// The curves that could be added, with their titles.
    std::vector<std::pair<CurveId, QString>> addable() const;
    void add(const CurveId& id);
    void remove(const CurveId& id);
    void set_logarithmic(const QString& chart_title, bool on);

    /// The series for the table of saves: the logged one that was added last, or else the loss. May be null.
    const ScalarSeries* main_series() const;

Q_SIGNALS:
    void changed();

private:
    /// The chosen curves, or the first logged one if the log has none of the usual names.
    std::vector<CurveId> wanted() const;
    std::shared_ptr<const Curve> curve_of(const std::string& run, const ScalarSeries& series);
    void add_logged(const CurveId& id);
    void add_norm();
    void add_distribution();
    void add_distance();
    void fit_axis();
    void read_distribution(const Variable& variable);

    Session* session_;
    RunAxis* axis_;
    const Overlays* overlays_;
    std::vector<CurveId> chosen_ = {{.kind = CurveId::Kind::TrainLoss},
                                    {.kind = CurveId::Kind::EvalLoss},
                                    {.kind = CurveId::Kind::GradientNorm},
                                    {.kind = CurveId::Kind::LearningRate}};
    bool shows_first_series_ = true;
    /// The scales that the user has set, by chart title.
    std::map<QString, bool> log_scales_;
    std::vector<Chart> charts_;
    /// By run and series name, so that a long log is prepared again only when it has changed.
    std::map<std::pair<std::string, std::string>, std::weak_ptr<const Curve>> curves_;

    /// Identifies the distribution that is shown or loading: run folder, number of saves, variable.
    std::tuple<std::string, std::size_t, std::string> distribution_key_;
    std::shared_ptr<const ViolinPlot> violins_;
    QString distribution_note_;
    JobSlot sampling_{session_->jobs()};
};

}  // namespace ckptscope::ui
