#include "core/backend/protocol/channel.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <zstd.h>

#include <csignal>

#include "core/backend/protocol/protocol.pb.h"
#include "core/backend/protocol/translator.h"
#include "core/base/limits.h"

namespace ckptscope::protocol {
namespace {

using FrameLength = std::uint32_t;
constexpr std::chrono::milliseconds kTick{100};
/// A reply, and the few fields around it.
constexpr std::uint64_t kMostFrameBytes = limits::kReplyBytes + limits::kMiB;

bool parses(std::string_view bytes, wire::Frame& frame) {
    return frame.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

void parse_frame(std::string_view bytes, wire::Frame& frame) {
    require(parses(bytes, frame), "frame");
    if (frame.has_compressed()) {
        const std::string& squeezed = frame.compressed();
        const std::uint64_t size = ZSTD_getFrameContentSize(squeezed.data(), squeezed.size());
        // zstd needs 4 bytes for each block of 128 KiB.
        require(size <= std::min<std::uint64_t>(kMostFrameBytes, squeezed.size() * 32'768), "size");
        std::string plain(size, '\0');
        require(ZSTD_decompress(plain.data(), plain.size(), squeezed.data(), squeezed.size()) == size &&
                    parses(plain, frame) && !frame.has_compressed(),
                "frame");
    }
}

bool should_try_again() {
    return errno == EAGAIN || errno == EINTR;
}

}  // namespace

std::string packed(const wire::Frame& frame) {
    constexpr std::size_t kWorthCompressing = 256;
    std::string bytes = frame.SerializeAsString();
    if (bytes.size() >= kWorthCompressing) {
        wire::Frame outer;
        std::string& squeezed = *outer.mutable_compressed();
        squeezed.resize(ZSTD_compressBound(bytes.size()));
        if (const std::size_t size =
                ZSTD_compress(squeezed.data(), squeezed.size(), bytes.data(), bytes.size(), 1);
            size < bytes.size()) {
            squeezed.resize(size);
            bytes = outer.SerializeAsString();
        }
    }
    return bytes.insert(0, chars_of(bytes_of(static_cast<FrameLength>(bytes.size()))));
}

void FrameReader::feed(std::string_view bytes, const std::function<void(wire::Frame&)>& take) {
    pending_ += bytes;
    std::string_view rest = pending_;
    while (rest.size() >= sizeof(FrameLength)) {
        const auto length = load<FrameLength>(bytes_of(rest));
        require(length <= kMostFrameBytes, "size");
        if (rest.size() - sizeof(FrameLength) < length) {
            break;
        }
        wire::Frame frame;
        parse_frame(rest.substr(sizeof(FrameLength), length), frame);
        rest.remove_prefix(sizeof(FrameLength) + length);
        take(frame);
    }
    if (rest.size() < pending_.size()) {
        pending_ = std::string(rest);  // A copy, so that a large frame's memory is freed.
    }
}

Channel::Channel(int input, int output, std::chrono::milliseconds silence, Events events)
    : input_(input),
      output_(output),
      silence_(silence),
      events_(std::move(events)),
      wakeup_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      buffer_(limits::kMiB / 4, '\0') {
    for (const int descriptor : {input, output}) {
        ::fcntl(descriptor, F_SETFL, ::fcntl(descriptor, F_GETFL) | O_NONBLOCK);
    }
}

void Channel::stop() {
    thread_.request_stop();
    wake();
    thread_ = {};
}

void Channel::send(const wire::Frame& frame) {
    std::string bytes = packed(frame);
    if (const std::scoped_lock lock(mutex_); !is_closed_) {
        queue_.push_back(std::move(bytes));
    }
    wake();
}

void Channel::wake() const {
    ::eventfd_write(wakeup_.get(), 1);
}

void Channel::run(const std::stop_token& stop) {
    // Writing to a closed pipe then fails, and does not end the program.
    sigset_t broken_pipe{};
    ::sigemptyset(&broken_pipe);
    ::sigaddset(&broken_pipe, SIGPIPE);
    ::pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);
    std::string why;
    try {
        why = pump(stop);
    } catch (const std::exception& failure) {
        why = as_error(failure).problem().cause;
    }
    {
        const std::scoped_lock lock(mutex_);
        is_closed_ = true;
        queue_.clear();
    }
    events_.close(std::move(why));
}

std::string Channel::pump(const std::stop_token& stop) {
    for (Clock::time_point next_tick = Clock::now(); !stop.stop_requested();) {
        const bool can_write = write_some();
        std::array watched = {pollfd{.fd = input_, .events = POLLIN},
                              pollfd{.fd = wakeup_.get(), .events = POLLIN},
                              pollfd{.fd = written_ < writing_.size() ? output_ : -1, .events = POLLOUT}};
        ::poll(watched.data(), watched.size(), can_write ? static_cast<int>(kTick.count()) : 0);
        eventfd_t wakeups = 0;
        ::eventfd_read(wakeup_.get(), &wakeups);
        // An end that has closed may have sent its last reply first.
        if (watched[0].revents != 0 ? !read_some() : !can_write) {
            return {};
        }
        const Clock::time_point now = Clock::now();
        if (now - last_heard_ > silence_) {
            return fmt::format("nothing has arrived for {} seconds", silence_.count() / 1000);
        }
        if (now - last_sent_ > silence_ / 6) {
            last_sent_ = now;
            send({});
        }
        if (now >= next_tick) {
            next_tick = now + kTick;
            events_.tick();
        }
    }
    return {};
}

bool Channel::read_some() {
    const ssize_t count = ::read(input_, buffer_.data(), buffer_.size());
    if (count <= 0) {
        return count < 0 && should_try_again();
    }
    reader_.feed(std::string_view(buffer_).substr(0, static_cast<std::size_t>(count)), events_.receive);
    last_heard_ = Clock::now();
    return true;
}

bool Channel::write_some() {
    while (true) {
        if (written_ == writing_.size()) {
            const std::scoped_lock lock(mutex_);
            writing_ = std::string();
            written_ = 0;
            if (queue_.empty()) {
                return true;
            }
            writing_ = std::move(queue_.front());
            queue_.pop_front();
        }
        const ssize_t count = ::write(output_, &writing_[written_], writing_.size() - written_);
        if (count < 0) {
            return should_try_again();
        }
        written_ += static_cast<std::size_t>(count);
        last_sent_ = Clock::now();
    }
}

}  // namespace ckptscope::protocol
