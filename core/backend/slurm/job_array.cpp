#include "core/backend/slurm/job_array.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <thread>

#include "core/base/path.h"
#include "core/io/child_process.h"

namespace ckptscope::slurm {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr std::size_t kMostTasks = 10'000;

struct TaskState {
    /// As `squeue` prints it: "PENDING". Empty until that has answered.
    std::string state;
    std::string reason;
    /// As `wait` gives it.
    int exit_code = 0;

    bool is_queued() const {
        return state.empty() || state == "PENDING" || state.starts_with("REQUEUE") ||
               state == "RESV_DEL_HOLD";
    }
    bool has_ended() const {
        constexpr std::array kEnds = {"COMPLETED", "FAILED",    "CANCELLED", "TIMEOUT",   "OUT_OF_MEMORY",
                                      "NODE_FAIL", "BOOT_FAIL", "DEADLINE",  "PREEMPTED", "FORGOTTEN"};
        return std::ranges::count(kEnds, state) > 0;
    }
};

std::string cause_of(const TaskState& task, const std::optional<std::string>& log) {
    std::string cause = task.state == "FORGOTTEN" ? "Slurm no longer knows it" : "it ended as " + task.state;
    if (task.exit_code != 0) {
        cause += WIFSIGNALED(task.exit_code) ? fmt::format(", by signal {}", WTERMSIG(task.exit_code))
                                             : fmt::format(", with status {}", WEXITSTATUS(task.exit_code));
    }
    const std::string line = last_line_of(log.value_or(""));
    return line.empty() ? cause : fmt::format("{}, and its log ends with \"{}\"", cause, line);
}

/// A job array that has been submitted.
class JobArray {
public:
    JobArray(const JobFolder& folder, const SlurmOptions& options)
        : folder_(&folder), tasks_(options.tasks), is_done_(options.tasks) {
        std::vector<std::string> command = {"sbatch", "--job-name=ckptscope"};
        command.insert(command.end(), options.arguments.begin(), options.arguments.end());
        for (const auto& [name, value] :
             {std::pair("partition", options.partition), {"account", options.account}}) {
            if (!value.empty()) {
                command.push_back(fmt::format("--{}={}", name, value));
            }
        }
        command.insert(command.end(),
                       {"--parsable", fmt::format("--array=0-{}", options.tasks - 1),
                        "--chdir=" + folder.path(), "--output=" + folder.log_pattern(), folder.script(),
                        join_path(program_folder(), "ckptscope-cli"), folder.path()});
        const CommandResult result = run_command(command);
        const std::string answer = last_line_of(result.output);
        const std::vector<std::string_view> words = split(answer, ';');
        id_ = words[0];
        cluster_ = words.size() > 1 ? words[1] : "";
        if (result.status != 0 || !parse_number<std::uint64_t>(id_)) {
            const bool is_about_the_array = result.errors.find("job array") != std::string::npos;
            throw bad_request(
                fmt::format("Slurm did not take the job: {}", trimmed(last_line_of(result.errors))),
                is_about_the_array ? "The cluster limits the size of an array. Ask for fewer tasks." : "");
        }
    }

    /// Throws if a task fails.
    void wait(JobContext& job) {
        job.expect(tasks_.size());
        // Finished tasks are seen in the folder, so the controller is asked less and less often.
        Clock::duration pause = 500ms;
        for (Clock::time_point next_query = Clock::now(); count_done(job) < tasks_.size();
             std::this_thread::sleep_for(100ms)) {
            job.throw_if_cancelled();
            if (Clock::now() >= next_query) {
                query();
                require_no_failure();
                job.set_status(status());
                pause = std::min<Clock::duration>(pause * 5 / 4, 10s);
                next_query = Clock::now() + pause;
            }
        }
    }

    /// Waits briefly, since a task stores what it has read when it is told to stop.
    void cancel() {
        run_on_its_cluster({"scancel", id_});
        for (const Clock::time_point end = Clock::now() + 10s; Clock::now() < end;
             std::this_thread::sleep_for(300ms)) {
            if (query(); std::ranges::all_of(tasks_, &TaskState::has_ended)) {
                return;
            }
        }
    }

private:
    CommandResult run_on_its_cluster(std::vector<std::string> command) const {
        if (!cluster_.empty()) {
            command.push_back("--clusters=" + cluster_);
        }
        return run_command(command);
    }

    std::size_t count_done(JobContext& job) {
        // Listing the folder also makes NFS look for new files.
        if (const Clock::time_point now = Clock::now(); now >= next_look_) {
            for (const std::size_t task : folder_->finished_tasks()) {
                if (task < is_done_.size() && !is_done_[task]) {
                    is_done_[task] = true;
                    job.advance(1);
                }
            }
            next_look_ = Clock::now() + 20 * (Clock::now() - now);
        }
        return static_cast<std::size_t>(std::ranges::count(is_done_, true));
    }

