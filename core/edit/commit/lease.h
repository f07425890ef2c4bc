#pragma once

#include <thread>

#include "core/edit/commit/ledger.h"

namespace ckptscope {

/// Shows that a change is in progress where kernel locks do not work: from another machine, or on a file
/// system without locks. It is a file in the change's staging folder whose time is updated regularly.
class Lease {
public:
    /// Creates the staging folder. Throws if another program holds the lease. `ledger` must outlive the
    /// lease.
    Lease(const Ledger& ledger, std::uint64_t change);

    static bool is_held_by_another(const Ledger& ledger);

private:
    std::jthread heartbeat_;
};

}  // namespace ckptscope
