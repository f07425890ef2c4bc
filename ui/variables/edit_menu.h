#pragma once

#include <QMenu>

#include "ui/variables/variable_tree.h"

namespace ckptscope::ui {

class Session;

/// Adds the edit actions for a tree row: a variable with its slots, or everything listed in a scope. The
/// edits go into the draft.
void add_edit_actions(QMenu& menu, Session& session, const VariableTree& tree, const VariableTree::Node& row,
                      QWidget* parent);

/// Leaves the row's variables and their slots out of the draft.
void leave_out(Session& session, const VariableTree& tree, const VariableTree::Node& row);

}  // namespace ckptscope::ui
