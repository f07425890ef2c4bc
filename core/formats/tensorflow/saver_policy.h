#pragma once

#include "core/formats/run_policy.h"

namespace ckptscope::tensorflow {

/// Names saves as a Saver or a CheckpointManager would, and keeps the `checkpoint` state file up to date.
class SaverPolicy : public RunPolicy {
public:
    bool accepts(const FormatInfo& format) const override;
    std::string name_save(const Run& run, const Checkpoint& base, std::uint64_t step,
                          const RunOptions& options) const override;
    std::string commit_marker_of(const Save& save) const override;
    std::string advice(const Save& save) const override;
    bool numbers_by_counter() const override { return true; }

    std::string_view pointer() const override;
    std::string repoint(const std::string& present, const SaveList& save_list) const override;
    std::vector<std::string> rotated_by(const std::string& text) const override;
    bool points_outside(const Storage& storage, const std::string& folder,
                        const std::string& text) const override;
};

}  // namespace ckptscope::tensorflow
