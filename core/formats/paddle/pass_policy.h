#pragma once

#include "core/formats/run_policy.h"

namespace ckptscope::paddle {

/// Names passes as the trainer would. Paddle keeps no record of its saves: a flag says which one to load.
class PassPolicy final : public RunPolicy {
public:
    bool accepts(const FormatInfo& format) const override;
    std::vector<RunOption> options() const override;
    std::string name_save(const Run& run, const Checkpoint& base, std::uint64_t step,
                          const RunOptions& options) const override;
    std::optional<std::string> superseded_by(std::uint64_t step, const RunOptions& options) const override;
    bool is_own_file(std::string_view name) const override;
    std::string commit_marker_of(const Save& save) const override;
    std::string advice(const Save& save) const override;
};

}  // namespace ckptscope::paddle
