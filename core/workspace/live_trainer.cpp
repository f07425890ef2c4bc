#include "core/workspace/live_trainer.h"

#include <fmt/format.h>

#include <thread>

#include "core/analysis/integrity/verify.h"
#include "core/base/path.h"
#include "core/edit/retention/save_health.h"
#include "core/workspace/edit_targets.h"
#include "core/workspace/locator.h"

namespace ckptscope {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using State = Request::State;

/// How long a save may take to show after the answer, or stand still while it is written in the background.
constexpr auto kGrace = 10s;

/// One request, from finding a listener to its answer.
class RequestExchange {
public:
    RequestExchange(const Storage& storage, const std::string& folder, TrainerRequest wanted,
                    const JobContext& job)
        : run_(storage, folder), wanted_(std::move(wanted)), job_(&job), listeners_(storage, folder) {
        asked_ = listeners_.find(job);
        if (asked_.empty()) {
            throw failure(Error::Kind::NoTrainer, "no trainer is listening here",
                          "Copy ckptscope_hook.py from share/ckptscope/hooks to your script, make a "
                          "SaveOnRequest(run_folder, save), and call its poll() once a step.");
        }
        std::erase_if(asked_, [](const Listener& listener) { return listener.version != kLiveVersion; });
        if (asked_.empty()) {
            throw failure(Error::Kind::Unsupported,
                          "the trainer's heartbeat is unreadable, or of a later version",
                          "Use the ckptscope that its hook came with.");
        }
        if (!wanted_.restore_from.empty() && std::ranges::none_of(asked_, &Listener::can_restore)) {
            throw failure(Error::Kind::Unsupported, "the trainer's hook has no restore callback",
                          "Give SaveOnRequest a restore(path), and start the job again.");
        }
    }

    const std::string& trainer() const { return asked_.front().title; }
    bool is_overdue() const { return Clock::now() - start_ > wanted_.timeout; }

    Error failure(Error::Kind kind, std::string cause, Hint hint = {}) const {
        return {kind, {.file = run_.path(), .cause = std::move(cause), .hint = std::move(hint)}};
    }

    /// Returns only if the trainer reports success.
    Request::Status ask() {
        job_->throw_if_cancelled();
        start_ = Clock::now();
        const Request request(run_, wanted_);
        for (;; std::this_thread::sleep_for(50ms)) {
            // Look before reading the status, because a trainer that stops answers first and then exits.
            const std::vector<Listener> alive = listeners_.look();
            const Request::Status status = request.status();
            if (status.state == State::Done) {
                return status;
            }
            if (status.state == State::Taken) {
                require_work_going_on(status.taker, alive);
            } else if (status.state != State::Waiting) {
                throw refusal(status);
            } else if (const std::optional<Error> reason = reason_to_withdraw(alive);
                       reason && request.withdraw()) {
                throw Error(*reason);
            }
        }
    }

private:
    std::string_view verb() const { return wanted_.restore_from.empty() ? "save" : "restore"; }

    std::optional<Error> reason_to_withdraw(const std::vector<Listener>& alive) const {
        constexpr const char* kWithdrawn = "The request is withdrawn.";
        if (job_->stop_token().stop_requested()) {
            return failure(Error::Kind::Cancelled, "cancelled", kWithdrawn);
        }
        if (std::ranges::find_first_of(alive, asked_) == alive.end()) {
            return failure(Error::Kind::Conflict, "the trainer ended before it took the request", kWithdrawn);
        }
        if (is_overdue()) {
            return failure(Error::Kind::Conflict,
                           fmt::format("the trainer ({}) is alive, and did not take the request in {:g} s",
                                       trainer(), wanted_.timeout.count()),
                           "The request is withdrawn. The trainer may hang, or be in a long step.");
        }
        return std::nullopt;
    }

