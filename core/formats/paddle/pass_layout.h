#pragma once

#include "core/formats/paddle/pass_name.h"
#include "core/formats/paddle/pass_policy.h"
#include "core/formats/run_layout.h"

namespace ckptscope::paddle {

/// The trainer's `save_dir`: a folder for each pass, and usually a log in it or above it.
class PassLayout final : public RunLayout {
public:
    std::string_view framework() const override { return kFramework; }
    std::optional<Run> list(const Storage& storage, const std::string& folder,
                            JobContext& job) const override;
    bool is_run_file(std::string_view name) const override;
    std::vector<ScalarSeries> read_scalars(const Storage& storage, const Run& run, Findings& findings,
                                           JobContext& job) const override;
    const RunPolicy* policy() const override { return &policy_; }

private:
    PassPolicy policy_;
};

}  // namespace ckptscope::paddle
