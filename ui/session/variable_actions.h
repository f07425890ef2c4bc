#pragma once

#include <QMenu>

#include <set>
#include <string>

// Edits of the draft that any list of variables offers. Names are those of the open `Document::model()`.
namespace ckptscope::ui {

class Session;

using VariableNames = std::set<std::string>;

/// Leaves the variables and their slots out of the open checkpoint's draft.
void leave_out(Session& session, const VariableNames& names);
/// Leaves out everything but the variables and their slots.
void keep_only(Session& session, const VariableNames& names);

/// Adds "Leave out" or "Include again", and "Keep only".
void add_draft_actions(QMenu& menu, Session& session, const VariableNames& names);

}  // namespace ckptscope::ui
