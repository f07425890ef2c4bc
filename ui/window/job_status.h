#pragma once

#include <QProgressBar>
#include <QPushButton>
#include <QTimer>

#include "ui/jobs/jobs.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {

/// The running job's title and progress, with a way to cancel. Jobs that end at once never show.
class JobStatus : public QWidget {
    Q_OBJECT

public:
    explicit JobStatus(Jobs& jobs);

private:
    void refresh();

    Jobs* jobs_;
    QTimer ticker_;
    Label* title_ = new Label({.tone = Tone::Muted});
    QProgressBar* bar_ = new QProgressBar;
};

}  // namespace ckptscope::ui
