#pragma once

#include <QMenu>

#include "ui/variables/variable_tree.h"

namespace ckptscope::ui {

class Session;

/// Adds the actions that rename a tree row and partition it. `first` is the row's first variable, by its name
/// in `Document::model()`. The edits go into the draft.
void add_rename_actions(QMenu& menu, Session& session, const VariableTree& tree,
                        const VariableTree::Node& row, const std::string& first, QWidget* parent);

}  // namespace ckptscope::ui
