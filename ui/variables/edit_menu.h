#pragma once

#include <QMenu>

#include "ui/variables/variable_tree.h"

namespace ckptscope::ui {

class Session;

/// Adds the edits that a row of the tree offers: a variable with its slots, or all that is listed in a scope.
/// They go into the draft.
void add_edit_actions(QMenu& menu, Session& session, const VariableTree& tree, const VariableTree::Node& row,
                      QWidget* parent);

/// Leaves the row's variables and their slots out of the draft.
void leave_out(Session& session, const VariableTree& tree, const VariableTree::Node& row);

}  // namespace ckptscope::ui
