#pragma once

#include "core/formats/deeprec/increment_policy.h"
#include "core/formats/tensorflow/saver_layout.h"

namespace ckptscope::deeprec {

/// After an increment's path, it asks for the increment replayed on its base.
inline constexpr std::string_view kReplayMark = "+base";

/// A Saver's folder with what DeepRec may add to it: side files, and a hidden folder of increments that has a
/// state file of its own. That folder stands for the run around it.
class IncrementLayout final : public tensorflow::SaverLayout {
public:
    std::optional<Run> list(const Storage& storage, const std::string& folder,
                            JobContext& job) const override;
    const RunPolicy* policy() const override { return &policy_; }

private:
    IncrementPolicy policy_;
};

}  // namespace ckptscope::deeprec
