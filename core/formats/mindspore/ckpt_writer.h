#pragma once

#include "core/formats/format_writer.h"

namespace ckptscope::mindspore {

/// Writes one file, with the base's order of entries, and a CRC trailer if the base has one.
class CkptWriter final : public FormatWriter {
public:
    bool writes_a_folder() const override { return false; }
    OutputFiles lay_out(const Storage& storage, const ResolvedEdit& resolved, const std::string& path,
                        JobContext& job) const override;
};

}  // namespace ckptscope::mindspore
