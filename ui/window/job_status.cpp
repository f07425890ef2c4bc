#include "ui/window/job_status.h"

#include "ui/style/text.h"

namespace ckptscope::ui {

JobStatus::JobStatus(Jobs& jobs) : jobs_(&jobs) {
    auto* cancel = new QPushButton("Cancel");
    cancel->setFlat(true);
    cancel->setFont(font_of(Type::Figure));
    bar_->setAccessibleName("Progress");
    bar_->setTextVisible(false);
    bar_->setFixedWidth(px(160));
    QWidget* row = strip({title_, bar_, cancel}, 0, 0);
    stack({row}, row, this);
    hide();

    ticker_.setInterval(std::chrono::milliseconds(150));
    connect(&ticker_, &QTimer::timeout, this, &JobStatus::refresh);
    connect(cancel, &QPushButton::clicked, &jobs, &Jobs::cancel_all);
    connect(&jobs, &Jobs::changed, this, [this] {
        if (jobs_->newest() == nullptr) {
            refresh();
        } else if (!ticker_.isActive()) {
            ticker_.start();
        }
    });
}

void JobStatus::refresh() {
    constexpr int kSteps = 1000;
    const Jobs::Job* job = jobs_->newest();
    setVisible(job != nullptr);
    if (job == nullptr) {
        ticker_.stop();
        return;
    }
    const std::optional<double> fraction = job->context->fraction();
    const std::uint64_t done = job->context->traffic()->received;
    const std::uint64_t due = job->title.download.bytes;
    QString text = job->title.text;
    if (done > 0) {
        text +=
            ", " + shown(byte_text(done)) + (due >= done ? QString(" of %1").arg(shown(byte_text(due))) : "");
    }
    title_->set_text(text);
    bar_->setMaximum(fraction ? kSteps : 0);
    bar_->setValue(static_cast<int>(fraction.value_or(0) * kSteps));
}

}  // namespace ckptscope::ui
