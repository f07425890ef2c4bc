#include "core/base/progress.h"

#include <algorithm>

#include "core/base/error.h"

namespace ckptscope {

void Progress::advance(std::uint64_t amount) {
    done_ += amount;
    for (Progress* part = this; part->whole_ != nullptr; part = part->whole_) {
        part->pass_on(
            static_cast<std::uint64_t>(part->fraction().value_or(0) * static_cast<double>(part->share_)));
    }
    throw_if_cancelled();
}

void Progress::pass_on(std::uint64_t reached) {
    std::uint64_t before = passed_on_;
    if (reached > before && passed_on_.compare_exchange_strong(before, reached)) {
        whole_->done_ += reached - before;
    }
}

void Progress::throw_if_cancelled() const {
    if (stop_.stop_requested()) {
        throw Error(Error::Kind::Cancelled, {.cause = "cancelled"});
    }
}

std::optional<double> Progress::fraction() const {
    const std::uint64_t expected = expected_;
    if (expected == 0) {
        return std::nullopt;
    }
    return std::min(1.0, static_cast<double>(done_) / static_cast<double>(expected));
}

}  // namespace ckptscope
