#pragma once

#include "core/formats/format_writer.h"

namespace ckptscope::tensorflow {

/// Writes a little-endian tensor bundle: the data files, then the index.
class V2Writer final : public FormatWriter {
public:
    bool writes_a_folder() const override { return false; }
    OutputFiles lay_out(const Storage& storage, const ResolvedEdit& resolved, const std::string& path,
                        JobContext& job) const override;
};

}  // namespace ckptscope::tensorflow
