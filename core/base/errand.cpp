#include "core/base/errand.h"

#include <utility>

#include "core/base/error.h"
#include "core/base/progress.h"

namespace ckptscope {
namespace {

std::shared_ptr<Errand>& errand_of_this_thread() {
    thread_local std::shared_ptr<Errand> errand = std::make_shared<Errand>();
    return errand;
}

}  // namespace

void Errand::order(std::uint64_t bytes) {
    ordered += bytes;
    if (is_over_allowance()) {
        throw Error(Error::Kind::Cancelled, {.cause = "this would download more than was asked for"});
    }
}

void Errand::throw_if_cancelled() const {
    Progress(stop).throw_if_cancelled();
}

ErrandScope::ErrandScope(std::shared_ptr<Errand> errand)
    : outer_(std::exchange(errand_of_this_thread(), std::move(errand))) {}

ErrandScope::~ErrandScope() {
    errand_of_this_thread() = std::move(outer_);
}

std::shared_ptr<Errand> ErrandScope::current() {
    return errand_of_this_thread();
}

}  // namespace ckptscope
