#pragma once

#include "core/formats/format_writer.h"

namespace ckptscope::paddle {

/// Writes a pass folder: the parameters, any server files, the base's companion files, and `done` last. A
/// parameter whose values come from a stored file is a byte-for-byte copy of that file.
class PassWriter final : public FormatWriter {
public:
    bool writes_a_folder() const override { return true; }
    OutputFiles lay_out(const Storage& storage, const ResolvedEdit& resolved, const std::string& path,
                        JobContext& job) const override;
};

}  // namespace ckptscope::paddle