    void require_work_going_on(const std::string& taker, const std::vector<Listener>& alive) {
        const auto at_work = std::ranges::find(alive, taker, &Listener::id);
        if (at_work == alive.end()) {
            throw failure(Error::Kind::Conflict,
                          fmt::format("the trainer died during the {}, or has stopped responding", verb()),
                          Hint(Remedy::ShowHistory, "shows which saves are complete"));
        }
        asked_ = {*at_work};
        if (const bool is_cancelled = job_->stop_token().stop_requested(); is_cancelled || is_overdue()) {
            throw failure(is_cancelled ? Error::Kind::Cancelled : Error::Kind::Conflict,
                          fmt::format("the trainer has begun the {}, and has not answered yet", verb()),
                          wanted_.and_stop ? "It is too late to withdraw: it will stop if the save succeeds."
                                           : "It is too late to withdraw.");
        }
    }

    Error refusal(const Request::Status& status) const {
        if (status.state == State::Gone) {
            return failure(Error::Kind::Conflict, "another program has removed the request");
        }
        return failure(Error::Kind::InputOutput,
                       fmt::format("the trainer's {} failed: {}", verb(),
                                   status.error.empty() ? "it could not record the reason" : status.error),
                       wanted_.and_stop ? "So it has not stopped." : "");
    }

    Folder run_;
    TrainerRequest wanted_;
    const JobContext* job_;
    Listeners listeners_;
    std::vector<Listener> asked_;
    Clock::time_point start_;
};

/// The saves of the run in a folder. A script may also keep them one folder down, or have a single file.
std::vector<Save> saves_in(const Workspace& workspace, const std::string& folder, Time since,
                           JobContext& job) {
    const Locator locator(workspace.registry(), workspace.storage(), job);
    std::vector<Save> saves = locator.run_at(folder).value_or(Run()).saves;
    std::set<std::string> known = {std::string(folder_of(kLiveFolder))};
    for (const Save& save : saves) {
        known.insert(save.files.begin(), save.files.end());
    }
    std::vector<Save> others;
    const Folder entries(workspace.storage(), folder);
    for (const std::string& name : entries.names_in({})) {
        try {
            const FileStamp stamp =
                known.contains(name) ? FileStamp() : entries.stamp(name).value_or(FileStamp());
            if (stamp.files == 0 || stamp.modified < since) {
                continue;
            }
            if (const std::optional<Locator::Location> location = locator.checkpoint_at(entries / name)) {
                others.push_back(
                    {.name = name, .path = location->path, .bytes = stamp.bytes, .time = stamp.modified});
            } else if (const std::optional<Run> inner =
                           stamp.is_folder ? locator.run_at(entries / name) : std::nullopt) {
                std::ranges::copy(inner->saves, std::back_inserter(others));
            }
        } catch (const Error&) {
            // Ignored: the trainer may still be writing it.
        }
    }
    saves.insert(saves.begin(), others.begin(), others.end());
    std::erase_if(saves, [since](const Save& save) { return !save.time || save.time < since; });
    return saves;
}

/// Why a new save is of no use yet, as a clause.
std::optional<std::string> flaw_of(const Workspace& workspace, const Save& save, JobContext& job) {
    if (save.state != SaveState::Complete) {
        return save.remark;
    }
    try {
        const Findings findings = workspace.open(save.path, job).findings;
        const auto error = std::ranges::find_if(findings, &Finding::is_error);
        return error != findings.end() ? std::optional(error->cause) : std::nullopt;
    } catch (const Error& error) {
        return error.problem().cause;
    }
}

void require_loadable(const Workspace& workspace, const Checkpoint& checkpoint, JobContext& job) {
    const Findings findings = verify(checkpoint, job).findings;
    std::optional<Problem> problem;
    if (const auto damage = std::ranges::find_if(findings, &Finding::is_error); damage != findings.end()) {
        problem = *damage;
    } else if (const SaveHealth health = SaveHealth::of(
                   checkpoint, [&] { return workspace.neighbour_of(checkpoint, job); }, workspace.cache(),
                   job);
               !health.not_finite.empty()) {
        problem = {.file = checkpoint.path, .cause = "it holds NaN or Inf, in " + listed(health.not_finite)};
    }
    if (problem) {
        problem->hint = "So the trainer was not asked to load it." + Hint(Remedy::Force, "asks anyway");
        throw Error(Error::Kind::NeedsForce, *std::move(problem));
    }
}

}  // namespace

