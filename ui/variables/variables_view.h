#pragma once

#include <QStackedWidget>

#include <map>

#include "ui/variables/scope_pane.h"
#include "ui/variables/variables_model.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/selection_bar.h"
#include "ui/widgets/table_view.h"

namespace ckptscope::ui {

class DetailPane;

/// What is in the open checkpoint: its variables by scope, beside the selected one's details.
class VariablesView : public QWidget {
public:
    explicit VariablesView(Session& session);

    void set_search(const QString& text);
    /// Moves the keyboard to the list, onto the first variable if the selected one is not in it.
    void focus_list();

private:
    void choose(const QModelIndex& index);
    std::vector<std::string_view> highlighted() const;
    void fill_menu(QMenu* menu);
    bool find_token();
    bool follow_scope();
    QString empty_note() const;
    void sort_by(int column);
    void rebuild();
    void start_building();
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
    /// The selected scope, or empty. It is kept until another variable than `selected_` is selected.
    std::string scope_;
    std::string selected_;
    FarOutliers* outliers_ = new FarOutliers(*session_, this);
    VariablesModel* model_ = new VariablesModel(*session_, *outliers_, this);
    TableView* table_ = new TableView(*session_, model_, "Variables");
    SelectionBar* bar_ = new SelectionBar(*session_, [this] { return highlighted(); }, *table_);
    Label* count_ = caption();
    DetailPane* detail_;
    ScopePane* scope_pane_ = new ScopePane(*session_, *model_);
    QStackedWidget* panes_ = new QStackedWidget;
    JobSlot building_{session_->jobs()};
};

}  // namespace ckptscope::ui
