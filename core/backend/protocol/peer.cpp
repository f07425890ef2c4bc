#include "core/backend/protocol/peer.h"

#include "core/backend/protocol/protocol.pb.h"
#include "core/backend/protocol/translator.h"
#include "core/base/limits.h"
#include "core/base/text.h"

namespace ckptscope::protocol {
namespace {

/// How far a call's parts may run ahead of their use. It covers a second of a fast link.
constexpr std::uint64_t kWindowBytes = 16 * limits::kMiB;
constexpr std::size_t kMostIncoming = 256;
constexpr std::uint32_t kAllProgress = 1'000'000;
constexpr std::size_t kLongestStatus = 1000;

/// An empty part takes memory too.
std::uint64_t weight_of(std::string_view part) {
    return part.size() + sizeof(std::string);
}

wire::Frame frame_for(std::uint64_t call) {
    wire::Frame frame;
    frame.set_call(call);
    return frame;
}

void write_slurm(const SlurmOptions& options, wire::Frame::Slurm& slurm) {
    slurm.set_tasks(options.tasks);
    slurm.set_partition(options.partition);
    slurm.set_account(options.account);
    for (const std::string& argument : options.arguments) {
        slurm.mutable_arguments()->append(argument).push_back('\0');
    }
}

SlurmOptions options_in(const wire::Frame::Slurm& slurm) {
    constexpr std::size_t kMostArgumentBytes = limits::kMiB;
    require(slurm.arguments().size() <= kMostArgumentBytes, "size");
    const std::vector<std::string_view> arguments = split(slurm.arguments(), '\0');
    return {
        slurm.tasks(), slurm.partition(), slurm.account(), {arguments.begin(), std::prev(arguments.end())}};
}

/// Moves a job's progress on as the other end reports it.
class ProgressFollower {
public:
    explicit ProgressFollower(JobContext& job) : job_(&job) {}

    std::uint32_t reached() const { return reached_; }

    void follow(std::uint32_t progress) {
        if (progress > reached_) {
            job_->expect(reached_ == 0 ? kAllProgress : 0);
            try {
                job_->advance(progress - std::exchange(reached_, progress));
            } catch (const Aborted&) {
                // Ignored: the caller asks the other end to stop.
            }
        }
    }

private:
    JobContext* job_;
    std::uint32_t reached_ = 0;
};

}  // namespace

Peer::Peer(int input, int output, Hello own, Handlers handlers, std::chrono::milliseconds silence)
    : own_(std::move(own)),
      handlers_(std::move(handlers)),
      channel_(input, output, silence,
               {.receive = std::bind_front(&Peer::receive, this),
                .tick = std::bind_front(&Peer::tick, this),
                .close = std::bind_front(&Peer::note_closing, this)}) {}

void Peer::close() {
    channel_.stop();
    for (auto& [call, incoming] : incoming_) {
        incoming.thread = {};
    }
}

void Peer::start() {
    wire::Frame frame;
    wire::Frame::Hello& hello = *frame.mutable_hello();
    hello.set_version(own_.version);
    hello.set_machine(own_.machine);
    hello.set_process(own_.process);
    hello.set_has_slurm(own_.has_slurm);
    channel_.send(frame);
    channel_.start();
}

void Peer::require_open() const {
    if (why_closed_) {
        throw Aborted(Error::Kind::Disconnected, {.cause = *why_closed_});
    }
}

bool Peer::is_closed() const {
    const std::scoped_lock lock(mutex_);
    return why_closed_.has_value();
}

void Peer::await_close(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, stop, [this] { return why_closed_.has_value(); });
}

Hello Peer::await_hello(const JobContext& job) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, job.stop_token(), [this] { return other_ || why_closed_; });
    job.throw_if_cancelled();
    require_open();
    return other_.value();
}

void Peer::release(std::uint64_t number) {
    wire::Frame frame;
    frame.set_release(number);
    channel_.send(frame);
}

