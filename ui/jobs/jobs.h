#pragma once

#include <QObject>
#include <QThreadPool>

#include <functional>
#include <memory>
#include <vector>

#include "core/base/error.h"
#include "core/base/progress.h"

namespace ckptscope::ui {

/// Runs work off the GUI thread, which never reads a file itself. Work is started through a `JobSlot`.
class Jobs : public QObject {
    Q_OBJECT

public:
    struct Job {
        QString title;
        std::stop_source stop;
        Progress progress{stop.get_token()};
        /// False once nobody waits for the outcome. Only the GUI thread touches it.
        bool is_wanted = true;
    };
    /// Runs on a worker, and returns what is then to be done on the GUI thread.
    using Task = std::function<std::function<void()>(Progress&)>;
    using Failure = std::function<void(const Error&)>;

    Jobs();
    /// Cancels all jobs and waits for them.
    ~Jobs() override;

    bool is_idle() const { return running_.empty(); }
    /// The longest-running job that is still wanted, or null.
    const Job* oldest() const;
    /// Each job's owner is told, with `Error::Kind::Cancelled`.
    void cancel_all();

    std::shared_ptr<Job> start(QString title, Task task, Failure failed);

Q_SIGNALS:
    void changed();

private:
    std::vector<std::shared_ptr<Job>> running_;
    QThreadPool pool_;
};

/// A place for one job at a time. Starting another, or destroying the slot, cancels the one before and drops
/// its result, so a late answer can never overwrite a newer one or reach an owner that is gone.
class JobSlot {
public:
    explicit JobSlot(Jobs& jobs) : jobs_(&jobs) {}
    JobSlot(const JobSlot&) = delete;
    JobSlot& operator=(const JobSlot&) = delete;
    ~JobSlot() { drop(); }

    /// `work(Progress&)` runs on another thread, so it must own all that it uses. Then either `done(result)`
    /// or `failed` runs on the GUI thread.
    template <typename Work, typename Done>
    void start(QString title, Work work, Done done, Jobs::Failure failed) {
        drop();
        Jobs::Task task = [work = std::move(work),
                           done = std::move(done)](Progress& progress) -> std::function<void()> {
            return [done, result = std::make_shared<decltype(work(progress))>(work(progress))] {
                done(std::move(*result));
            };
        };
        job_ = jobs_->start(std::move(title), std::move(task), std::move(failed));
    }

    void drop() {
        if (job_) {
            job_->is_wanted = false;
            job_->stop.request_stop();
        }
    }

    bool is_busy() const { return job_ && job_->is_wanted; }

private:
    Jobs* jobs_;
    std::shared_ptr<Jobs::Job> job_;
};

}  // namespace ckptscope::ui
