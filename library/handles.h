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

// The data behind the public handles, and the conversion of core's errors to the public `Error`.
namespace ckptscope::v1 {

/// In this namespace, public names such as `Checkpoint` hide core's classes of the same name.
namespace core = ::ckptscope;

struct Cancellation::Data {
    std::stop_source source;
};

struct Checkpoint::Data {
    BackendPtr backend = Backend::local(Backend::Caching::Off);
    CheckpointPtr index;
    /// Pieces whose checksum passed, so that a large piece read in parts is checked only once.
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

/// Call this in a catch block. `file` and `variable` are added to an error that does not name them.
[[noreturn]] void rethrow_as_public(const std::string& file, const std::string& variable);

template <typename Work>
auto guarded(const std::string& file, const std::string& variable, const Work& work) {
    try {
        return work();
    } catch (const std::exception&) {
        rethrow_as_public(file, variable);
    }
}

/// Like `guarded`, for work that takes a `JobContext`.
template <typename Work>
auto run_job(const std::string& file, const std::string& variable, std::stop_token stop, const Work& work) {
    return guarded(file, variable, [&] {
        JobContext job(std::move(stop));
        job.throw_if_cancelled();
        return work(job);
    });
}

}  // namespace ckptscope::v1
