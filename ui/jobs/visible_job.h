#pragma once

#include <QEvent>
#include <QWidget>

#include "ui/jobs/jobs.h"

namespace ckptscope::ui {

/// A job that runs only while a widget is visible. Hiding the widget stops it. Showing the widget starts it
/// again, unless it has delivered its result.
class VisibleJob : public QObject {
public:
    VisibleJob(Jobs& jobs, QWidget* widget) : widget_(widget), slot_(jobs) {
        widget->installEventFilter(this);
    }

    /// As `JobSlot::start`.
    template <typename Work, typename Done>
    void start(JobTitle title, Work work, Done done, Jobs::OnError failed) {
        slot_.drop();
        pending_ = [this, title = std::move(title), work = std::move(work), done = std::move(done),
                    failed = std::move(failed)] {
            slot_.start(
                title, work,
                [this, done](auto&& result) {
                    pending_ = nullptr;
                    done(std::forward<decltype(result)>(result));
                },
                failed);
        };
        if (widget_->isVisible()) {
            pending_();
        }
    }

    void drop() {
        slot_.drop();
        pending_ = nullptr;
    }

    bool eventFilter(QObject* /*watched*/, QEvent* event) override {
        if (event->type() == QEvent::Hide) {
            slot_.drop();
        } else if (event->type() == QEvent::Show && pending_ && !slot_.is_busy()) {
            pending_();
        }
        return false;
    }

private:
    QWidget* widget_;
    JobSlot slot_;
    std::function<void()> pending_;
};

}  // namespace ckptscope::ui
