#include "ui/window/job_status.h"

#include <QTimer>

#include "ui/style/text.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {
namespace {

QString progress_text(const Jobs::Job& job) {
    const std::uint64_t done = job.context->traffic()->received;
    const std::uint64_t due = job.title.download.cost.remote;
    const QString total = due >= done ? " of " + qstr(byte_text(due)) : "";
    if (done > 0) {
        return job.title.text + ", " + qstr(byte_text(done)) + total;
    }
    const std::string status = job.context->status();
    return job.title.text + (status.empty() ? "" : ", " + qstr(status));
}

}  // namespace

QWidget* job_status(Jobs& jobs) {
    Label* title = caption();
    QProgressBar* bar = progress_bar(160);
    QPushButton* cancel = side_button("Cancel", true);
    cancel->setToolTip(kCancelTooltip);
    QWidget* row = strip({title, bar, cancel}, 0, 0);
    row->hide();

    auto* ticker = new QTimer(row);
    ticker->setInterval(std::chrono::milliseconds(150));
    const auto refresh = [=, &jobs] {
        const Jobs::Job* job = jobs.newest();
        row->setVisible(job != nullptr);
        if (job == nullptr) {
            ticker->stop();
            return;
        }
        title->set_text(progress_text(*job));
        set_progress(*bar, job->context->fraction());
    };
    QObject::connect(ticker, &QTimer::timeout, row, refresh);
    QObject::connect(cancel, &QPushButton::clicked, &jobs, &Jobs::cancel_all);
    QObject::connect(&jobs, &Jobs::changed, row, [=, &jobs] {
        if (jobs.newest() == nullptr) {
            refresh();
        } else if (!ticker->isActive()) {
            ticker->start();
        }
    });
    return row;
}

QWidget* download_status(Session& session) {
    Label* label = named("Downloaded", caption());
    label->hide();
    auto* ticker = new QTimer(label);
    ticker->setInterval(std::chrono::milliseconds(500));
    const auto refresh = [label, &session, ticker] {
        const std::uint64_t bytes = session.backend()->downloaded();
        label->set_text(qformat("Downloaded %1", byte_text(bytes)));
        label->setVisible(bytes > 0);
        bytes > 0 && !session.jobs().is_idle() ? ticker->start() : ticker->stop();
    };
    QObject::connect(&session.jobs(), &Jobs::changed, label, refresh);
    QObject::connect(ticker, &QTimer::timeout, label, refresh);
    return label;
}

}  // namespace ckptscope::ui
