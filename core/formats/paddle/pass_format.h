#pragma once

#include "core/formats/format.h"

namespace ckptscope::paddle {

/// A folder that the Paddle trainer saved: one file for each parameter, `done`, `path.txt` and configs.
class PassFormat final : public Format {
public:
    FormatInfo info() const override {
        return {.id = "paddle-pass", .title = "Paddle pass", .scope_separator = '.', .shard_noun = "file"};
    }
    std::optional<std::string> locate(const Storage& storage, const std::string& path) const override;
    Checkpoint open(const Storage& storage, const std::string& path, Progress& progress) const override;
};

}  // namespace ckptscope::paddle
