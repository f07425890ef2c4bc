#pragma once

#include <QScrollArea>

#include "ui/changes/plan_description.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/table_view.h"

namespace ckptscope::ui {

/// A plan in a few sentences, with its warnings. Its files and lesser notes are folded away.
class PlanCard : public QScrollArea {
public:
    explicit PlanCard(Session& session);

    void show_plan(const PlanSummary& plan, const PlanDescription& description);
    /// Shows nothing, until the next plan.
    void clear();

    QSize sizeHint() const override;
    QSize minimumSizeHint() const override;

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    class Panel;

    void show_files(const PlanSummary& plan);
    void set_unfolded(bool is_unfolded);

    Panel* panel_;
    QLabel* headline_ = named("What happens", paragraph({}, QPalette::Text));
    QLabel* sentences_ = named("Outcome", paragraph({}, QPalette::Text));
    QVBoxLayout* warnings_ = new QVBoxLayout;
    QHBoxLayout* last_line_ = new QHBoxLayout;
    QPushButton* fold_ = named("Show the files", side_button({}, true));
    QLabel* space_ = named("Space", paragraph());
    QLabel* notes_ = named("Note", paragraph());
    RowsTable* files_;
    QWidget* folded_;
    /// Example: "the 7 files and 2 notes"
    QString folded_text_;
};

}  // namespace ckptscope::ui
