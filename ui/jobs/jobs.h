#pragma once

#include <QObject>

#include <functional>
#include <memory>
#include <set>
#include <thread>
#include <vector>

#include "core/base/error.h"
#include "core/base/job_context.h"
#include "ui/jobs/download.h"

namespace ckptscope::ui {

/// A job's title and its download size, as shown to the user.
struct JobTitle {
    // NOLINTNEXTLINE(*-explicit-constructor): most jobs have only their words
    JobTitle(QString words = {}, Download cost = {}) : text(std::move(words)), download(std::move(cost)) {}
    // NOLINTNEXTLINE(*-explicit-constructor): the same, for a literal
    JobTitle(const char* words) : text(words) {}

    QString text;
    Download download;
};

/// The long local reads that the user has accepted: the path of the run or checkpoint, and the offer's label.
using AcceptedReads = std::set<std::pair<std::string, QString>>;

/// Runs work off the GUI thread, which never reads a file itself. Work is started through a `JobSlot`.
class Jobs : public QObject {
    Q_OBJECT

public:
    /// Runs on a worker thread, and returns a function to run on the GUI thread.
    using Task = std::function<std::function<void()>(JobContext&)>;
    using OnError = std::function<void(const Error&)>;

    struct Job {
        JobTitle title;
        std::stop_source stop;
        /// Replaced each time the job starts.
        std::shared_ptr<JobContext> context;
        /// False once nobody waits for the outcome. Only the GUI thread touches it.
        bool is_wanted = true;
        /// Its entry in `accepted_reads`, if it is a long read.
        std::optional<AcceptedReads::value_type> long_read;
        /// One thread per job, so that a long scan never delays a quick read. Qt's pool does not join its
        /// threads, so they could still be running while OpenSSL is cleaned up at exit.
        std::thread thread;
    };
    using JobPtr = std::shared_ptr<Job>;

    /// Cancels all jobs and waits for them.
    ~Jobs() override;

    bool is_idle() const { return running_.empty(); }
    /// The newest job that is still wanted, or null. The user is most likely waiting for that one.
    const Job* newest() const;
    /// Each job's owner gets an `Error::Kind::Cancelled`. A long read that is cancelled is offered again next
    /// time.
    void cancel_all();

    JobPtr start(JobTitle title, Task task, OnError failed);
    /// Cancels the job and discards its result.
    void drop(Job& job);

    /// The jobs that wait for the user to accept what they read.
    std::vector<JobPtr> offers() const;
    /// A read that goes to Slurm is not remembered as accepted, so nothing is submitted unasked.
    void accept(const JobPtr& job, std::optional<SlurmOptions> slurm = std::nullopt);
    AcceptedReads& accepted_reads() { return accepted_reads_; }
    /// `path` returns that of the open run or checkpoint, to which the current view's jobs belong.
    void set_shown_path(std::function<std::string()> path) { shown_path_ = std::move(path); }

Q_SIGNALS:
    void changed();
    void offers_changed();
    void accepted_reads_changed();

private:
    struct PendingJob {
        JobPtr job;
        Task task;
        OnError failed;
    };

    void run(PendingJob pending, std::optional<SlurmOptions> slurm = std::nullopt);
    void finish(PendingJob pending, const std::function<void()>& deliver);
    void announce_offers();

    std::vector<JobPtr> running_;
    std::vector<PendingJob> offered_;
    AcceptedReads accepted_reads_;
    std::function<std::string()> shown_path_;
};

/// Holds one job at a time. Starting another, or destroying the slot, cancels the previous job and discards
/// its result, so a late result can never overwrite a newer one or reach a destroyed owner.
class JobSlot {
public:
    explicit JobSlot(Jobs& jobs) : jobs_(&jobs) {}
    JobSlot(const JobSlot&) = delete;
    JobSlot& operator=(const JobSlot&) = delete;
    ~JobSlot() { drop(); }

    /// `work(JobContext&)` runs on another thread, so it must own all that it uses. Then either
    /// `done(result)` or `failed` runs on the GUI thread.
    template <typename Work, typename Done>
    void start(JobTitle title, Work work, Done done, Jobs::OnError failed) {
        drop();
        Jobs::Task task = [work = std::move(work),
                           done = std::move(done)](JobContext& context) -> std::function<void()> {
            return [done, result = std::make_shared<decltype(work(context))>(work(context))] {
                done(std::move(*result));
            };
        };
        job_ = jobs_->start(std::move(title), std::move(task), std::move(failed));
    }

    /// Like `start`, for `work(JobContext&, send)` that delivers its results in parts. Each `send(Part)` runs
    /// `take(Part)` on the GUI thread.
    template <typename Part, typename Work, typename Take>
    void start_streaming(JobTitle title, Work work, Take take, Jobs::OnError failed) {
        // Set before any part can arrive, since both happen on the GUI thread.
        const auto job = std::make_shared<std::weak_ptr<Jobs::Job>>();
        const auto send = [jobs = jobs_, job, take = std::move(take)](Part part) {
            auto deliver = [job, take, part = std::make_shared<Part>(std::move(part))] {
                if (const std::shared_ptr<Jobs::Job> running = job->lock(); running && running->is_wanted) {
                    take(std::move(*part));
                }
            };
            QMetaObject::invokeMethod(jobs, std::move(deliver), Qt::QueuedConnection);
        };
        drop();
        Jobs::Task task = [work = std::move(work),
                           send](JobContext& context) mutable -> std::function<void()> {
            work(context, send);
            return [] {};
        };
        job_ = jobs_->start(std::move(title), std::move(task), std::move(failed));
        *job = job_;
    }

    void drop() {
        if (job_) {
            jobs_->drop(*job_);
        }
    }

    /// Asks the job to stop, and still waits for its outcome.
    void cancel() {
        if (job_) {
            job_->stop.request_stop();
        }
    }

    bool is_busy() const { return job_ && job_->is_wanted; }
    /// Busy, and not waiting for the user to accept what it reads.
    bool is_running() const { return is_busy() && std::ranges::count(jobs_->offers(), job_) == 0; }
    std::optional<double> fraction() const { return is_busy() ? job_->context->fraction() : std::nullopt; }

private:
    Jobs* jobs_;
    std::shared_ptr<Jobs::Job> job_;
};

}  // namespace ckptscope::ui
