#include "core/base/job_context.h"

#include <algorithm>
#include <utility>

#include "core/base/error.h"

namespace ckptscope {
namespace {

std::shared_ptr<JobTraffic>& traffic_of_this_thread() {
    thread_local std::shared_ptr<JobTraffic> traffic = std::make_shared<JobTraffic>();
    return traffic;
}

}  // namespace

void JobTraffic::request(std::uint64_t bytes) {
    requested += bytes;
    if (is_over_limit()) {
        throw Aborted(Error::Kind::Cancelled, {.cause = "this would download more than was asked for"});
    }
}

void JobTraffic::throw_if_cancelled() const {
    if (stop.stop_requested()) {
        throw Aborted(Error::Kind::Cancelled, {.cause = "cancelled"});
    }
}

JobContext::JobContext(std::stop_token stop, std::uint64_t download_limit)
    : traffic_(std::make_shared<JobTraffic>()), quiet_(new JobContext(traffic_)) {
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

TrafficScope::TrafficScope(std::shared_ptr<JobTraffic> traffic)
    : outer_(std::exchange(traffic_of_this_thread(), std::move(traffic))) {}

TrafficScope::~TrafficScope() {
    traffic_of_this_thread() = std::move(outer_);
}

std::shared_ptr<JobTraffic> TrafficScope::current() {
    return traffic_of_this_thread();
}

}  // namespace ckptscope
