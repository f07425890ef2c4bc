#pragma once

#include "core/model/checkpoint/checkpoint.h"

// A save is everything that its trainer resumes from. Its parts are joined into one checkpoint, so that
// whatever reads, judges or edits variables covers them all.
namespace ckptscope {

/// The id in scripted output, such as "optimizer" or "trainer_state".
std::string_view name_of(SavePart::Role role);

/// Opens a part. A failure becomes its finding: damage, or that it could not be read.
SavePart open_part(std::string name, SavePart::Role role, const std::string& path,
                   const std::function<Checkpoint()>& open);

/// The whole save, in which the variables of `others` have their prefixes. It has no groups yet.
Checkpoint joined(Checkpoint main, std::vector<SavePart> others);

/// The main weights alone.
const Checkpoint& main_part(const Checkpoint& save);
CheckpointPtr main_part(const CheckpointPtr& save);

SavePart::Role role_of_part(const Checkpoint& save, const Variable& variable);
/// The variable's name within its part.
std::string_view name_in_part(const Checkpoint& save, const Variable& variable);
/// The names of the parts other than the main weights.
std::vector<std::string> other_parts_of(const Checkpoint& save);

/// A finding for each part that `earlier` has and `save` lacks.
Findings parts_lost_since(const Checkpoint& earlier, const Checkpoint& save);

}  // namespace ckptscope
