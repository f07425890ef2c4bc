#pragma once

#include <QPushButton>

#include "ui/graph/graph_diagram.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/fact_list.h"

namespace ckptscope::ui {

/// Which of a graph's variables reach which Save op, with the unsaved ones first.
class GraphView : public QWidget {
public:
    explicit GraphView(Session& session);

    void set_search(const QString& text);
    /// Moves the keyboard to the list of variables.
    void focus_list();

private:
    std::vector<std::string_view> highlighted() const;
    void refresh();
    void list_variables();
    void follow_selection();
    void choose_finding(std::size_t row);

    Session* session_;
    Label* verdict_ = named("What the graph saves", heading());
    QPushButton* pass_ = side_button("Apply the save pass…");
    RowsTable* variables_;
    GraphDiagram* wiring_;
    FactList* facts_ = new FactList("Savers");
    RowsTable* findings_;
    std::shared_ptr<const GraphReport> report_;
    std::string search_;
    /// The variable of each row.
    std::vector<std::size_t> listed_;
    std::shared_ptr<const Findings> listed_findings_;
};

}  // namespace ckptscope::ui
