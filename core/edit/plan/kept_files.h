#pragma once

#include <set>

#include "core/model/edit/plan.h"

namespace ckptscope {

/// The steps that replace one save with its new version.
struct Replacement {
    std::vector<Step> old;
    std::vector<Step> fresh;

    /// Whether each new file can be renamed over its old one, without a moment at which the save is unsound.
    bool goes_file_by_file() const;
    /// Takes out of the steps the files that would be written as copies of themselves, and returns them.
    std::vector<KeptFile> keep_unchanged_files(const Folder& folder);
    /// The old version's files, without those in `kept`.
    std::set<std::string> replaced_files(const Folder& folder, const std::vector<KeptFile>& kept) const;
};

}  // namespace ckptscope
