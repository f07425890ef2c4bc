#pragma once

#include "core/formats/run_layout.h"
#include "core/formats/tensorflow/file_names.h"
#include "core/formats/tensorflow/saver_policy.h"

namespace ckptscope::tensorflow {

/// The folder that a Saver or a CheckpointManager keeps: saves side by side, a `checkpoint` state file, and
/// event files in it or below it.
class SaverLayout : public RunLayout {
public:
    std::string_view framework() const override { return kFramework; }
    std::optional<Run> list(const Storage& storage, const std::string& folder,
                            JobContext& job) const override;
    bool is_run_file(std::string_view name) const override;
    std::vector<ScalarSeries> read_scalars(const Storage& storage, const Run& run, Findings& findings,
                                           JobContext& job) const override;
    const RunPolicy* policy() const override { return &policy_; }

private:
    SaverPolicy policy_;
};

}  // namespace ckptscope::tensorflow
