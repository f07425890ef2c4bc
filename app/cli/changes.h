#pragma once

#include "app/cli/commands.h"

// The commands that change a run.
namespace ckptscope::cli {

struct Consent {
    bool is_dry_run = false;
    /// To removing or replacing saves.
    bool is_given = false;
};

/// Prints the plan, asks if that is needed, and commits it.
Exit change(const Invocation& call, Consent consent, const ChangeRequest& request);

Exit list_trash(const Invocation& call);
Exit recover(const Invocation& call);

}  // namespace ckptscope::cli
