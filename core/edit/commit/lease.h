#pragma once

#include <thread>

#include "core/edit/commit/ledger.h"

namespace ckptscope {

/// Shows that a change is under way, where a kernel lock does not reach: on another machine, or on a file
/// system without locks. It is a file in the change's staging folder, whose time is kept fresh.
class Lease {
public:
    /// Makes the staging folder. Throws if another program has claimed it. The ledger must outlive the claim.
    Lease(const Ledger& ledger, std::uint64_t change);

    static bool is_held_by_another(const Ledger& ledger);

private:
    std::jthread heartbeat_;
};

}  // namespace ckptscope
