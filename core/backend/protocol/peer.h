#pragma once

#include <condition_variable>
#include <map>

#include "core/backend/protocol/channel.h"
#include "core/base/bytes.h"
#include "core/base/job_context.h"

namespace ckptscope::protocol {

struct Hello {
    std::string version;
    /// See `this_machine`.
    std::string machine;
    std::int64_t process = 0;
    bool has_slurm = false;
};

struct Request {
    /// The caller's number for it.
    std::uint64_t call = 0;
    std::uint32_t method = 0;
    std::string arguments;
};

struct Reply {
    std::string bytes;
    /// The bytes are those of an `Error`.
    bool is_failure = false;
};

/// What a caller does when its job is cancelled.
enum class Cancelling : std::uint8_t {
    ReturnsAtOnce,
    /// For a call that changes something, whose outcome the user must hear.
    WaitsForTheEnd,
};

/// One end of a connection. It makes calls from any thread, and answers the other end's on a thread each.
class Peer {
public:
    struct Handlers {
        /// It must not throw. `send_part` waits while the caller is behind.
        std::function<Reply(const Request&, const Sink& send_part, JobContext&)> answer;
        std::function<void(std::uint64_t number)> release;
        /// Frees what a call has opened, if nobody has waited for its reply.
        std::function<void(std::uint64_t call)> abandon;
    };

    /// The descriptors must outlive the peer.
    Peer(int input, int output, Hello own, Handlers handlers,
         std::chrono::milliseconds silence = Channel::kSilence);
    Peer(const Peer&) = delete;
    Peer& operator=(const Peer&) = delete;
    ~Peer() { close(); }

    /// Sends the hello. The handlers may be called from now on.
    void start();
    /// Cancels the calls that it is answering, and waits for them.
    void close();

    // These throw `Error::Kind::Disconnected` once the connection has closed. Its cause may be empty.

    Hello await_hello(const JobContext& job);
    Reply call(std::uint32_t method, std::string arguments, Cancelling cancelling, const Sink& take_part,
               JobContext& job);

    void release(std::uint64_t number);
    bool is_closed() const;
    void await_close(const std::stop_token& stop);

private:
    /// A call that this end has made.
    struct Outgoing {
        std::deque<std::string> parts;
        std::uint64_t queued_bytes = 0;
        std::uint32_t progress = 0;
        std::optional<std::string> status;
        std::optional<Reply> reply;
        bool is_refused = false;
    };

    /// A call that this end is answering.
    struct Incoming {
        std::stop_source stop;
        /// Null once it has ended.
        std::shared_ptr<JobContext> job;
        std::uint64_t unused_bytes = 0;
        std::uint32_t progress = 0;
        bool is_abandoned = false;
        std::jthread thread;
    };

    Reply await_reply(std::uint64_t call, Cancelling cancelling, const Sink& take_part, JobContext& job);
    void require_open() const;
    void receive(wire::Frame& frame);
    void receive_from_caller(const wire::Frame& frame);
    void receive_from_callee(wire::Frame& frame);
    void begin_answering(wire::Frame& frame);
    void answer(const Request& request, Incoming& incoming);
    void send_part(std::uint64_t call, Incoming& incoming, std::string_view part);
    void tick();
    void note_closing(std::string why);

    Hello own_;
    Handlers handlers_;
    mutable std::mutex mutex_;
    std::condition_variable_any changed_;
    std::optional<Hello> other_;
    std::optional<std::string> why_closed_;
    std::uint64_t last_call_ = 0;
    std::map<std::uint64_t, Outgoing> outgoing_;
    std::map<std::uint64_t, Incoming> incoming_;
    Channel channel_;
};

}  // namespace ckptscope::protocol
