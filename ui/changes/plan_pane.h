#pragma once

#include <QBoxLayout>
#include <QLabel>
#include <QWidget>

#include "core/model/edit/plan.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/table_view.h"

namespace ckptscope::ui {

class SpaceBar;

/// Shows a plan for review: what happens to each file, notes and warnings, and the disk space needed or
/// freed.
class PlanPane : public QWidget {
public:
    explicit PlanPane(Session& session);

    void show_plan(const PlanSummary& plan);
    /// Says why there is no plan.
    void show_absence(const QString& why);

private:
    Label* folder_ = caption();
    RowsTable* table_;
    QVBoxLayout* remarks_ = new QVBoxLayout;
    QLabel* space_text_ = named("Space", paragraph({}, QPalette::Text));
    SpaceBar* space_;
};

}  // namespace ckptscope::ui
