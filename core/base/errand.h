#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <memory>
#include <stop_token>

namespace ckptscope {

/// The job that a thread reads for. A disk answers at once and for free, so no reader is handed a `Progress`.
/// A network does neither, and finds the job here, to be cancelled by it and to charge it.
struct Errand {
    static constexpr std::uint64_t kUnlimited = std::numeric_limits<std::uint64_t>::max();

    std::stop_token stop;
    std::uint64_t allowance = kUnlimited;
    std::atomic<std::uint64_t> ordered = 0;
    std::atomic<std::uint64_t> downloaded = 0;

    /// Announces a download. Throws `Error::Kind::Cancelled` in its place if it exceeds the allowance.
    void order(std::uint64_t bytes);
    bool is_over_allowance() const { return ordered > allowance; }
    void throw_if_cancelled() const;
};

/// Makes an errand the thread's own for a while. `parallel_for` passes it on.
class ErrandScope {
public:
    explicit ErrandScope(std::shared_ptr<Errand> errand);
    ErrandScope(const ErrandScope&) = delete;
    ErrandScope& operator=(const ErrandScope&) = delete;
    ~ErrandScope();

    /// Outside any scope, one without limits.
    static std::shared_ptr<Errand> current();

private:
    std::shared_ptr<Errand> outer_;
};

}  // namespace ckptscope
