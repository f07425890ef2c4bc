#include "core/base/job_context.h"

#include <algorithm>
#include <utility>

#include "core/base/error.h"

namespace ckptscope {

void JobLink::request(std::uint64_t bytes) const {
    const std::shared_ptr<JobTraffic> traffic = traffic_.lock();
    if (traffic && traffic->requested.fetch_add(bytes) + bytes > traffic->limit) {
        throw Aborted(Error::Kind::Cancelled, {.cause = "this would download more than was asked for"});
    }
    if (traffic) {
        ++traffic->requests;
    }
}

void JobLink::receive(std::uint64_t bytes) const {
    if (const std::shared_ptr<JobTraffic> traffic = traffic_.lock()) {
        traffic->received += bytes;
    }
}

void JobLink::keep(std::shared_ptr<const void> file) const {
    if (const std::shared_ptr<JobTraffic> traffic = traffic_.lock()) {
        const std::scoped_lock lock(traffic->mutex);
        if (const KeptOpen files = traffic->open_files.lock()) {
            files->push_back(std::move(file));
        }
    }
}

std::stop_token JobLink::stop_token() const {
    const std::shared_ptr<JobTraffic> traffic = traffic_.lock();
    return traffic ? traffic->stop : std::stop_token();
}

void throw_if_stopped(const std::stop_token& stop) {
    if (stop.stop_requested()) {
        throw Aborted(Error::Kind::Cancelled, {.cause = "cancelled"});
    }
}

JobContext::JobContext(std::stop_token stop, std::uint64_t download_limit)
    : traffic_(std::make_shared<JobTraffic>()),
      shared_(std::make_shared<Shared>()),
      quiet_(new JobContext(traffic_, shared_)) {
    traffic_->stop = std::move(stop);
    traffic_->limit = download_limit;
}

void JobContext::advance(std::uint64_t amount) {
    done_ += amount;
    for (JobContext* part = this; part->whole_ != nullptr; part = part->whole_) {
        part->pass_on(
            static_cast<std::uint64_t>(part->fraction().value_or(0) * static_cast<double>(part->share_)));
    }
    throw_if_cancelled();
}

void JobContext::set_status(const std::string& status) const {
    std::unique_lock lock(shared_->mutex);
    const bool is_new = std::exchange(shared_->status, status) != status;
    lock.unlock();
    if (is_new && shared_->listener) {
        shared_->listener(status);
    }
}

std::string JobContext::status() const {
    const std::scoped_lock lock(shared_->mutex);
    return shared_->status;
}

KeptOpen JobContext::keep_files_open() const {
    const std::scoped_lock lock(traffic_->mutex);
    KeptOpen files = traffic_->open_files.lock();
    if (!files) {
        traffic_->open_files = files = std::make_shared<KeptOpen::element_type>();
    }
    return files;
}

void JobContext::pass_on(std::uint64_t reached) {
    std::uint64_t before = passed_on_;
    if (reached > before && passed_on_.compare_exchange_strong(before, reached)) {
        whole_->done_ += reached - before;
    }
}

std::optional<double> JobContext::fraction() const {
    const std::uint64_t expected = expected_;
    if (expected == 0) {
        return std::nullopt;
    }
    return std::min(1.0, static_cast<double>(done_) / static_cast<double>(expected));
}

}  // namespace ckptscope
