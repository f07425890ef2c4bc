#pragma once

#include "core/formats/format_writer.h"

namespace ckptscope::paddle {

/// Writes a pass folder: the parameters, any server files, what came with the base, and `done` last. A
/// parameter whose values are a stored file's is that file, byte for byte.
class PassWriter final : public FormatWriter {
public:
    bool writes_a_folder() const override { return true; }
    OutputFiles lay_out(const Storage& storage, const ResolvedEdit& resolved, const std::string& path,
                        JobContext& job) const override;
};

}  // namespace ckptscope::paddle
