#pragma once

#include "core/edit/plan/edit_target.h"

// A change in place puts only the replaced files in the trash, so undoing it needs the save's other files.
namespace ckptscope {

/// Why undoing would mix two versions of a save, or nothing.
std::optional<Problem> change_in_kept_files(const EditTarget& target, const JournalRecord& change,
                                            bool force);

/// Rewrites the record as if the user's notes and pictures in the save had always been as they are now.
void adopt_users_files(const EditTarget& target, JournalRecord& change);

/// The kept files that an undo leaves in the save. Without hard links, the trash has copies of some.
std::vector<KeptFile> files_to_keep(const EditTarget& target, const JournalRecord& change);

}  // namespace ckptscope
