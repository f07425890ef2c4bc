#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <stop_token>

namespace ckptscope {

/// How far a job has got. Reporting is also where it is cancelled, so neither can be forgotten.
/// Any thread may report or look.
class Progress {
public:
    Progress() = default;
    explicit Progress(std::stop_token stop) : stop_(std::move(stop)) {}
    /// A part of a larger job, which counts in a unit of its own and is worth `share` of the whole's.
    Progress(Progress& whole, std::uint64_t share) : stop_(whole.stop_), whole_(&whole), share_(share) {}
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;
    ~Progress() { pass_on(share_); }

    /// Announces more work, in the job's own unit.
    void expect(std::uint64_t amount) { expected_ += amount; }
    /// Throws `Error::Kind::Cancelled` once a stop has been requested.
    void advance(std::uint64_t amount);
    void throw_if_cancelled() const;
    const std::stop_token& stop_token() const { return stop_; }

    /// From 0 to 1, or nothing while the amount of work is unknown.
    std::optional<double> fraction() const;

private:
    /// Tells the whole that this much of the share is done.
    void pass_on(std::uint64_t reached);

    std::stop_token stop_;
    Progress* whole_ = nullptr;
    std::uint64_t share_ = 0;
    std::atomic<std::uint64_t> passed_on_ = 0;
    std::atomic<std::uint64_t> expected_ = 0;
    std::atomic<std::uint64_t> done_ = 0;
};

}  // namespace ckptscope
