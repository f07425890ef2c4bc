#pragma once

#include "core/formats/mindspore/file_names.h"
#include "core/formats/run_layout.h"
#include "core/formats/writable_format.h"

namespace ckptscope::mindspore {

/// A `.ckpt` file, or the files that the ranks of a job wrote together. The path of such a set is the files'
/// common name, placed beside the rank folders.
class CkptFormat final : public WritableFormat {
public:
    FormatInfo info() const override {
        return {.id = kFormatId,
                .title = "MindSpore",
                .scope_separator = '.',
                .shard_noun = "file",
                .framework = kFramework};
    }
    std::optional<std::string> locate(const Storage& storage, const std::string& path) const override;
    Checkpoint open(const Storage& storage, const std::string& path, JobContext& job) const override;
    /// Writes one file, with the base's order of entries, and a CRC trailer if the base has one.
    OutputFiles lay_out(const Storage& storage, const ResolvedEdit& resolved, const std::string& path,
                        JobContext& job) const override;
};

/// A folder of `.ckpt` files, or of `rank_R` folders with those.
std::shared_ptr<const RunLayout> folder_layout();

}  // namespace ckptscope::mindspore
