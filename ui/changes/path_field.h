#pragma once

#include <QLineEdit>

#include "ui/changes/plan_dialog.h"

namespace ckptscope::ui {

/// The path of something new, with a button for choosing its folder. Typing makes the dialog plan anew.
class PathField final : public QWidget {
    Q_OBJECT

public:
    /// `lead` goes before the field, and `name` is what the field is called.
    PathField(QWidget* lead, const QString& name, PlanDialog* dialog);

    /// Fills the field, unless the user has. It does not make the dialog plan anew.
    void suggest(const std::string& path);
    std::string path() const;

private:
    QLineEdit* field_ = new QLineEdit;
    QString suggested_;
};

}  // namespace ckptscope::ui
