#pragma once

#include "core/formats/format.h"
#include "core/formats/format_writer.h"

// A draft is worked out on the whole save. Each part is then written by its own format.
namespace ckptscope {

/// Leaves the revision with the main weights as its base, and the other parts that change as its `parts`.
void split_into_parts(ResolvedEdit& resolved, bool is_a_selection);

/// Puts the files of a changed part where `output` has copies of its old ones, and returns what opens it
/// there. If the save is written in place, the part need not be among those copies. Nothing if the part is
/// not written.
std::optional<std::string> lay_out_part(const Storage& storage, const ResolvedEdit& part,
                                        const Format* format,
                                        const std::optional<std::string>& folder_in_place,
                                        OutputFiles& output, JobContext& job);

}  // namespace ckptscope
