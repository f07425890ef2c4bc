#pragma once

#include <set>

#include "core/formats/run_layout.h"
#include "core/model/checkpoint/checkpoint.h"
#include "core/model/edit/destination.h"
#include "core/model/edit/plan.h"
#include "core/model/edit/resolved_edit.h"

namespace ckptscope {

/// The saves that a run should have after a change.
struct SaveList {
    std::vector<Save> saves;
    /// The name of the one to resume from.
    std::string resume;
    /// The increments that stay, and the one that the user has chosen to resume with.
    std::vector<Save> increments;
    std::optional<std::string> increment;
    /// The user chose `resume`, so the pointer is repaired even if it already names that save.
    bool repairs = false;
    /// If `resume` is temporarily read from another folder: that folder's relative name, ending in a slash.
    std::string detour;
    /// Saves that are being put back, and the pointer's text from before they were removed.
    std::set<std::string> returning;
    std::string earlier;
};

/// The new text of a state file.
struct PointerText {
    /// Relative to the run's folder.
    std::string name;
    /// Nullopt if the file must be removed.
    std::optional<std::string> text;
    std::string reason;
};

/// A layout whose runs can also be changed, and the framework's rules for that.
class RunPolicy : public RunLayout {
public:
    const RunPolicy* policy() const final { return this; }

    virtual bool accepts(const FormatInfo& format) const = 0;
    /// Whether writing a save made from `base` into a folder that is not yet a run starts a run of this kind.
    virtual bool starts_runs_with(const Checkpoint& /*base*/) const { return true; }
    virtual std::vector<RunOption> options() const { return {}; }

    /// The name that the framework would give the save of this step. The run may have no saves yet.
    virtual std::string name_save(const Run& run, const Checkpoint& base, std::uint64_t step,
                                  const RunOptions& options) const = 0;
    /// The name of the save that the framework's own rule removes once this one is written.
    virtual std::optional<std::string> superseded_by(std::uint64_t /*step*/,
                                                     const RunOptions& /*options*/) const {
        return std::nullopt;
    }
    /// The file that makes a save count as complete, relative to the folder that the save is in.
    virtual std::string commit_marker_of(const Save& save) const = 0;
    /// Instructions for resuming training from this save, in full sentences.
    virtual std::string advice(const Save& save) const = 0;
    /// Whether a resumed trainer takes its saves' numbers from a counter in the checkpoint.
    virtual bool numbers_by_counter() const { return false; }
    /// Whether the framework picks the save by itself, and then fails unless that has the optimizer's state.
    virtual bool needs_optimizer_state() const { return false; }

    /// Whether saves are of one training however they are named.
    virtual bool holds_one_training() const { return false; }

    /// Whether the framework writes a file of this name into a save's folder.
    virtual bool is_own_file(std::string_view /*name*/) const { return false; }
    /// Another name under which the framework also finds this save's folder. Empty if there is none.
    virtual std::string other_name_for(const Save& /*save*/) const { return {}; }
    /// Throws if the framework would load a wrong model from a save written as `name`.
    virtual void require_fit(const Storage& /*storage*/, const Run& /*run*/, const ResolvedEdit& /*resolved*/,
                             Destination::Kind /*kind*/, std::string_view /*name*/) const {}

    /// The new text, for `save_list`, of each state file that names only one save, such as `latest`.
    virtual std::vector<PointerText> repoint_others(const Storage& /*storage*/, const Run& /*run*/,
                                                    const SaveList& /*save_list*/,
                                                    Remarks& /*remarks*/) const {
        return {};
    }
    /// The state file that lists the run's saves, and the one to resume from. Empty if there is none.
    virtual std::string_view pointer() const { return {}; }
    /// The pointer's text for `save_list`. Keeps what it can of `present`, but no path outside the run.
    virtual std::string repoint(const std::string& /*present*/, const SaveList& /*save_list*/) const {
        return {};
    }
    /// The names of the saves that a trainer rotates away, oldest first, if the pointer has this text.
    virtual std::vector<std::string> rotated_by(const std::string& /*text*/) const { return {}; }
    /// Whether a pointer with this text names something outside `folder`.
    virtual bool points_outside(const Storage& /*storage*/, const std::string& /*folder*/,
                                const std::string& /*text*/) const {
        return false;
    }
};

}  // namespace ckptscope
