#include "ui/changes/place_field.h"

#include <QFileDialog>

#include "ui/changes/fields.h"

namespace ckptscope::ui {

PlaceField::PlaceField(QWidget* lead, const QString& name, PlanDialog* dialog) {
    field_->setAccessibleName(name);
    field_->setFont(font_of(Type::Figure));
    QPushButton* browse = side_button(tr("Folder…"));
    stack({strip({lead, field_, browse}, 2, 10)}, nullptr, this);
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
    connect(field_, &QLineEdit::textChanged, dialog, &PlanDialog::replan);
    connect(browse, &QPushButton::clicked, this, &PlaceField::ask_for_folder);
}

void PlaceField::suggest(const std::string& path) {
    if (field_->text() == suggested_ && !field_->isModified()) {
        const QSignalBlocker quiet(field_);
        suggested_ = QFile::decodeName(path.c_str());
        field_->setText(suggested_);
    }
}

std::string PlaceField::path() const {
    return path_from(field_->text());
}

void PlaceField::ask_for_folder() {
    auto* dialog =
        new QFileDialog(this, tr("Choose the folder to write in"), QFileInfo(field_->text()).path());
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setFileMode(QFileDialog::Directory);
    dialog->setOption(QFileDialog::ReadOnly);  // Or the dialog could delete and rename.
    connect(dialog, &QFileDialog::fileSelected, this, [this](const QString& chosen) {
        field_->setText(QDir(chosen).filePath(QFileInfo(field_->text()).fileName()));
    });
    dialog->open();
}

}  // namespace ckptscope::ui
