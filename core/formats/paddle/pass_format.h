#pragma once

#include "core/formats/format.h"
#include "core/formats/paddle/pass_name.h"
#include "core/formats/paddle/pass_writer.h"

namespace ckptscope::paddle {

/// A folder that the Paddle trainer saved: one file for each parameter, `done`, `path.txt` and configs.
class PassFormat final : public Format {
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
    const FormatWriter* writer() const override { return &writer_; }

private:
    PassWriter writer_;
};

}  // namespace ckptscope::paddle
