#pragma once

#include "ui/changes/plan_dialog.h"
#include "ui/widgets/fields.h"

namespace ckptscope::ui {

/// An output path, with a button to choose its folder. Typing makes the dialog plan again.
class PathField final : public QWidget {
    Q_OBJECT

public:
    /// `lead` is shown before the field. `name` is the field's accessible name.
    PathField(QWidget* lead, const QString& name, PlanDialog* dialog);

    /// Fills the field unless the user has edited it. Does not trigger a new plan.
    void suggest(const std::string& path);
    std::string path() const;

private:
    QLineEdit* field_;
    QString suggested_;
};

}  // namespace ckptscope::ui
