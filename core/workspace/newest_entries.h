#pragma once

#include "core/io/storage.h"
#include "core/model/results/run_overview.h"

namespace ckptscope {

/// A folder's listing with only the last entries of each numbered series, such as `step_900.pt` for all
/// `step_N.pt`. A layout that lists these opens one save, and the earlier saves are counted by their names.
class NewestEntries {
public:
    explicit NewestEntries(std::shared_ptr<const Listing> all);

    bool hides_any() const { return !series_.empty(); }
    const std::shared_ptr<const Listing>& listing() const { return newest_; }

    /// The whole run, given what a layout has made of `listing()`. Nullopt if that cannot stand for the
    /// whole, as when the last save is incomplete or training resumes from an earlier one.
    std::optional<FoundRun> whole_run(const Run& newest, const Storage& storage) const;
    std::vector<std::string> folders_of_earlier_saves(const Run& newest) const;

private:
    /// Entries whose names differ only in their numbers.
    struct Series {
        const Entry* last = nullptr;
        std::vector<const Entry*> hidden;
    };

    std::shared_ptr<const Listing> all_;
    std::shared_ptr<const Listing> newest_;
    std::vector<Series> series_;
};

}  // namespace ckptscope