Reply Peer::call(std::uint32_t method, std::string arguments, Cancelling cancelling, const Sink& take_part,
                 JobContext& job) {
    job.throw_if_cancelled();
    std::unique_lock lock(mutex_);
    require_open();
    const std::uint64_t call = ++last_call_;
    outgoing_[call];
    lock.unlock();

    wire::Frame frame = frame_for(call);
    frame.mutable_request()->set_method(method);
    frame.mutable_request()->set_arguments(std::move(arguments));
    if (job.slurm()) {
        write_slurm(*job.slurm(), *frame.mutable_request()->mutable_slurm());
    }
    try {
        channel_.send(frame);
        return await_reply(call, cancelling, take_part, job);
    } catch (...) {
        frame.set_abandon(true);
        channel_.send(frame);
        lock.lock();
        outgoing_.erase(call);
        throw;
    }
}

Reply Peer::await_reply(std::uint64_t call, Cancelling cancelling, const Sink& take_part, JobContext& job) {
    ProgressFollower progress(job);
    wire::Frame frame = frame_for(call);
    std::stop_token stop = job.stop_token();
    for (std::uint64_t consumed = 0;;) {
        std::unique_lock lock(mutex_);
        Outgoing& own = outgoing_.at(call);
        changed_.wait(lock, stop, [&] {
            return why_closed_ || own.reply || own.is_refused || own.status || !own.parts.empty() ||
                   own.progress > progress.reached();
        });
        if (own.is_refused) {
            throw Aborted(Error::Kind::Unreachable,
                          {.cause = "the other machine cannot start another thread"});
        }
        Outgoing news = std::exchange(own, {.progress = own.progress});
        news.reply ? static_cast<void>(outgoing_.erase(call)) : require_open();
        lock.unlock();

        progress.follow(news.reply && progress.reached() > 0 ? kAllProgress : news.progress);
        if (news.status) {
            job.set_status(*news.status);
        }
        for (const std::string& part : news.parts) {
            take_part(part);
            consumed += weight_of(part);
        }
        if (news.reply) {
            return *std::move(news.reply);
        }
        if (consumed >= kWindowBytes / 8) {
            frame.set_consumed(std::exchange(consumed, 0));
            channel_.send(frame);
        }
        if (cancelling == Cancelling::ReturnsAtOnce) {
            job.throw_if_cancelled();
        } else if (stop.stop_requested()) {
            stop = {};
            frame.set_cancel(true);
            channel_.send(frame);
        }
    }
}

void Peer::receive(wire::Frame& frame) {
    if (frame.has_hello()) {
        const wire::Frame::Hello& hello = frame.hello();
        const std::scoped_lock lock(mutex_);
        other_ = {hello.version(), hello.machine(), hello.process(), hello.has_slurm()};
    } else if (frame.body_case() != wire::Frame::BODY_NOT_SET) {
        // Only this thread writes `other_`.
        require(other_ && other_->version == own_.version, "version");
        if (frame.has_request()) {
            begin_answering(frame);
        } else if (frame.has_release()) {
            handlers_.release(frame.release());
        } else {
            frame.has_cancel() || frame.has_abandon() || frame.has_consumed() ? receive_from_caller(frame)
                                                                              : receive_from_callee(frame);
        }
    }
    changed_.notify_all();
}

void Peer::receive_from_caller(const wire::Frame& frame) {
    std::unique_lock lock(mutex_);
    const auto found = incoming_.find(frame.call());
    if (found == incoming_.end() || !found->second.job) {
        lock.unlock();
        if (frame.has_abandon()) {
            handlers_.abandon(frame.call());
        }
        return;
    }
    Incoming& incoming = found->second;
    incoming.unused_bytes -= std::min(incoming.unused_bytes, frame.consumed());
    incoming.is_abandoned = incoming.is_abandoned || frame.has_abandon();
    if (!frame.has_consumed()) {
        incoming.stop.request_stop();
    }
}

