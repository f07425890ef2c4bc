#pragma once

#include "ui/overview/curves_plot.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/exporting.h"

namespace ckptscope::ui {

/// The logged curves of several runs, overlaid, with the choice of which curve.
class RunCurves : public QWidget, public ShowsOtherFiles {
public:
    struct Shown {
        QString title;
        Run run;
    };

    explicit RunCurves(Session& session);

    /// Reads their logs. `remark` says which runs these are.
    void show_runs(std::vector<Shown> runs, const QString& remark);
    std::vector<std::string> other_sources() const override { return sources_; }

private:
    struct Logged {
        QString title;
        std::string_view unit;
        /// By the titles of the curves.
        std::map<QString, std::shared_ptr<const Curve>> curves;
        std::vector<std::string> sources;
    };

    static Logged read(const Backend& backend, const Shown& shown, JobContext& job);
    void take_logs(std::vector<Logged> logs);
    void show_curves();

    Session* session_;
    std::vector<Logged> logs_;
    std::vector<std::string> sources_;
    QString remark_text_;
    QComboBox* curve_ = combo_box("Curve");
    Label* remark_ = named("Overlaid runs", caption());
    CurvesPlot* plot_ = new CurvesPlot(*session_);
    JobSlot reading_{session_->jobs()};
};

/// Opens a window with the curves of runs that are open or in open folders.
void show_curves_of_runs(Session& session, const std::vector<std::string>& paths, QWidget* parent);

}  // namespace ckptscope::ui
