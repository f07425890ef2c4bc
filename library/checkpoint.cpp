#include <memory>

#include "core/base/job_context.h"
#include "core/model/checkpoint/selection.h"
#include "library/handles.h"

namespace ckptscope::v1 {

Checkpoint Checkpoint::open(const std::string& path) {
    return open(path, Cancellation());
}

Checkpoint Checkpoint::open(const std::string& path, const Cancellation& cancellation) {
    // The OS would cut the path at a NUL, and open a different file.
    if (path.empty() || path.find('\0') != std::string::npos) {
        throw Error(Error::Kind::BadRequest, "a path cannot be empty or hold a NUL.");
    }
    return run_job(path, {}, Access::token_of(cancellation), [&path](JobContext& job) {
        auto data = std::make_shared<Data>();
        data->index = data->backend->open(path, Opening::Plain, job);
        return Checkpoint(std::move(data));
    });
}

Checkpoint Checkpoint::stored_tensors() const {
    return run_job(path(), {}, {}, [this](JobContext& job) {
        auto data = std::make_shared<Data>();
        data->index = data->backend->open(path(), Opening::StoredTensors, job);
        return Checkpoint(std::move(data));
    });
}

const std::string& Checkpoint::path() const {
    return data_->index->path;
}

std::string_view Checkpoint::format() const {
    return data_->index->format.id;
}

std::vector<Variable> Checkpoint::variables() const {
    return guarded(path(), {}, [this] {
        std::vector<Variable> handles;
        handles.reserve(data_->index->variables.size());
        for (std::size_t number = 0; number < data_->index->variables.size(); ++number) {
            if (data_->index->variables[number].part == 0) {
                handles.push_back(
                    handle_to<Variable>({.checkpoint = data_, .stored = {data_->index, number}}));
            }
        }
        return handles;
    });
}

Variable Checkpoint::variable(std::string_view name) const {
    return guarded(path(), {}, [&] {
        return handle_to<Variable>(
            {.checkpoint = data_, .stored = {data_->index, find_variable(*data_->index, name)}});
    });
}

std::vector<Finding> Checkpoint::findings() const {
    return guarded(path(), {}, [this] { return public_findings(data_->index->findings); });
}

}  // namespace ckptscope::v1
