#pragma once

#include "core/formats/mindspore/file_names.h"
#include "core/formats/mindspore/folder_keeper.h"
#include "core/formats/run_layout.h"

namespace ckptscope::mindspore {

/// A folder of `.ckpt` files, or of `rank_R` folders with those.
class FolderLayout final : public RunLayout {
public:
    std::string_view framework() const override { return kFramework; }
    std::optional<Run> list(const Storage& storage, const std::string& folder,
                            Progress& progress) const override;
    bool is_run_file(std::string_view name) const override { return name.ends_with("-graph.meta"); }
    /// MindSpore keeps no log beside its saves.
    std::vector<Series> read_scalars(const Storage& /*storage*/, const Run& /*run*/, Findings& /*findings*/,
                                     Progress& /*progress*/) const override {
        return {};
    }
    const RunKeeper* keeper() const override { return &keeper_; }

private:
    FolderKeeper keeper_;
};

}  // namespace ckptscope::mindspore
