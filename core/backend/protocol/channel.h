#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "core/io/descriptor.h"

namespace ckptscope::wire {
class Frame;
}

namespace ckptscope::protocol {

/// A frame as it goes on the stream: its length and its bytes, compressed if it is large.
std::string packed(const wire::Frame& frame);

/// Cuts a stream into frames.
class FrameReader {
public:
    /// Calls `take` for each frame that these bytes complete. Throws for one that is too large or does not
    /// parse.
    void feed(std::string_view bytes, const std::function<void(wire::Frame&)>& take);

private:
    std::string pending_;
};

/// Sends and receives frames on a thread of its own, so that no caller blocks on a network that has stalled.
class Channel {
public:
    /// Both ends send something at least six times in this time. One that does not is taken to be gone.
    static constexpr std::chrono::seconds kSilence{60};

    /// They are called on the channel's thread. If one throws, the channel closes.
    struct Events {
        std::function<void(wire::Frame&)> receive;
        /// About ten times a second.
        std::function<void()> tick;
        /// Once, with the cause as a phrase.
        std::function<void(std::string)> close;
    };

    /// The descriptors must outlive the channel. They may be one socket.
    Channel(int input, int output, std::chrono::milliseconds silence, Events events);

    void start() { thread_ = std::jthread(std::bind_front(&Channel::run, this)); }
    /// Waits for the channel's thread.
    void stop();
    /// Queues the frame. It is dropped if the channel has closed.
    void send(const wire::Frame& frame);

private:
    using Clock = std::chrono::steady_clock;

    void run(const std::stop_token& stop);
    /// Returns why it has ended.
    std::string pump(const std::stop_token& stop);
    /// Both return false if the other end has closed.
    bool read_some();
    bool write_some();
    void wake() const;

    int input_;
    int output_;
    std::chrono::milliseconds silence_;
    Events events_;
    Descriptor wakeup_;
    FrameReader reader_;
    std::string buffer_;
    Clock::time_point last_heard_ = Clock::now();
    Clock::time_point last_sent_ = Clock::now();
    /// The frame that is being written, and how much of it has been.
    std::string writing_;
    std::size_t written_ = 0;
    std::mutex mutex_;
    std::deque<std::string> queue_;
    bool is_closed_ = false;
    // Declared last, so that it stops first.
    std::jthread thread_;
};

}  // namespace ckptscope::protocol
