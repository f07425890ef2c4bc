#pragma once

#include "core/formats/deeprec/increment_policy.h"
#include "core/formats/tensorflow/saver_layout.h"

namespace ckptscope::deeprec {

/// Appended to an increment's path, this opens the increment replayed on its base.
inline constexpr std::string_view kReplaySuffix = "+base";

/// A Saver's folder plus what DeepRec may add: side files, and a hidden folder of increments with its own
/// state file. Opening the hidden folder opens the run that contains it.
class IncrementLayout final : public tensorflow::SaverLayout {
public:
    std::optional<Run> list(const Storage& storage, const std::string& folder,
                            JobContext& job) const override;
    const RunPolicy* policy() const override { return &policy_; }

private:
    IncrementPolicy policy_;
};

}  // namespace ckptscope::deeprec
