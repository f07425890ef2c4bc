#include "core/remote/downloads.h"

#include "core/base/job_context.h"
#include "core/base/limits.h"

namespace ckptscope::remote {
namespace {

constexpr std::size_t kConnections = 16;
/// A smaller request is no faster, since the round trip dominates.
constexpr std::uint64_t kBlockBytes = 65'536;
constexpr std::uint64_t kMostSpanBytes = (4 * limits::kMiB) + kBlockBytes;
constexpr std::uint64_t kMostKeptBytes = 64 * limits::kMiB;
constexpr std::uint64_t kMostHeldBytes = 128 * limits::kMiB;

}  // namespace

Downloads::ObjectPtr Downloads::object(const std::string& path, const Version& version) {
    const std::scoped_lock lock(mutex_);
    if (objects_.size() > 2 * objects_after_sweep_) {
        std::erase_if(objects_, [](const auto& entry) { return entry.second.expired(); });
        objects_after_sweep_ = objects_.size();
    }
    std::weak_ptr<Object>& known = objects_[path];
    ObjectPtr object = known.lock();
    if (!object || object->version() != version) {
        object = std::make_shared<Object>(path, version);
        known = object;
    }
    return object;
}

bool Downloads::has_room() const {
    return *held_ < kMostHeldBytes;
}

Downloads::SpanPtr Downloads::span_at(const ObjectPtr& object, std::uint64_t offset, std::uint64_t end,
                                      bool is_urgent, const JobLink& job) {
    const std::scoped_lock lock(mutex_);
    const std::uint64_t begin = offset / kBlockBytes * kBlockBytes;
    end = std::min({end, begin + kMostSpanBytes, object->version().size});
    end = std::min((end + kBlockBytes - 1) / kBlockBytes * kBlockBytes, object->version().size);
    for (auto entry = object->spans_.lower_bound(begin - std::min(begin, kMostSpanBytes));
         entry != object->spans_.end() && entry->first < end;) {
        SpanPtr span = entry->second.lock();
        if (!span || span->failure_) {
            entry = object->spans_.erase(entry);
        } else if (span->begin() > offset) {
            end = span->begin();
        } else if (span->end() > offset) {
            return span;
        } else {
            ++entry;
        }
    }
    job.request(end - begin);
    *held_ += end - begin;
    SpanPtr span(new Span, [held = held_](const Span* gone) {
        *held -= gone->range_.length;
        delete gone;
    });
    span->object_ = object;
    span->range_ = {.offset = begin, .length = end - begin};
    span->job_ = job;
    object->spans_[begin] = span;
    waiting_.insert(is_urgent ? waiting_.begin() : waiting_.end(), span);
    if (waiting_.size() > idle_ && threads_.size() < kConnections) {
        threads_.emplace_back(std::bind_front(&Downloads::work, this));
    }
    has_work_.notify_one();
    return span;
}

std::string_view Downloads::await(const SpanPtr& span, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    if (!has_arrived_.wait(lock, stop, [&span] { return span->is_done_; })) {
        throw_if_stopped(stop);
    }
    if (span->failure_) {
        std::rethrow_exception(span->failure_);
    }
    return span->bytes_;
}

void Downloads::work(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (true) {
        ++idle_;
        has_work_.wait(lock, stop, [this] { return !waiting_.empty(); });
        --idle_;
        if (stop.stop_requested()) {
            return;
        }
        const SpanPtr span = waiting_.front().lock();
        waiting_.pop_front();
        if (span) {
            lock.unlock();
            fetch(span, stop);
            lock.lock();
        }
    }
}

void Downloads::fetch(const SpanPtr& span, const std::stop_token& stop) {
    Object& object = *span->object_;
    std::exception_ptr failure;
    Client::Part part;
    try {
        part = fetch_(object, span->range_, stop);
        span->job_.receive(part.bytes.size());
    } catch (const std::exception&) {
        failure = std::current_exception();
    }
    const std::scoped_lock lock(mutex_);
    if (!failure && part.version != object.first_seen_.value_or(part.version)) {
        failure = std::make_exception_ptr(changed_in_the_store(Location::of(object.path())));
    }
    if (!failure) {
        object.first_seen_ = part.version;
        span->bytes_ = std::move(part.bytes);
        kept_.push_back(span);
        // A tiny span counts as larger than it is, which also bounds the number of spans.
        const auto charge = [](const SpanPtr& each) {
            return std::max(each->range_.length, kBlockBytes / 16);
        };
        for (kept_bytes_ += charge(span); kept_bytes_ > kMostKeptBytes; kept_.pop_front()) {
            kept_bytes_ -= charge(kept_.front());
        }
    }
    span->failure_ = failure;
    span->is_done_ = true;
    has_arrived_.notify_all();
}

}  // namespace ckptscope::remote
