#include "ui/overview/run_curves.h"

#include <QDialog>

#include <algorithm>
#include <array>
#include <ranges>
#include <set>

#include "core/model/run/loss_curve.h"
#include "ui/session/open_folder.h"
#include "ui/style/text.h"

namespace ckptscope::ui {

namespace {

/// Frameworks log these under different names.
constexpr std::array kUsualTitles = {"Training loss", "Evaluation loss", "Gradient norm", "Learning rate"};

}  // namespace

RunCurves::RunCurves(Session& session) : session_(&session) {
    stack({strip({curve_, remark_, kStretch, scale_buttons(plot_), zoom_buttons(plot_)}), rule(), plot_},
          plot_, this);
    plot_->set_export_parts({.subject = [this] { return curve_->currentText(); }});
    connect(curve_, &QComboBox::activated, this, &RunCurves::show_curves);
}

RunCurves::Logged RunCurves::read(const Backend& backend, const Shown& shown, JobContext& job) {
    RunLog log;
    try {
        log = backend.read_log(shown.run, job.quiet());
    } catch (const Error&) {
        // Ignored: it is counted among the runs without the curve.
    }
    Logged logged{.title = shown.title, .unit = shown.run.unit, .sources = std::move(log.sources)};
    const UsualCurves found = UsualCurves::among(log.series);
    const std::array usual = {found.train_loss, found.eval_loss, found.gradient_norm, found.learning_rate};
    for (ScalarSeries& series : log.series) {
        const auto place = static_cast<std::size_t>(std::ranges::find(usual, &series) - usual.begin());
        const QString title = place < usual.size() ? kUsualTitles.at(place) : qstr(series.name);
        if (!series.points.empty()) {
            logged.curves[title] = std::make_shared<const Curve>(std::move(series));
        }
    }
    return logged;
}

void RunCurves::show_runs(std::vector<Shown> runs, const QString& remark) {
    remark_text_ = remark;
    remark_->set_text(remark);
    if (!std::ranges::is_permutation(runs, logs_, {}, &Shown::title,
                                     &Logged::title)) {  // Not when the logs have only grown.
        plot_->show_lines({}, {}, "Reading the logs…");
    }
    const JobTitle title{qformat("Reading the logs of %1", count_of(runs.size(), "run")),
                         Download::index("Logs")};
    reading_.start(
        title,
        [backend = session_->backend(), runs = std::move(runs)](JobContext& job) {
            std::vector<Logged> logs;
            job.expect(runs.size());
            for (const Shown& shown : runs) {
                logs.push_back(read(*backend, shown, job));
                job.advance(1);
            }
            return logs;
        },
        [this](std::vector<Logged> logs) { take_logs(std::move(logs)); },
        [this](const Error& /*error*/) { plot_->show_lines({}, {}, "The logs were not read."); });
}

void RunCurves::take_logs(std::vector<Logged> logs) {
    logs_ = std::move(logs);
    sources_.clear();
    std::set<QString> titles;
    for (const Logged& logged : logs_) {
        std::ranges::copy(logged.sources, std::back_inserter(sources_));
        std::ranges::copy(logged.curves | std::views::keys, std::inserter(titles, titles.end()));
    }
    QStringList items;
    for (const char* title : kUsualTitles) {
        if (titles.erase(title) > 0) {
            items << title;
        }
    }
    std::ranges::copy(titles, std::back_inserter(items));
    const QString chosen = curve_->currentText();
    set_items(*curve_, items);
    curve_->setCurrentText(chosen);
    curve_->setEnabled(!items.isEmpty());
    show_curves();
}

void RunCurves::show_curves() {
    std::vector<CurvesPlot::Line> lines;
    std::set<std::string_view> units;
    for (const Logged& logged : logs_) {
        if (const auto found = logged.curves.find(curve_->currentText()); found != logged.curves.end()) {
            lines.push_back({.run = logged.title, .curve = found->second});
            units.insert(logged.unit);
        }
    }
    const std::size_t without = logs_.size() - lines.size();
    remark_->set_text(remark_text_ + (without > 0 && !lines.empty()
                                          ? qformat(" %1 did not log this.", count_of(without, "run"))
                                          : QString()));
    const std::vector<std::string> names(units.begin(), units.end());
    plot_->show_lines(
        std::move(lines), qstr_list(names).join(" or "),
        logs_.empty() ? "There is no run to show." : "These runs have no log that can be read.");
}

void show_curves_of_runs(Session& session, const std::vector<std::string>& paths, QWidget* parent) {
    std::vector<RunCurves::Shown> runs;
    for (const std::string& path : paths) {
        const OpenFolder* folder = session.folder_of(path);
        if (const OpenItem* item = session.find_item(path); item != nullptr && item->run) {
            runs.push_back({qstr(item->title), *item->run});
        } else if (folder != nullptr && folder->find(path)->summary) {
            runs.push_back({folder->find(path)->title, folder->find(path)->summary->run});
        }
    }
    auto* dialog = new QDialog(parent);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(qformat("Curves of %1", count_of(runs.size(), "run")));
    auto* curves = new RunCurves(session);
    curves->show_runs(std::move(runs), {});
    set_content(dialog, curves);
    fill_with(dialog, QPalette::Base);
    dialog->resize(parent->size() * 0.8);
    dialog->show();
}

}  // namespace ckptscope::ui
