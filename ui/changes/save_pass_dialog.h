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

protected:
    void start_planning() override;

private:
    void show_edits();

    std::string graph_;
    QLineEdit* out_ = new QLineEdit;
    RowsModel* rows_;
    TableView* edits_;
    /// The pass is run again only for a name that ends otherwise, which may ask for another encoding.
    std::shared_ptr<const GraphRewrite> rewrite_;
    QString rewrite_suffix_;
};

}  // namespace ckptscope::ui
