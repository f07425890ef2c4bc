#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

namespace ckptscope {

/// While a copy of it exists, the files that its job opens stay open.
using KeptOpen = std::shared_ptr<std::vector<std::shared_ptr<const void>>>;

/// What a job downloads from an object store, and the files that it keeps open.
struct JobTraffic {
    static constexpr std::uint64_t kUnlimited = std::numeric_limits<std::uint64_t>::max();

    std::stop_token stop;
    std::uint64_t limit = kUnlimited;
    std::atomic<std::uint64_t> requested = 0;
    std::atomic<std::uint64_t> received = 0;
    std::atomic<std::uint64_t> requests = 0;
    std::mutex mutex;
    KeptOpen::weak_type open_files;

    bool is_over_limit() const { return requested > limit; }
};

/// How a storage or a file charges its downloads to a job, and learns that the job is cancelled. They may
/// outlive the job, and the link then does nothing.
class JobLink {
public:
    JobLink() = default;
    explicit JobLink(const std::shared_ptr<JobTraffic>& traffic) : traffic_(traffic) {}

    /// This link if its job still exists, and else `other`.
    JobLink or_else(const JobLink& other) const { return traffic_.expired() ? other : *this; }
    /// Announces a download. Throws `Aborted` if it would exceed the job's limit.
    void request(std::uint64_t bytes) const;
    void receive(std::uint64_t bytes) const;
    /// Holds an open file, if the job is keeping its files open.
    void keep(std::shared_ptr<const void> file) const;
    std::stop_token stop_token() const;

private:
    std::weak_ptr<JobTraffic> traffic_;
};

/// How to submit a Slurm job array. What is empty is left to Slurm.
struct SlurmOptions {
    std::size_t tasks = 1;
    std::string partition;
    std::string account;
    /// Further arguments for `sbatch`, such as `--time=30`.
    std::vector<std::string> arguments;
};

void throw_if_stopped(const std::stop_token& stop);

/// What one job carries through all its calls: how far it has got, whether it is cancelled, and its
/// downloads. Reporting progress is also where a job is cancelled, so neither can be forgotten. Any thread
/// may use it.
class JobContext {
public:
    explicit JobContext(std::stop_token stop = {}, std::uint64_t download_limit = JobTraffic::kUnlimited);
    /// A sub-job that counts progress in its own unit, and is worth `share` units of the parent job.
    JobContext(JobContext& whole, std::uint64_t share)
        : traffic_(whole.traffic_),
          shared_(whole.shared_),
          quiet_(whole.quiet_),
          whole_(&whole),
          share_(share) {}
    JobContext(const JobContext&) = delete;
    JobContext& operator=(const JobContext&) = delete;
    ~JobContext() { pass_on(share_); }

    /// Announces more work, in the job's own unit.
    void expect(std::uint64_t amount) { expected_ += amount; }
    /// Throws `Aborted` once a stop has been requested.
    void advance(std::uint64_t amount);
    /// From 0 to 1, or nullopt while the amount of work is unknown.
    std::optional<double> fraction() const;
    /// Says what the job waits for, or is about to stream, as a phrase. An empty one withdraws the last.
    void set_status(const std::string& status) const;
    std::string status() const;
    /// `listener` gets each new status, on the thread that sets it. Call this before the job starts.
    void on_status(std::function<void(const std::string&)> listener) {
        shared_->listener = std::move(listener);
    }

    /// Lets the job's long reads go to Slurm. Call this before the job starts.
    void use_slurm(SlurmOptions options) { shared_->slurm = std::move(options); }
    const std::optional<SlurmOptions>& slurm() const { return shared_->slurm; }

    /// The same job, for a step that must not move the progress bar.
    JobContext& quiet() { return quiet_ ? *quiet_ : *this; }

    void throw_if_cancelled() const { throw_if_stopped(traffic_->stop); }
    const std::stop_token& stop_token() const { return traffic_->stop; }
    const std::shared_ptr<JobTraffic>& traffic() const { return traffic_; }
    JobLink link() const { return JobLink(traffic_); }
    /// For a step that reads. Not for a whole job: an open file that is deleted keeps its space.
    [[nodiscard]] KeptOpen keep_files_open() const;

private:
    struct Shared {
        std::optional<SlurmOptions> slurm;
        std::function<void(const std::string&)> listener;
        std::mutex mutex;
        std::string status;
    };

    JobContext(std::shared_ptr<JobTraffic> traffic, std::shared_ptr<Shared> shared)
        : traffic_(std::move(traffic)), shared_(std::move(shared)) {}
    /// Reports to the parent job that this much of the share is done.
    void pass_on(std::uint64_t reached);

    std::shared_ptr<JobTraffic> traffic_;
    std::shared_ptr<Shared> shared_;
    /// Null in the quiet context itself.
    std::shared_ptr<JobContext> quiet_;
    JobContext* whole_ = nullptr;
    std::uint64_t share_ = 0;
    std::atomic<std::uint64_t> passed_on_ = 0;
    std::atomic<std::uint64_t> expected_ = 0;
    std::atomic<std::uint64_t> done_ = 0;
};

}  // namespace ckptscope
