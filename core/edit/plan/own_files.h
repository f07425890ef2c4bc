#pragma once

#include <map>
#include <set>

#include "core/edit/plan/edit_target.h"

namespace ckptscope {

/// Whether the name, relative to a save's folder, is that of a note, a picture or the like.
bool is_for_people(std::string_view name);

/// Separates a save's own files from those that the user has put into its folder.
class OwnFiles {
public:
    /// Names are relative to the run's folder.
    struct Split {
        /// The entries that make up the save and hold nothing else.
        std::vector<std::string> own;
        std::vector<std::string> foreign;
    };

    /// `target` must outlive it.
    explicit OwnFiles(const EditTarget& target) : target_(&target) {}

    Split split(const Save& save, JobContext& job);

private:
    std::vector<std::string> foreign_in(const Save& save, JobContext& job);
    bool is_in_most_others(const Save& save, std::string_view name);

    const EditTarget* target_;
    /// For each name within a save's folder, without its digits, the complete saves that have it.
    std::optional<std::map<std::string, std::set<std::string>>> holders_;
};

}  // namespace ckptscope
