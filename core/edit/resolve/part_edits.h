#pragma once

#include "core/formats/format.h"
#include "core/formats/writable_format.h"

// A draft is resolved on the whole save. Each part is then written in its own format.
namespace ckptscope {

/// Afterwards, `resolved.base` is the main weights, and `resolved.parts` has the other parts that change.
void split_into_parts(ResolvedEdit& resolved);

/// Replaces the copies of a part's old files in `output` with its new files, and returns the path that opens
/// it. When writing in place, `output` need not have such copies. Returns nullopt if the part is not written.
std::optional<std::string> lay_out_part(const Storage& storage, const ResolvedEdit& part,
                                        const Format* format,
                                        const std::optional<std::string>& folder_in_place,
                                        OutputFiles& output, JobContext& job);

}  // namespace ckptscope
