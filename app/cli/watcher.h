#pragma once

#include <mutex>
#include <thread>

#include "core/base/progress.h"
#include "core/io/output_file.h"

namespace ckptscope::cli {

/// Watches over the process's one job from another thread: cancels it on Ctrl-C, and once it has run for a
/// moment, shows a progress bar on standard error if that is a terminal.
class Watcher {
public:
    Watcher();
    Watcher(const Watcher&) = delete;
    Watcher& operator=(const Watcher&) = delete;
    ~Watcher();

    Progress& progress() { return progress_; }

    /// A sink for `stream`. If that is the terminal, the bar gives way to it for good.
    Sink sink_for(std::FILE* stream, std::string name);

private:
    void watch(const std::stop_token& finished);
    void draw_bar();
    void remove_bar();

    std::stop_source cancellation_;
    Progress progress_{cancellation_.get_token()};
    std::mutex terminal_;
    bool may_draw_;
    bool drawn_ = false;
    std::jthread thread_;
};

}  // namespace ckptscope::cli
