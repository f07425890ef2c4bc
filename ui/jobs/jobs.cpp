#include "ui/jobs/jobs.h"

#include <algorithm>

#include "core/base/error.h"

namespace ckptscope::ui {

Jobs::~Jobs() {
    cancel_all();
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
    }
}

Jobs::JobPtr Jobs::start(JobTitle title, Task task, OnError failed) {
    auto job = std::make_shared<Job>(Job{.title = std::move(title)});
    run({.job = job, .task = std::move(task), .failed = std::move(failed)});
    return job;
}

void Jobs::drop(Job& job) {
    job.is_wanted = false;
    job.stop.request_stop();
    if (std::erase_if(offered_, [&job](const Order& order) { return order.job.get() == &job; }) > 0) {
        announce_offers();
    }
}

std::vector<Jobs::JobPtr> Jobs::offers() const {
    std::vector<JobPtr> jobs;
    std::ranges::transform(offered_, std::back_inserter(jobs), &Order::job);
    std::ranges::sort(jobs, {}, [](const JobPtr& job) { return job->title.download.offer; });
    return jobs;
}

void Jobs::accept(const JobPtr& job) {
    if (const auto found = std::ranges::find(offered_, job, &Order::job); found != offered_.end()) {
        job->title.download.allowance = JobTraffic::kUnlimited;
        Order order = std::move(*found);
        offered_.erase(found);
        run(std::move(order));
        announce_offers();
    }
}

void Jobs::announce_offers() {
    // Queued, because a `JobSlot` can drop its job while its owner is busy or being destroyed.
    QMetaObject::invokeMethod(this, &Jobs::offers_changed, Qt::QueuedConnection);
}

void Jobs::run(Order order) {
    Job& job = *order.job;
    job.context = std::make_shared<JobContext>(job.stop.get_token(), job.title.download.allowance);
    const JobPtr started = order.job;
    job.thread = std::thread([this, &job, order = std::move(order)]() mutable {
        std::function<void()> deliver;
        try {
            const TrafficScope scope(job.context->traffic());
            job.context->throw_if_cancelled();
            deliver = order.task(*job.context);
        } catch (const std::exception& fault) {
            deliver = std::bind_front(order.failed, as_error(fault));
        }
        if (!job.context->traffic()->is_over_limit()) {
            order.task = nullptr;  // It may own a lot of memory, so free it on this thread.
        }
        QMetaObject::invokeMethod(
            this, [this, order = std::move(order), deliver = std::move(deliver)] { finish(order, deliver); },
            Qt::QueuedConnection);
    });
    running_.push_back(started);
    Q_EMIT changed();
}

void Jobs::finish(Order order, const std::function<void()>& deliver) {
    order.job->thread.join();
    std::erase(running_, order.job);
    if (order.task && order.job->is_wanted) {
        order.job->stop = {};
        offered_.push_back(std::move(order));
        Q_EMIT offers_changed();
    } else if (std::exchange(order.job->is_wanted, false)) {
        deliver();
    }
    Q_EMIT changed();
}

}  // namespace ckptscope::ui
