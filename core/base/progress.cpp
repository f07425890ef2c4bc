#include "core/base/progress.h"

#include <algorithm>

#include "core/base/error.h"

namespace ckptscope {

void Progress::advance(std::uint64_t amount) {
    done_ += amount;
    throw_if_cancelled();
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
