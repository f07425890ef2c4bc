#pragma once

#include "core/backend/backend.h"

namespace ckptscope::test {

/// Hosts of any name, whose servers are threads of this process, and whose disks are this machine's.
class LoopbackHosts {
public:
    LoopbackHosts();

    const BackendPtr& backend() const { return backend_; }

    std::size_t logins() const;
    /// Breaks every connection.
    void cut() const;
    /// While they are down, nothing can connect.
    void set_down(bool is_down) const;
    /// The hosts then lack the program, until it is installed.
    void uninstall() const;

    struct State;

private:
    std::shared_ptr<State> state_;
    BackendPtr backend_;
};

/// With `CKPTSCOPE_TEST_THROUGH_SERVE` set, every path on a disk goes to a server, under its own name, so
/// that any test also tests the protocol.
bool is_through_serve();
/// What the programs use, unless `is_through_serve`.
BackendPtr usual_backend();

}  // namespace ckptscope::test
