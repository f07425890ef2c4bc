#pragma once

#include "core/formats/run_policy.h"
#include "core/formats/save_order.h"

namespace ckptscope {

/// A folder of numbered saves without a state file. This class sorts the saves, reads and rewrites pointers,
/// and names the next save. A subclass supplies the framework's `Rules` and `find_saves`.
class NumberedLayout : public RunPolicy {
public:
    struct Rules {
        std::string_view framework;
        /// The id of its saves' format.
        std::string_view format;
        /// The name of save 0 of a new run.
        std::string_view first_name;
        /// The file in a save's folder that makes the save complete. Empty if the framework has none.
        std::string_view commit_marker;
        /// How the framework picks the save to resume from when there is no pointer.
        Resuming resuming = Resuming::ByName;
        /// The message to show when there is no save to resume from.
        std::string_view no_resume =
            "No save is resumed automatically: the training script names the one to load.";
        /// Whether a save stores its own number, from which a resumed trainer continues counting.
        bool has_counter = false;
    };

    explicit NumberedLayout(Rules rules) : rules_(rules) {}

    std::string_view framework() const final { return rules_.framework; }
    std::optional<Run> list(const Storage& storage, const std::string& folder, JobContext& job) const final;
    bool is_run_file(std::string_view name) const override;
    std::vector<ScalarSeries> read_scalars(const Storage& storage, const Run& run, Findings& findings,
                                           JobContext& job) const override;

    bool accepts(const FormatInfo& format) const override { return format.id == rules_.format; }
    std::string name_save(const Run& run, const Checkpoint& base, std::uint64_t step,
                          const RunOptions& options) const override;
    std::string commit_marker_of(const Save& save) const override;
    std::string other_name_for(const Save& save) const override;
    bool numbers_by_counter() const final { return rules_.has_counter; }
    std::vector<PointerText> repoint_others(const Storage& storage, const Run& run, const SaveList& save_list,
                                            Remarks& remarks) const override;

protected:
    /// The saves with their files, in any order. None if the folder is not this framework's.
    virtual std::vector<Save> find_saves(const Storage& storage, const std::string& folder,
                                         JobContext& job) const = 0;
    /// Checks whether a save is complete, and reads its stored counters if they give its order. May throw.
    virtual void examine(const Storage& /*storage*/, Save& /*save*/, JobContext& /*job*/) const {}
    /// Like `examine`, for a save whose files have the sizes of a sound one's. See `newest_of_same_sizes`.
    virtual void examine_with_sound_sizes(const Storage& storage, Save& save, JobContext& job) const {
        examine(storage, save, job);
    }
    /// For checks that are too costly for every save. It comes before the save to resume from is decided.
    virtual void examine_in_order(const Storage& /*storage*/, Run& /*run*/) const {}
    /// A framework with its own naming rule overrides this.
    virtual void number_saves(Run& run) const { read_names(run); }
    /// Sets `run.pointed_at`, and returns the name of the save that a pointer, a link or a copy leads to.
    virtual std::optional<std::string> follow_pointers(const Storage& storage, Run& run) const;
    /// Adds what the framework itself records of the run.
    virtual void finish(const Storage& /*storage*/, Run& /*run*/, JobContext& /*job*/) const {}

    /// The save to use as the naming pattern for a new save made from `base`. Null if no save is numbered.
    static const Save* naming_example_for(const Run& run, const Checkpoint& base);
    /// Adds a save that the framework's own record lists, but that no longer exists.
    static void add_missing(Run& run, const std::string& name, std::string remark);

private:
    void examine_all(const Storage& storage, Run& run, JobContext& job) const;
    void decide_resume(const Storage& storage, Run& run) const;
    const Save* highest(const Storage& storage, const Run& run) const;

    Rules rules_;
};

}  // namespace ckptscope
