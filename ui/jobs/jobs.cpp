#include "ui/jobs/jobs.h"

#include <algorithm>

namespace ckptscope::ui {

Jobs::Jobs() {
    // Enough that a long scan never makes a quick look wait; a scan spreads over the cores by itself.
    constexpr int kMostAtOnce = 32;
    pool_.setMaxThreadCount(kMostAtOnce);
}

Jobs::~Jobs() {
    cancel_all();
    pool_.waitForDone();
}

const Jobs::Job* Jobs::newest() const {
    const auto found = std::ranges::find_if(running_.rbegin(), running_.rend(), &Job::is_wanted);
    return found == running_.rend() ? nullptr : found->get();
}

void Jobs::cancel_all() {
    for (const std::shared_ptr<Job>& job : running_) {
        job->stop.request_stop();
    }
}

std::shared_ptr<Jobs::Job> Jobs::start(QString title, Task task, Failure failed) {
    auto job = std::make_shared<Job>();
    job->title = std::move(title);
    running_.push_back(job);
    pool_.start([this, job, task = std::move(task), failed = std::move(failed)] {
        std::function<void()> deliver;
        try {
            job->progress.throw_if_cancelled();
            deliver = task(job->progress);
        } catch (const Error& error) {
            deliver = [failed, error] { failed(error); };
        } catch (const std::exception& fault) {
            deliver = [failed, error = Error(Error::Kind::Unsupported, {.cause = fault.what()})] {
                failed(error);
            };
        }
        QMetaObject::invokeMethod(
            this,
            [this, job, deliver = std::move(deliver)] {
                std::erase(running_, job);
                if (std::exchange(job->is_wanted, false)) {
                    deliver();
                }
                Q_EMIT changed();
            },
            Qt::QueuedConnection);
    });
    Q_EMIT changed();
    return job;
}

}  // namespace ckptscope::ui
