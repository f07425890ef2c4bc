#pragma once

#include "core/edit/saving.h"

// A framework applies the increment that its record names to whichever earlier save it resumes from. So that
// record has to change with the saves.
namespace ckptscope {

/// The run as it would be after a change.
struct IncrementOutlook {
    /// The save to resume from; null if there is none.
    const Save* resumed = nullptr;
    std::set<std::string> removed;
    /// The increment that the user has chosen to resume with.
    std::optional<std::string> chosen;
    /// The record is to be mended, even if no increment goes.
    bool repairs = false;
};

/// The record as it was before a change that is being undone.
struct EarlierPointer {
    std::optional<std::string> text;
    /// It is right only together with this save.
    std::optional<std::string> resumed;
    /// No trainer has written it since. A trainer's own stays, as long as the save to resume from does.
    bool is_still_ours = false;
};

/// The step that keeps the record from naming an increment of another base, or one that is gone. Nothing if
/// it may stay as it is.
std::optional<Step> repoint_increments(const Site& site, const IncrementOutlook& outlook, Remarks& remarks);

/// Throws if a save that is written as `name` would drop the increment that training resumes with, or would
/// get an increment that was made for other values.
void require_increments_fit(const Site& site, const Revision& revision, Destination::Kind kind,
                            std::string_view name);

/// The step that gives the record this text, unless it has it.
std::optional<Step> increment_pointer_step(const Site& site, std::optional<std::string> text,
                                           std::string reason);

}  // namespace ckptscope