void Peer::receive_from_callee(wire::Frame& frame) {
    const std::scoped_lock lock(mutex_);
    const auto found = outgoing_.find(frame.call());
    if (found == outgoing_.end()) {
        return;  // It has been abandoned.
    }
    Outgoing& outgoing = found->second;
    if (frame.has_part()) {
        require(outgoing.queued_bytes < kWindowBytes, "number of parts");
        outgoing.queued_bytes += weight_of(frame.part());
        outgoing.parts.push_back(std::move(*frame.mutable_part()));
    } else if (frame.has_progress()) {
        outgoing.progress = std::min(frame.progress(), kAllProgress);
    } else if (frame.has_status()) {
        outgoing.status = frame.status().substr(0, kLongestStatus);
    } else if (frame.has_result()) {
        outgoing.reply = {.bytes = std::move(*frame.mutable_result())};
    } else if (frame.has_failure()) {
        outgoing.reply = {.bytes = std::move(*frame.mutable_failure()), .is_failure = true};
    } else {
        outgoing.is_refused = true;
    }
}

void Peer::begin_answering(wire::Frame& frame) {
    const std::uint64_t call = frame.call();
    const std::scoped_lock lock(mutex_);
    std::erase_if(incoming_, [](const auto& entry) { return !entry.second.job; });
    require(incoming_.size() < kMostIncoming && !incoming_.contains(call), "number of calls");
    Incoming& incoming = incoming_[call];
    incoming.job = std::make_shared<JobContext>(incoming.stop.get_token());
    wire::Frame::Request& sent = *frame.mutable_request();
    if (sent.has_slurm()) {
        incoming.job->use_slurm(options_in(sent.slurm()));
    }
    incoming.job->on_status([this, call](const std::string& status) {
        wire::Frame news = frame_for(call);
        news.set_status(status);
        channel_.send(news);
    });
    try {
        incoming.thread = std::jthread(
            [this, &incoming, request = Request{call, sent.method(), std::move(*sent.mutable_arguments())}] {
                answer(request, incoming);
            });
    } catch (const std::system_error&) {
        incoming_.erase(call);
        frame.set_busy(true);
        channel_.send(frame);
    }
}

void Peer::answer(const Request& request, Incoming& incoming) {
    Reply reply = handlers_.answer(
        request, std::bind_front(&Peer::send_part, this, request.call, std::ref(incoming)), *incoming.job);
    wire::Frame frame = frame_for(request.call);
    reply.is_failure ? frame.set_failure(std::move(reply.bytes)) : frame.set_result(std::move(reply.bytes));
    channel_.send(frame);
    const std::scoped_lock lock(mutex_);
    if (incoming.is_abandoned) {
        handlers_.abandon(request.call);
    }
    // The files that the call has opened must not see a later request to stop it.
    incoming.job = nullptr;
}

void Peer::send_part(std::uint64_t call, Incoming& incoming, std::string_view part) {
    {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [&incoming] {
            return incoming.unused_bytes < kWindowBytes || incoming.stop.stop_requested();
        });
        incoming.unused_bytes += weight_of(part);
    }
    throw_if_stopped(incoming.stop.get_token());
    wire::Frame frame = frame_for(call);
    frame.set_part(std::string(part));
    channel_.send(frame);
}

void Peer::tick() {
    const std::scoped_lock lock(mutex_);
    std::erase_if(incoming_, [](const auto& entry) { return !entry.second.job; });
    for (auto& [call, incoming] : incoming_) {
        if (const auto progress =
                static_cast<std::uint32_t>(incoming.job->fraction().value_or(0) * kAllProgress);
            progress > incoming.progress) {
            wire::Frame frame = frame_for(call);
            frame.set_progress(incoming.progress = progress);
            channel_.send(frame);
        }
    }
}

void Peer::note_closing(std::string why) {
    const std::scoped_lock lock(mutex_);
    why_closed_ = std::move(why);
    for (auto& [call, incoming] : incoming_) {
        incoming.stop.request_stop();
    }
    changed_.notify_all();
}

}  // namespace ckptscope::protocol
