#pragma once

#include <exception>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "core/backend/backend.h"
#include "core/base/error.h"
#include "core/model/checkpoint/checkpoint.h"
#include "library/include/ckptscope/ckptscope.h"

// What the public handles point at, and the edge at which core's errors become the public one.
namespace ckptscope::v1 {

/// The public names hide core's own.
namespace core = ::ckptscope;

struct Cancellation::Data {
    std::stop_source source;
};

struct Checkpoint::Data {
    BackendPtr backend = Backend::local(Backend::Caching::Off);
    CheckpointPtr index;
    /// The pieces that have passed their check, so that reading a large one in parts sums it only once.
    mutable std::set<const core::Piece*> checked;
    mutable std::mutex checked_mutex;
};

struct Variable::Data {
    std::shared_ptr<const Checkpoint::Data> checkpoint;
    VariableRef stored;
    bool ignores_checksums = false;
    std::stop_token stop;
};

struct Access {
    static const Checkpoint::Data& data_of(const Checkpoint& checkpoint) { return *checkpoint.data_; }
    static std::stop_token token_of(const Cancellation& cancellation) {
        return cancellation.data_->source.get_token();
    }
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

/// The same for work that takes a `JobContext`.
template <typename Work>
auto run_job(const std::string& file, const std::string& variable, std::stop_token stop, const Work& work) {
    return guarded(file, variable, [&] {
        JobContext job(std::move(stop));
        const TrafficScope scope(job.traffic());
        job.throw_if_cancelled();
        return work(job);
    });
}

}  // namespace ckptscope::v1
