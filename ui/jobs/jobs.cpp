#include "ui/jobs/jobs.h"

#include <algorithm>

#include "core/base/error.h"

namespace ckptscope::ui {

Jobs::~Jobs() {
    for (const JobPtr& job : running_) {
        job->stop.request_stop();
    }
    for (const JobPtr& job : running_) {
        job->thread.join();
    }
}

const Jobs::Job* Jobs::newest() const {
    const auto found = std::ranges::find_if(running_.rbegin(), running_.rend(), &Job::is_wanted);
    return found == running_.rend() ? nullptr : found->get();
}

void Jobs::cancel_all() {
    for (const std::shared_ptr<Job>& job : running_) {
        job->stop.request_stop();
        if (job->long_read && job->is_wanted && accepted_reads_.erase(*job->long_read) > 0) {
            Q_EMIT accepted_reads_changed();
        }
    }
}

Jobs::JobPtr Jobs::start(JobTitle title, Task task, OnError failed) {
    auto job = std::make_shared<Job>(Job{.title = std::move(title)});
    PendingJob pending{.job = job, .task = std::move(task), .failed = std::move(failed)};
    if (const Download& download = job->title.download; download.is_long) {
        job->long_read = {download.run_path.empty() && shown_path_ ? shown_path_() : download.run_path,
                          download.offer};
    }
    if (job->long_read && !accepted_reads_.contains(*job->long_read)) {
        job->context = std::make_shared<JobContext>();
        offered_.push_back(std::move(pending));
        announce_offers();
    } else {
        run(std::move(pending));
    }
    return job;
}

void Jobs::drop(Job& job) {
    job.is_wanted = false;
    job.stop.request_stop();
    if (std::erase_if(offered_, [&job](const PendingJob& pending) { return pending.job.get() == &job; }) >
        0) {
        announce_offers();
    }
}

std::vector<Jobs::JobPtr> Jobs::offers() const {
    std::vector<JobPtr> jobs;
    std::ranges::transform(offered_, std::back_inserter(jobs), &PendingJob::job);
    std::ranges::sort(jobs, {}, [](const JobPtr& job) { return job->title.download.offer; });
    return jobs;
}

void Jobs::accept(const JobPtr& job, std::optional<SlurmOptions> slurm) {
    if (const auto found = std::ranges::find(offered_, job, &PendingJob::job); found != offered_.end()) {
        job->title.download.allowance = JobTraffic::kUnlimited;
        PendingJob pending = std::move(*found);
        offered_.erase(found);
        if (slurm) {
            job->long_read.reset();
        }
        run(std::move(pending), std::move(slurm));
        announce_offers();
        if (job->long_read && accepted_reads_.insert(*job->long_read).second) {
            Q_EMIT accepted_reads_changed();
        }
    }
}

void Jobs::announce_offers() {
    // Queued, because a `JobSlot` can drop its job while its owner is busy or being destroyed.
    QMetaObject::invokeMethod(this, &Jobs::offers_changed, Qt::QueuedConnection);
}

void Jobs::run(PendingJob pending, std::optional<SlurmOptions> slurm) {
    Job& job = *pending.job;
    job.context = std::make_shared<JobContext>(job.stop.get_token(), job.title.download.allowance);
    if (slurm) {
        job.context->use_slurm(*std::move(slurm));
    }
    const JobPtr started = pending.job;
    job.thread = std::thread([this, &job, pending = std::move(pending)]() mutable {
        std::function<void()> deliver;
        try {
            job.context->throw_if_cancelled();
            deliver = pending.task(*job.context);
        } catch (const std::exception& fault) {
            deliver = std::bind_front(pending.failed, as_error(fault));
        }
        if (!job.context->traffic()->is_over_limit()) {
            pending.task = nullptr;  // It may own a lot of memory, so free it on this thread.
        }
        QMetaObject::invokeMethod(
            this,
            [this, pending = std::move(pending), deliver = std::move(deliver)] { finish(pending, deliver); },
            Qt::QueuedConnection);
    });
    running_.push_back(started);
    Q_EMIT changed();
}

void Jobs::finish(PendingJob pending, const std::function<void()>& deliver) {
    pending.job->thread.join();
    std::erase(running_, pending.job);
    // The files that it opened must not see a later request to stop it.
    pending.job->context = std::make_shared<JobContext>();
    if (pending.task && pending.job->is_wanted) {
        pending.job->stop = {};
        offered_.push_back(std::move(pending));
        Q_EMIT offers_changed();
    } else if (std::exchange(pending.job->is_wanted, false)) {
        deliver();
    }
    Q_EMIT changed();
}

}  // namespace ckptscope::ui
