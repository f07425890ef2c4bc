#include "ui/widgets/path_dialog.h"

#include <QDir>
#include <QFile>

#include "core/base/path.h"
#include "ui/widgets/controls.h"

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

void choose_location(QWidget* parent, const std::string& start,
                     const std::function<void(const std::string&)>& chosen) {
    auto* dialog = new QDialog(parent);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle("Open location");
    dialog->setMinimumWidth(px(620));
    auto* field = named("Location", new QLineEdit(QFile::decodeName(start.c_str())));
    auto* cancel = new QPushButton("Cancel");
    auto* open = new QPushButton("Open");
    cancel->setAutoDefault(false);

    stack({strip({heading("A run or a checkpoint in an S3-compatible store")}, 12, 4), strip({field}, 4, 4),
           strip({caption("s3://bucket/path is read in place, and never changed.")}, 0, 0),
           strip({caption("The key, region and endpoint come from the AWS variables and ~/.aws.")}, 0, 8),
           strip({kStretch, cancel, open}, 4, 12)},
          nullptr, dialog);

    open->setDefault(true);
    const auto follow = [field, open] {
        open->setEnabled(!field->text().isEmpty() && path_from(field->text()) != kRemoteScheme);
    };
    follow();
    QObject::connect(field, &QLineEdit::textChanged, dialog, follow);
    QObject::connect(cancel, &QPushButton::clicked, dialog, &QDialog::reject);
    QObject::connect(open, &QPushButton::clicked, dialog, [=] {
        dialog->accept();
        chosen(path_from(field->text()));
    });
    field->setFocus();
    dialog->open();
}

QPushButton* folder_button(QLineEdit* field) {
    QPushButton* button = side_button("Folder…");
    QObject::connect(button, &QPushButton::clicked, field, [field] {
        const QFileInfo file(field->text());
        choose_path(field, "Choose the folder to write in", file.path(), QFileDialog::Directory,
                    [field, name = file.fileName()](const QString& folder) {
                        field->setText(QDir(folder).filePath(name));
                    });
    });
    return button;
}

std::string path_from(const QString& text) {
    return QFile::encodeName(text.startsWith("~/") ? QDir::homePath() + text.mid(1) : text).toStdString();
}

}  // namespace ckptscope::ui
