#include "core/workspace/run_watcher.h"

#include <fmt/format.h>

#include "core/base/path.h"
#include "core/edit/commit/ledger.h"
#include "core/io/local_storage.h"
#include "core/workspace/locator.h"
#include "core/workspace/run_files.h"

namespace ckptscope {
namespace {

/// An incomplete save that has not grown for this long no longer counts as being written.
constexpr std::chrono::seconds kStandstill{30};
/// Before reading a log again, wait this many times as long as the last read took.
constexpr int kLogRest = 10;

bool looks_the_same(const Run& before, const Run& after) {
    const auto are_alike = [](const Save& one, const Save& other) {
        return is_unchanged(one, other) && one.is_pinned == other.is_pinned && one.remark == other.remark;
    };
    return std::ranges::equal(before.saves, after.saves, are_alike) &&
           std::ranges::equal(before.increments, after.increments, are_alike) &&
           std::ranges::equal(before.shelved, after.shelved, are_alike) && before.resume == after.resume &&
           before.resume_advice == after.resume_advice && before.is_interrupted == after.is_interrupted &&
           before.findings.size() == after.findings.size();
}

Run empty_run(std::string folder) {
    return {.unit = "step", .folder = std::move(folder)};
}

}  // namespace

RunWatcher::RunWatcher(Workspace workspace, Run run)
    : workspace_(std::move(workspace)),
      listed_(std::move(run)),
      listeners_(workspace_.storage(), listed_.folder),
      log_fingerprint_(log_fingerprint()) {}

std::optional<Run> RunWatcher::awaited_run(const Workspace& workspace, const std::string& path,
                                           JobContext& job) {
    std::string folder = absolute_path(path);
    if (!workspace.storage().is_folder(folder) || Listeners(workspace.storage(), folder).find(job).empty()) {
        return std::nullopt;
    }
    return empty_run(std::move(folder));
}

std::optional<Listener> RunWatcher::listener() {
    const std::vector<Listener> alive = listeners_.look();
    return alive.empty() ? std::nullopt : std::optional(alive.front());
}

RunUpdate RunWatcher::look(JobContext& job) {
    RunUpdate update{.listener = listener()};
    Run run = list(job);
    if (const bool has_settled = track_growth(run); has_settled || !looks_the_same(listed_, run)) {
        update.run = run;
        workspace_.inspect_saves(*update.run, job);
        for (Save& save : update.run->saves) {
            if (growing_.contains(save.name) && (save.state == SaveState::Incomplete || save.damage)) {
                save.is_being_written = true;
                save.state = SaveState::Incomplete;
                save.damage.reset();
            } else {
                growing_.erase(save.name);
            }
        }
        listed_ = std::move(run);
        log_fingerprint_.reset();  // Some trainers keep their log in their saves.
    }
    const Clock::time_point start = Clock::now();
    if (std::string fingerprint = log_fingerprint(); fingerprint != log_fingerprint_ && start >= log_due_) {
        try {
            update.log = workspace_.read_log(listed_, job);
            log_fingerprint_ = std::move(fingerprint);
        } catch (const Error&) {
            // Ignored: the next look tries again.
        }
        log_due_ = Clock::now() + kLogRest * (Clock::now() - start);
    }
    return update;
}

Run RunWatcher::list(JobContext& job) const {
    const Locator locator(workspace_.registry(), workspace_.storage(), job);
    Run run = locator.run_at(listed_.folder).value_or(empty_run(listed_.folder));
    workspace_.annotate(run, job);
    return run;
}

bool RunWatcher::track_growth(const Run& run) {
    const Clock::time_point now = Clock::now();
    for (const Save& save : run.saves) {
        const Save* before = listed_.find(save.name);
        // A save that shrinks is being deleted, not written.
        if (before == nullptr || save.bytes > before->bytes || save.time > before->time) {
            growing_[save.name] = now;
        }
    }
    return std::erase_if(growing_, [now](const auto& save) { return now - save.second > kStandstill; }) > 0;
}

std::string RunWatcher::log_fingerprint() const {
    std::string fingerprint;
    for (const auto& [path, entry] : run_files_of(workspace_, listed_)) {
        fingerprint +=
            fmt::format("{} {} {}\n", entry.name, entry.size, entry.modified.time_since_epoch().count());
    }
    return fingerprint;
}

}  // namespace ckptscope
