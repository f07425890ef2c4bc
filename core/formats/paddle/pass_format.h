#pragma once

#include "core/formats/format_writer.h"
#include "core/formats/paddle/pass_name.h"

namespace ckptscope::paddle {

/// A folder that the Paddle trainer saved: one file for each parameter, `done`, `path.txt` and configs.
class PassFormat final : public FormatWriter {
public:
    FormatInfo info() const override {
        return {.id = kPassId,
                .title = "Paddle pass",
                .scope_separator = '.',
                .shard_noun = "file",
                .framework = kFramework};
    }
    std::optional<std::string> locate(const Storage& storage, const std::string& path) const override;
    Checkpoint open(const Storage& storage, const std::string& path, JobContext& job) const override;
    bool writes_a_folder() const override { return true; }
    /// Writes the parameters, any server files, the base's companion files, and `done` last. A parameter
    /// whose values come from a stored file is a byte-for-byte copy of that file.
    OutputFiles lay_out(const Storage& storage, const ResolvedEdit& resolved, const std::string& path,
                        JobContext& job) const override;
};

}  // namespace ckptscope::paddle
