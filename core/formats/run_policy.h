#pragma once

#include <set>

#include "core/io/storage.h"
#include "core/model/checkpoint/checkpoint.h"
#include "core/model/edit/destination.h"
#include "core/model/edit/plan.h"
#include "core/model/edit/resolved_edit.h"
#include "core/model/run/run.h"

namespace ckptscope {

/// A run's saves as they are to be after a change.
struct SaveList {
    std::vector<Save> saves;
    /// The name of the one to resume from.
    std::string resume;
    /// The increments that stay, and the one that the user has chosen to resume with.
    std::vector<Save> increments;
    std::optional<std::string> increment;
    /// The user has chosen `resume`, so a pointer is mended even if it names that save.
    bool repairs = false;
    /// If `resume` is to be read from another folder for now, its relative name with a slash at the end.
    std::string detour;
    /// Saves that come back, and the pointer's text from before they left.
    std::set<std::string> returning;
    std::string earlier;
};

/// The text that a state file is to have.
struct PointerText {
    /// Within the run's folder.
    std::string name;
    /// Nothing if the file has to go.
    std::optional<std::string> text;
    std::string reason;
};

/// A framework's rules for changing a run. It has no state, and any thread may use it.
class RunPolicy {
public:
    virtual ~RunPolicy() = default;

    virtual bool accepts(const FormatInfo& format) const = 0;
    /// Whether a folder that is no run yet becomes one of this framework by a save made from `base`.
    virtual bool starts_runs_with(const Checkpoint& /*base*/) const { return true; }
    virtual std::vector<RunOption> options() const { return {}; }

    /// What the framework would call the save of this step. The run may have none yet to go by.
    virtual std::string name_save(const Run& run, const Checkpoint& base, std::uint64_t step,
                                  const RunOptions& options) const = 0;
    /// The name of the save that the framework's own rule removes once this one is written.
    virtual std::optional<std::string> superseded_by(std::uint64_t /*step*/,
                                                     const RunOptions& /*options*/) const {
        return std::nullopt;
    }
    /// The file that makes a save count as whole, relative to the folder that the save is in.
    virtual std::string commit_marker_of(const Save& save) const = 0;
    /// What to do so that training goes on from this save, in whole sentences.
    virtual std::string advice(const Save& save) const = 0;
    /// Whether a resumed trainer takes its saves' numbers from a counter in the checkpoint.
    virtual bool numbers_by_counter() const { return false; }

    /// Whether the framework writes a file of this name into a save's folder.
    virtual bool is_own_file(std::string_view /*name*/) const { return false; }
    /// The name under which the framework finds a save's folder just as well. Empty if there is none.
    virtual std::string other_name_for(const Save& /*save*/) const { return {}; }
    /// Throws if the framework would make a wrong model of a save that is written as `name`.
    virtual void require_fit(const Storage& /*storage*/, const Run& /*run*/, const ResolvedEdit& /*resolved*/,
                             Destination::Kind /*kind*/, std::string_view /*name*/) const {}

    /// The state files that just name one save, as `latest` does, and what they have to say for `save_list`.
    virtual std::vector<PointerText> repoint_others(const Storage& /*storage*/, const Run& /*run*/,
                                                    const SaveList& /*save_list*/,
                                                    Remarks& /*remarks*/) const {
        return {};
    }
    /// The state file that lists the run's saves, and the one to resume from. Empty if there is none.
    virtual std::string_view pointer() const { return {}; }
    /// A pointer's text for `save_list`, keeping what it can of the `present` one. Nothing in it leads out of
    /// the run.
    virtual std::string repoint(const std::string& /*present*/, const SaveList& /*save_list*/) const {
        return {};
    }
    /// The names of the saves that a trainer rotates away, oldest first, if the pointer has this text.
    virtual std::vector<std::string> rotated_by(const std::string& /*text*/) const { return {}; }
    /// Whether a pointer with this text names something outside `folder`.
    virtual bool leads_out(const Storage& /*storage*/, const std::string& /*folder*/,
                           const std::string& /*text*/) const {
        return false;
    }
};

}  // namespace ckptscope
