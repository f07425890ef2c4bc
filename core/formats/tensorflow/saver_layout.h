#pragma once

#include "core/formats/run_layout.h"

namespace ckptscope::tensorflow {

/// The folder that a Saver or a CheckpointManager keeps: saves side by side, a `checkpoint` state file, and
/// event files in it or below it.
class SaverLayout final : public RunLayout {
public:
    std::string_view framework() const override { return "TensorFlow"; }
    std::optional<Run> list(const Storage& storage, const std::string& folder,
                            Progress& progress) const override;
    bool is_run_file(std::string_view name) const override;
    std::vector<Series> read_scalars(const Storage& storage, const Run& run, Findings& findings,
                                     Progress& progress) const override;
};

}  // namespace ckptscope::tensorflow
