#include "app/cli/watcher.h"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <condition_variable>
#include <csignal>
#include <iostream>
#include <utility>

#include "core/base/text.h"

namespace ckptscope::cli {
namespace {

using namespace std::chrono_literals;

std::atomic<bool> interrupted = false;

/// A second Ctrl-C ends the program at once, in case it is stuck in a read.
extern "C" void note_interrupt(int signal) {
    interrupted = true;
    std::signal(signal, SIG_DFL);
}

}  // namespace

Watcher::Watcher() {
    begin_next_job();
    thread_ = std::jthread([this](const std::stop_token& finished) { watch(finished); });
    std::signal(SIGINT, note_interrupt);
    std::signal(SIGTERM, note_interrupt);
    if (std::signal(SIGHUP, note_interrupt) == SIG_IGN) {  // Under nohup.
        std::signal(SIGHUP, SIG_IGN);
    }
}

Watcher::~Watcher() {
    remove_bar();
}

JobContext& Watcher::begin_next_job() {
    std::fflush(stdout);
    const std::scoped_lock lock(terminal_);
    may_draw_ = ::isatty(STDERR_FILENO) == 1;
    quiet_until_ = std::chrono::steady_clock::now() + 400ms;
    return jobs_.emplace_back(cancellation_.get_token());
}

bool Watcher::ask(std::string_view question) {
    remove_bar();
    std::fflush(stdout);
    std::fputs(fmt::format("{} [y/N] ", question).c_str(), stderr);
    for (pollfd input{.fd = STDIN_FILENO, .events = POLLIN}; ::poll(&input, 1, 100) <= 0;) {
        if (interrupted) {
            std::fputs("\n", stderr);
            return false;
        }
    }
    std::string line;
    std::getline(std::cin, line);
    const std::string answer = lower_case(trimmed(line));
    return answer == "y" || answer == "yes";
}

Sink Watcher::sink_for(std::FILE* stream, std::string name) {
    Sink sink = stream_sink(stream, std::move(name));
    if (::isatty(::fileno(stream)) != 1) {
        return sink;
    }
    return [this, sink = std::move(sink)](std::string_view bytes) {
        remove_bar();
        sink(bytes);
    };
}

void Watcher::print_above_bar(std::string_view line) {
    const std::scoped_lock lock(terminal_);
    std::fputs(fmt::format("{}{}", std::exchange(drawn_, false) ? "\r\x1B[K" : "", line).c_str(), stderr);
}

void Watcher::watch(const std::stop_token& finished) {
    std::condition_variable_any sleeper;
    std::unique_lock lock(terminal_);
    while (!sleeper.wait_for(lock, finished, 50ms, [&finished] { return finished.stop_requested(); })) {
        if (interrupted) {
            cancellation_.request_stop();
        }
        // Until there is progress, ssh may be asking for a password on the same line.
        if (may_draw_ && std::chrono::steady_clock::now() > quiet_until_ && job().fraction()) {
            draw_bar();
        }
    }
}

void Watcher::draw_bar() {
    constexpr int kCells = 30;
    const double fraction = job().fraction().value_or(0);
    const std::string filled(static_cast<std::size_t>(fraction * kCells), '#');
    std::fputs(fmt::format("\r[{:<{}}] {:3.0f}%", filled, kCells, 100 * fraction).c_str(), stderr);
    drawn_ = true;
}

void Watcher::remove_bar() {
    const std::scoped_lock lock(terminal_);
    may_draw_ = false;
    if (std::exchange(drawn_, false)) {
        std::fputs("\r\x1B[K", stderr);
    }
}

}  // namespace ckptscope::cli
