#pragma once

#include <map>

#include "ui/variables/variables_model.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/table_view.h"

namespace ckptscope::ui {

/// What is in the open checkpoint: its variables by scope, beside the selected one's details.
class VariablesView : public QWidget {
public:
    explicit VariablesView(Session& session);

    void set_search(const QString& text);
    /// Moves the keyboard to the list, onto the first variable if the selected one is not in it.
    void focus_list();

private:
    void sort_by(int column);
    void rebuild();
    void show_tree(VariableTree tree);
    void expand_scopes();
    void follow_selection();
    void take_statistics();

    Session* session_;
    VariableTree::Options options_;
    int sorted_column_ = VariablesModel::SizeColumn;
    /// The rows that the user expanded or collapsed, by full name, so that they carry over between saves.
    std::map<std::string, bool, std::less<>> expansions_;
    bool is_choosing_a_table_ = false;
    bool is_expanding_ = false;
    VariablesModel* model_ = new VariablesModel(*session_, this);
    TableView* table_ = new TableView(*session_, model_, "Variables");
    Label* count_ = caption();
    JobSlot building_{session_->jobs()};
};

}  // namespace ckptscope::ui
