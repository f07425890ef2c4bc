#pragma once

#include "ui/changes/destination_pane.h"
#include "ui/changes/plan_dialog.h"
#include "ui/changes/restore_pane.h"

namespace ckptscope::ui {

/// Reviews and writes a draft: as a restore if it has restorations, otherwise as "Save as".
class WriteDialog final : public PlanDialog {
    Q_OBJECT

public:
    WriteDialog(Session& session, Draft draft, QWidget* parent);

private:
    QWidget* make_options();
    QWidget* make_float_options();
    QWidget* make_average_button();
    QWidget* make_table_options();
    void show_preview(const Preview& preview);

    Draft draft_;
    DestinationPane* destination_;
    RestorePane* restore_ = nullptr;
};

}  // namespace ckptscope::ui
