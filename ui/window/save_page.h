#pragma once

#include <QStackedWidget>
#include <QTabBar>

#include "core/model/run/fault.h"
#include "ui/compare/compare_view.h"
#include "ui/graph/graph_view.h"
#include "ui/history/history_view.h"
#include "ui/variables/variables_view.h"
#include "ui/widgets/page_header.h"
#include "ui/window/row_repair.h"

namespace ckptscope::ui {

/// The open save: its summary, what the user should know, and the views that apply to it.
class SavePage : public QWidget {
    Q_OBJECT

public:
    struct View {
        /// For the command line: "shards".
        QString id;
        QString title;
        QWidget* widget;
        std::function<bool()> applies;
    };

    explicit SavePage(Session& session);

    const std::vector<View>& views() const { return views_; }
    VariablesView& variables() const { return *variables_; }
    RowRepair& row_repair() { return row_repair_; }
    /// A view that does not apply now comes to the front as soon as it does.
    void show_view(const QString& id);
    /// The id that was last given to `show_view`.
    const QString& view() const { return wanted_view_; }
    /// `earlier` and `later` are names of saves in the current run.
    void compare(const std::string& earlier, const std::string& later, const std::string& variable);
    /// Shows the History view at a fault of the current run.
    void show_fault(const Fault& fault);
    /// Filters every list of variables. If the current view has none, switches to the Variables view.
    void set_search(const QString& text);
    /// Moves the focus to the list that the search filters.
    void focus_list();

Q_SIGNALS:
    void view_changed();

private:
    bool is_searched(const QWidget* view) const;
    /// Compares the first of these paths, as A, with the last.
    void compare_ends(const std::vector<std::string>& saves);
    void choose_wanted_pair();
    void refresh();
    void show_summary();
    void show_notices();
    void show_wanted_view();

    Session* session_;
    PageHeader* header_ = new PageHeader("Open save");
    QTabBar* tabs_ = header_->tabs();
    QStackedWidget* pages_ = new QStackedWidget;
    VariablesView* variables_ = new VariablesView(*session_);
    HistoryView* history_ = new HistoryView(*session_);
    CompareView* compare_ = new CompareView(*session_);
    GraphView* graph_ = new GraphView(*session_);
    RowRepair row_repair_{*session_, [this] { show_notices(); }};
    std::vector<View> views_;
    QString wanted_view_ = "variables";
    /// The paths of A and B, while B is being opened.
    std::optional<std::pair<std::string, std::string>> wanted_pair_;
};

}  // namespace ckptscope::ui