    /// A controller that does not answer changes nothing.
    void query() {
        const CommandResult result =
            run_on_its_cluster({"squeue", "--noheader", "--array", "--states=all", "--jobs=" + id_,
                                "--Format=ArrayTaskID:16|,State:32|,exit_code:16|,Reason:200"});
        if (result.status != 0 && result.errors.find("Invalid job id") == std::string::npos) {
            return;
        }
        // Slurm keeps no record of a task that is cancelled while it is queued.
        for (TaskState& task : tasks_) {
            task = {.state = task.is_queued() || task.state == "CANCELLED" ? "CANCELLED" : "FORGOTTEN"};
        }
        for (const std::string_view line : split(result.output, '\n')) {
            const std::vector<std::string_view> words = split(line, '|');
            if (const std::size_t task = parse_number<std::size_t>(trimmed(words[0])).value_or(tasks_.size());
                words.size() >= 4 && task < tasks_.size()) {
                tasks_[task] = {std::string(trimmed(words[1])), std::string(trimmed(words[3])),
                                parse_number<int>(trimmed(words[2])).value_or(0)};
            }
        }
    }

    void require_no_failure() {
        // A shared disk may show a finished task's files late, and Slurm requeues a task whose node has
        // failed.
        constexpr std::chrono::seconds kPatience{70};
        for (std::size_t task = 0; task < tasks_.size(); ++task) {
            const TaskState& own = tasks_[task];
            if (!own.has_ended() || is_done_[task]) {
                ended_.erase(task);
                continue;
            }
            const bool may_mend = own.state == "COMPLETED" || own.state == "FORGOTTEN" ||
                                  own.state == "NODE_FAIL" || own.state == "PREEMPTED";
            if (!may_mend ||
                Clock::now() - ended_.try_emplace(task, Clock::now()).first->second > kPatience) {
                const std::optional<std::string> log = folder_->log_of(task);
                throw Error(Error::Kind::InputOutput,
                            {.cause = fmt::format("task {} of Slurm job {} has failed: {}", task, id_,
                                                  cause_of(own, log)),
                             .hint = log || own.state == "CANCELLED"
                                         ? "What has been read is kept, so trying again goes on from there."
                                         : fmt::format("It wrote no log. The nodes must be able to write in "
                                                       "{}: point XDG_CACHE_HOME at a shared disk.",
                                                       parent_path(folder_->path()))});
            }
        }
    }

    std::string status() const {
        std::size_t queued = 0;
        std::size_t running = 0;
        std::string reason;
        for (std::size_t task = 0; task < tasks_.size(); ++task) {
            if (const TaskState& own = tasks_[task]; !is_done_[task] && !own.has_ended()) {
                ++(own.is_queued() ? queued : running);
                reason = own.is_queued() && !own.reason.empty() && own.reason != "None"
                             ? fmt::format(" ({})", own.reason)
                             : reason;
            }
        }
        return fmt::format("Slurm job {}: {} queued{}, {} running, {} done", id_, queued, reason, running,
                           tasks_.size() - queued - running);
    }

    const JobFolder* folder_;
    std::string id_;
    /// Empty unless the job has gone to one of several clusters.
    std::string cluster_;
    std::vector<TaskState> tasks_;
    std::vector<bool> is_done_;
    /// When each task was first seen to have ended without its results.
    std::map<std::size_t, Clock::time_point> ended_;
    Clock::time_point next_look_;
};

}  // namespace

ReadingAhead::ReadingAhead(Workspace workspace, JobContext& job)
    : workspace_(std::move(workspace)), job_(&job) {
    if (!job.slurm()) {
        return;
    }
    if (job.slurm()->tasks < 1 || job.slurm()->tasks > kMostTasks) {
        throw bad_request(fmt::format("a Slurm job takes from 1 to {} tasks", grouped(kMostTasks)));
    }
    if (!is_on_the_path("sbatch")) {
        throw bad_request("the machine that has these files has no sbatch on its PATH",
                          "Nothing was submitted.");
    }
    folder_ = JobFolder::create(workspace_.cache());
    passed_ = folder_->passed();
    workspace_ = workspace_.trusting(passed_);
}

ReadingAhead::~ReadingAhead() {
    if (folder_) {
        folder_->remove();
    }
}

void ReadingAhead::read(Work work) const {
    if (!folder_) {
        return;
    }
    work.tasks = job_->slurm()->tasks;
    folder_->write_work(work);
    job_->throw_if_cancelled();
    JobArray array(*folder_, *job_->slurm());
    try {
        array.wait(*job_);
    } catch (const Failure&) {
        array.cancel();
        folder_->gather(work.tasks, workspace_.cache());
        throw;
    }
    folder_->gather(work.tasks, workspace_.cache());
    job_->set_status({});
}

}  // namespace ckptscope::slurm
