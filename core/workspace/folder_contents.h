#pragma once

#include "core/model/results/run_overview.h"
#include "core/workspace/workspace.h"

namespace ckptscope {

/// What one folder holds, apart from what lies in its subfolders.
struct FolderContents {
    struct Subfolder {
        std::string name;
        bool is_link = false;
    };

    struct Wanted {
        bool models = true;
        /// If not, such a folder comes back at once, with only `is_large`.
        bool large_folders = true;
    };

    /// Its run, or else its models.
    std::vector<FoundRun> found;
    /// Those that are not hidden, not saves, and not installed packages.
    std::vector<Subfolder> subfolders;
    /// The names of the subfolders that are saves.
    std::vector<std::string> save_folders;
    /// The names of its links and of those in its saves, unless there are so many that they are a data set.
    std::vector<std::string> links;
    /// The folder's own path opens as a run or a checkpoint.
    bool opens_as_one = false;
    /// It has numbered files that would make a run if they held weights.
    bool is_data = false;
    /// It has thousands of entries.
    bool is_large = false;

    /// Of an ordinary run or a data set, it opens only a few files. Throws if the folder cannot be listed.
    static FolderContents of(const Workspace& workspace, const std::string& folder, Wanted wanted,
                             JobContext& job);
};

}  // namespace ckptscope