LiveTrainer::LiveTrainer(Workspace workspace, const std::string& path, JobContext& job)
    : workspace_(std::move(workspace)) {
    const EditTargets targets(workspace_, job);
    folder_ = targets.home_of(path);
    if (const std::string located = targets.located(path);
        !workspace_.storage().status(located) && !targets.is_checkpoint(path)) {
        throw Locator(workspace_.registry(), workspace_.storage(), job).explain(located);
    }
}

TrainerReply LiveTrainer::save(bool and_stop, Seconds timeout, JobContext& job) const {
    RequestExchange conversation(workspace_.storage(), folder_, {.and_stop = and_stop, .timeout = timeout},
                                 job);
    // If the trainer reports no start time, a save is new if it is newer than all the existing ones.
    Time newest;
    std::set<std::string> known;
    for (const Save& save : saves_in(workspace_, folder_, Time(), job.quiet())) {
        known.insert(save.path);
        newest = std::max(newest, save.time.value_or(newest));
    }
    const Time since = conversation.ask().began.value_or(newest + 1ns);

    std::string cause = "no new save has appeared here";
    std::uint64_t bytes = 0;
    for (auto last_growth = Clock::now();; std::this_thread::sleep_for(200ms)) {
        std::vector<Save> fresh = saves_in(workspace_, folder_, since, job.quiet());
        if (fresh.empty()) {  // A save that was copied into place may have kept an older time.
            fresh = saves_in(workspace_, folder_, Time(), job.quiet());
            std::erase_if(fresh, [&known](const Save& save) { return known.contains(save.path); });
        }
        if (!fresh.empty()) {
            const Save& save = fresh.back();
            const std::optional<std::string> flaw = flaw_of(workspace_, save, job.quiet());
            if (!flaw) {
                return {.name = save.name, .path = save.path, .trainer = conversation.trainer()};
            }
            cause = fmt::format("{} is not whole: {}", save.name, *flaw);
            last_growth = std::exchange(bytes, save.bytes) != save.bytes ? Clock::now() : last_growth;
        }
        job.throw_if_cancelled();
        if (Clock::now() - last_growth > kGrace || conversation.is_overdue()) {
            throw conversation.failure(Error::Kind::Conflict, "the trainer reports a save, but " + cause,
                                       fmt::format("{}Its save() has to write a checkpoint into this folder.",
                                                   and_stop ? "It has stopped anyway. " : ""));
        }
    }
}

TrainerReply LiveTrainer::restore(const std::string& path, bool force, Seconds timeout,
                                  JobContext& job) const {
    const Storage& storage = workspace_.storage();
    const Checkpoint checkpoint = workspace_.open(path, job);
    const std::string root = join_path(storage.canonical(folder_), {});
    const std::string real =
        join_path(storage.canonical(parent_path(checkpoint.path)), base_name(checkpoint.path));
    if (!real.starts_with(root)) {
        throw bad_request_for(checkpoint.path, "a trainer loads only checkpoints in its run's folder",
                              Hint::imperative("Save it there first, with", Remedy::Out, {},
                                               join_path(join_path(folder_, "edited"), checkpoint.name)));
    }
    RequestExchange conversation(storage, folder_,
                                 {.restore_from = real.substr(root.size()), .timeout = timeout}, job);
    if (!force) {
        require_loadable(workspace_, checkpoint, job);
    }
    conversation.ask();
    return {.name = checkpoint.name, .path = checkpoint.path, .trainer = conversation.trainer()};
}

}  // namespace ckptscope
