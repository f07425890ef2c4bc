#pragma once

#include "ui/history/timeline.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/table_view.h"

namespace ckptscope::ui {

/// What happened in the run: its saves under the logged loss, and in a table.
class HistoryView : public QWidget {
    Q_OBJECT

public:
    explicit HistoryView(Session& session);

private:
    void refresh();
    void list_metrics();
    void list_saves();
    const Series* series() const;

    Session* session_;
    Timeline* timeline_;
    QComboBox* metric_;
    /// The metric that the user picked, which lasts from run to run.
    std::string wanted_metric_;
    QWidget* curve_controls_;
    Label* advice_ = new Label({.tone = Tone::Muted});
    RowsModel* saves_;
    TableView* table_;
};

}  // namespace ckptscope::ui
