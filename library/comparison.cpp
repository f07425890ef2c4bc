#include "core/model/results/comparison.h"

#include <cmath>
#include <vector>

#include "library/handles.h"

namespace ckptscope::v1 {

struct Difference::Data {
    ComparisonRow row;
};

struct Comparison::Data {
    std::vector<Difference> differences;
    std::vector<Finding> findings;
    bool is_same = false;
};

namespace {

CheckpointPtr replayed(const Checkpoint& checkpoint, JobContext& job) {
    const Checkpoint::Data& data = Access::data_of(checkpoint);
    return data.index->replayed_path.empty()
               ? data.index
               : data.backend->open(data.index->replayed_path, Opening::Plain, job);
}

}  // namespace

Comparison compare(const Checkpoint& a, const Checkpoint& b, const Tolerance& tolerance) {
    return compare(a, b, tolerance, Cancellation());
}

Comparison compare(const Checkpoint& a, const Checkpoint& b, const Tolerance& tolerance,
                   const Cancellation& cancellation) {
    for (const double bound : {tolerance.absolute, tolerance.relative}) {
        if (!std::isfinite(bound) || bound < 0) {
            throw Error(Error::Kind::BadRequest, "a tolerance must be a finite number, 0 or more.");
        }
    }
    return run_job(b.path(), {}, Access::token_of(cancellation), [&](JobContext& job) {
        core::Comparison found = Access::data_of(b).backend->compare(
            {.a = replayed(a, job),
             .b = replayed(b, job),
             .tolerance = {.absolute = tolerance.absolute, .relative = tolerance.relative},
             .main_parts_only = true},
            job);
        Comparison::Data result{.findings = public_findings(found.findings), .is_same = found.is_same()};
        for (ComparisonRow& row : found.rows) {
            result.differences.push_back(handle_to<Difference>({.row = std::move(row)}));
        }
        return handle_to<Comparison>(std::move(result));
    });
}

bool Comparison::is_same() const {
    return data_->is_same;
}

std::vector<Difference> Comparison::differences() const {
    return data_->differences;
}

std::vector<Finding> Comparison::findings() const {
    return data_->findings;
}

const std::string& Difference::name() const {
    return data_->row.pairing.name;
}

Difference::Status Difference::status() const {
    switch (data_->row.status) {
        case core::Status::Same: return Status::Same;
        case core::Status::Changed: return Status::Changed;
        case core::Status::Added: return Status::Added;
        case core::Status::Removed: return Status::Removed;
        case core::Status::Reshaped: return Status::Reshaped;
        case core::Status::Unreadable: break;
    }
    return Status::Unreadable;
}

std::uint64_t Difference::changed_count() const {
    return data_->row.difference.changed;
}

double Difference::max_abs() const {
    return data_->row.difference.max_abs;
}

double Difference::l2() const {
    return data_->row.difference.l2;
}

double Difference::relative_l2() const {
    return data_->row.difference.relative_l2;
}

}  // namespace ckptscope::v1
