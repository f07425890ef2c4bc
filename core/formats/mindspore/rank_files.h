#pragma once

#include <map>

#include "core/io/storage.h"

namespace ckptscope::mindspore {

/// The checkpoint files in the `rank_R` folders of one folder.
struct RankFiles {
    /// Each rank's file, by rank.
    using OfSave = std::map<std::uint64_t, Entry>;

    /// Keyed by the name that the ranks share. A file that is still `.tmp` on some rank goes with its save.
    std::map<std::string, OfSave> saves;
    /// The ranks that have at least one file.
    std::vector<std::uint64_t> ranks;

    static RankFiles in(const Storage& storage, const std::string& folder);
};

/// A folder's own checkpoint files, encrypted ones included.
std::vector<Entry> checkpoint_files_in(const Storage& storage, const std::string& folder);

}  // namespace ckptscope::mindspore
