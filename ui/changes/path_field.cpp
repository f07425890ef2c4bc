#include "ui/changes/path_field.h"

#include <QFile>

namespace ckptscope::ui {

PathField::PathField(QWidget* lead, const QString& name, PlanDialog* dialog) : field_(new TextField(name)) {
    stack({strip({lead, field_, folder_button(field_)}, 2, 10)}, nullptr, this);
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
    connect(field_, &QLineEdit::textChanged, dialog, &PlanDialog::replan);
}

void PathField::suggest(const std::string& path) {
    if (field_->text() == suggested_ && !field_->isModified()) {
        const QSignalBlocker quiet(field_);
        suggested_ = QFile::decodeName(path.c_str());
        field_->setText(suggested_);
    }
}

std::string PathField::path() const {
    return path_from(field_->text());
}

}  // namespace ckptscope::ui
