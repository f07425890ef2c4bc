#pragma once

#include "core/edit/plan/edit_target.h"

namespace ckptscope {

/// A state file as it was before a change that is being undone.
struct EarlierPointer {
    std::string name;
    std::optional<std::string> text;
    /// The text is valid only if training resumes from this save.
    std::optional<std::string> resumed;
    /// No trainer has rewritten it since. A trainer's text is kept unless the save to resume from changes.
    bool is_still_ours = false;
};

/// What an undo asks of the state files.
struct PointerUndo {
    /// The main state file's text from before the returning saves were removed. Their entries come from it.
    std::optional<std::string> merged;
    /// The main state file becomes exactly this text, or is removed if there is none.
    std::optional<std::optional<std::string>> restored;
    std::vector<EarlierPointer> others;
};

/// Rewrites the state file that lists the saves, around `swaps`, which replace saves. If they replace the
/// save that training resumes from, the file names a spare copy meanwhile.
void add_state_file_steps(const EditTarget& target, SaveList saves, const std::vector<Step>& swaps,
                          const PointerUndo& undo, Plan& plan);

/// Rewrites the other pointers: when rolling back, before the main state file, and when moving forward, after
/// it. So an increment is never paired with a save that is older than its base.
void add_other_pointer_steps(const EditTarget& target, const SaveList& saves,
                             std::vector<EarlierPointer> earlier, Plan& plan);

}  // namespace ckptscope
