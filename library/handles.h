#pragma once

#include <exception>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "core/base/error.h"
#include "core/model/checkpoint/checkpoint.h"
#include "core/workspace/workspace.h"
#include "library/include/ckptscope/ckptscope.h"

// What the public handles point at, and the edge at which core's errors become the public one.
namespace ckptscope::v1 {

/// The public names hide core's own.
namespace core = ::ckptscope;

struct Checkpoint::Data {
    core::Workspace workspace;
    core::Checkpoint index;
    /// The pieces that have passed their check, so that reading a large one in parts sums it only once.
    mutable std::set<const core::Piece*> checked;
    mutable std::mutex checked_mutex;
};

struct Variable::Data {
    std::shared_ptr<const Checkpoint::Data> checkpoint;
    const core::Variable* stored = nullptr;
    bool ignores_checksums = false;
};

struct Access {
    static const Checkpoint::Data& data_of(const Checkpoint& checkpoint) { return *checkpoint.data_; }
};

template <typename Handle>
Handle handle_to(typename Handle::Data data) {
    return Handle(std::make_shared<const typename Handle::Data>(std::move(data)));
}

std::vector<Finding> public_findings(const core::Findings& findings);

/// Call it in a handler. `file` and `variable` are blamed where the thrower did not know them.
[[noreturn]] void rethrow_as_public(const std::string& file, const std::string& variable);

template <typename Work>
auto guarded(const std::string& file, const std::string& variable, const Work& work) {
    try {
        return work();
    } catch (const std::exception&) {
        rethrow_as_public(file, variable);
    }
}

}  // namespace ckptscope::v1
