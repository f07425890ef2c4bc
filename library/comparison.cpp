#include "core/analysis/compare/comparison.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <vector>

#include "core/model/checkpoint/folding.h"
#include "core/model/checkpoint/parts.h"
#include "library/handles.h"

namespace ckptscope::v1 {

struct Difference::Data {
    ComparisonRow row;
};

struct Comparison::Data {
    std::vector<Difference> differences;
    std::vector<Finding> findings;
};

namespace {

/// As its model sees it: an increment replayed, and each keyed table as one variable.
core::Checkpoint as_model(const Checkpoint& checkpoint, JobContext& job) {
    const core::Workspace& workspace = Access::data_of(checkpoint).workspace;
    const core::Checkpoint& index = Access::data_of(checkpoint).index;
    return folded(index.replayed_path.empty() ? main_part(index) : workspace.open(index.replayed_path, job));
}

Comparison compare_models(const core::Checkpoint& a, const core::Checkpoint& b, const Tolerance& tolerance,
                          JobContext& job) {
    core::Findings findings;
    for (const core::Checkpoint* side : {&a, &b}) {
        // What names a variable comes with that variable's row.
        std::ranges::copy_if(side->findings, std::back_inserter(findings),
                             [side](const core::Finding& each) { return !side->index_of(each.variable); });
    }
    Comparison::Data result;
    const Cache keeps_nothing;
    for (ComparisonRow& row : core::compare(a, b, pair_variables(a, b, {}),
                                            {.absolute = tolerance.absolute, .relative = tolerance.relative},
                                            keeps_nothing, job)) {
        if (row.failure) {
            findings.push_back(core::Finding::error(*row.failure));
        }
        result.differences.push_back(handle_to<Difference>({.row = std::move(row)}));
    }
    result.findings = public_findings(findings);
    return handle_to<Comparison>(std::move(result));
}

}  // namespace

Comparison compare(const Checkpoint& a, const Checkpoint& b, const Tolerance& tolerance) {
    for (const double bound : {tolerance.absolute, tolerance.relative}) {
        if (!std::isfinite(bound) || bound < 0) {
            throw Error(Error::Kind::BadRequest, "a tolerance must be a finite number, 0 or more.");
        }
    }
    return guarded(b.path(), {}, [&] {
        JobContext job;
        return compare_models(as_model(a, job), as_model(b, job), tolerance, job);
    });
}

bool Comparison::is_same() const {
    return std::ranges::none_of(data_->findings, &Finding::is_error) &&
           std::ranges::all_of(data_->differences, [](const Difference& difference) {
               return difference.status() == Difference::Status::Same;
           });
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
