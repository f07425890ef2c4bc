#pragma once

#include <deque>
#include <mutex>
#include <thread>

#include "core/base/job_context.h"
#include "core/export/output_file.h"

namespace ckptscope::cli {

/// A thread that cancels the process's job on Ctrl-C. After a short delay it also shows a progress bar on
/// standard error, if that is a terminal.
class Watcher {
public:
    Watcher();
    Watcher(const Watcher&) = delete;
    Watcher& operator=(const Watcher&) = delete;
    ~Watcher();

    JobContext& job() { return jobs_.back(); }
    /// Starts the next job, with a new progress bar.
    JobContext& begin_next_job();
    /// Waits for yes or no on the terminal. Ctrl-C is no.
    bool ask(std::string_view question);

    /// A sink for `stream`. If that is the terminal, writing first erases the progress bar.
    Sink sink_for(std::FILE* stream, std::string name);

    void print_above_bar(std::string_view line);

private:
    void watch(const std::stop_token& finished);
    void draw_bar();
    void remove_bar();

    std::stop_source cancellation_;
    /// The last one is the current job.
    std::deque<JobContext> jobs_;
    std::chrono::steady_clock::time_point quiet_until_;
    std::mutex terminal_;
    bool may_draw_ = false;
    bool drawn_ = false;
    std::jthread thread_;
};

}  // namespace ckptscope::cli
