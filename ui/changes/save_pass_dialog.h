#pragma once

#include <QLineEdit>

#include "core/model/graph/graph_rewrite.h"
#include "ui/changes/plan_dialog.h"

namespace ckptscope::ui {

/// Shows a graph before and after the save pass, and writes the result to a new file.
class SavePassDialog final : public PlanDialog {
    Q_OBJECT

public:
    SavePassDialog(Session& session, std::string graph, QWidget* parent);

private:
    void show_edits(const Preview& preview);

    std::string graph_;
    QLineEdit* out_ = new QLineEdit;
    RowsModel* rows_;
    TableView* edits_;
    std::shared_ptr<const GraphChanges> changes_;
};

}  // namespace ckptscope::ui
