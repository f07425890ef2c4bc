#include "ui/widgets/path_dialog.h"

namespace ckptscope::ui {

void choose_path(QWidget* parent, const QString& title, const QString& start, QFileDialog::FileMode mode,
                 const std::function<void(const QString&)>& chosen) {
    auto* dialog = new QFileDialog(parent, title, start);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setFileMode(mode);
    dialog->setOption(QFileDialog::ReadOnly);  // Otherwise the dialog can delete and rename files.
    QObject::connect(dialog, &QFileDialog::fileSelected, parent, chosen);
    dialog->open();
}

}  // namespace ckptscope::ui
