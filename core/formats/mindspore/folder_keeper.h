#pragma once

#include "core/formats/run_keeper.h"

namespace ckptscope::mindspore {

/// A run has no state file to keep in step, and a job lists its folder anew before each save.
class FolderKeeper final : public RunKeeper {
public:
    bool accepts(const FormatInfo& format) const override;
    std::string name_save(const Run& run, const Checkpoint& base, std::uint64_t step,
                          const RunOptions& options) const override;
    std::string mark_of(const Save& save) const override;
    std::string advice(const Save& save) const override;
};

}  // namespace ckptscope::mindspore
