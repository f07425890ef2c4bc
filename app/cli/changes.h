#pragma once

#include "app/cli/commands.h"

// The commands that change a run.
namespace ckptscope::cli {

struct Consent {
    bool is_dry_run = false;
    /// The user has agreed to remove or replace saves (`--yes`).
    bool is_given = false;
};

/// Prints the plan, asks for confirmation if needed, and commits the plan.
Exit change(const Invocation& call, Consent consent, const ChangeRequest& request);

Exit list_trash(const Invocation& call);
Exit recover(const Invocation& call);

}  // namespace ckptscope::cli
