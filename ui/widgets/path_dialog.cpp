#include "ui/widgets/path_dialog.h"

#include <QDir>
#include <QFile>

#include "core/base/path.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {

namespace {

void choose_local_path(QWidget* parent, const QString& title, const QString& start,
                       QFileDialog::FileMode mode, const std::function<void(const QString&)>& chosen) {
    auto* dialog = new QFileDialog(parent, title, start);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setFileMode(mode);
    dialog->setOption(QFileDialog::ReadOnly);  // Otherwise the dialog can delete and rename files.
    QObject::connect(dialog, &QFileDialog::fileSelected, parent, chosen);
    dialog->open();
}

/// `other_way`, unless null, is a button that closes the dialog.
void ask_for_typed_path(QWidget* parent, const QString& title, const QString& start, QWidget* notes,
                        QPushButton* other_way, const QString& verb,
                        const std::function<void(const QString&)>& chosen) {
    auto* dialog = new QDialog(parent);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(title);
    dialog->setMinimumWidth(px(620));
    auto* field = named("Location", new QLineEdit(start));
    field->setPlaceholderText("HOST:PATH or s3://bucket/path");
    QPushButton* cancel = side_button("Cancel");
    auto* go = new QPushButton(verb);
    stack({strip({heading(title)}, 12, 4), strip({field}, 4, 4), notes,
           other_way != nullptr ? strip({other_way, kStretch, cancel, go}, 8, 12)
                                : strip({kStretch, cancel, go}, 8, 12)},
          nullptr, dialog);
    go->setDefault(true);
    const auto follow = [field, go] {
        go->setEnabled(!field->text().isEmpty() && !field->text().endsWith("://"));
    };
    follow();
    QObject::connect(field, &QLineEdit::textChanged, dialog, follow);
    QObject::connect(cancel, &QPushButton::clicked, dialog, &QDialog::reject);
    if (other_way != nullptr) {
        QObject::connect(other_way, &QPushButton::clicked, dialog, &QDialog::reject);
    }
    QObject::connect(go, &QPushButton::clicked, dialog, [=] {
        dialog->accept();
        chosen(field->text());
    });
    field->setFocus();
    dialog->resize(dialog->minimumWidth(), dialog->heightForWidth(dialog->minimumWidth()));
    dialog->open();
}

}  // namespace

void choose_path(QWidget* parent, const QString& title, const QString& start, QFileDialog::FileMode mode,
                 const std::function<void(const QString&)>& chosen) {
    if (!is_on_a_host(path_from(start))) {
        choose_local_path(parent, title, start, mode, chosen);
        return;
    }
    QPushButton* local = side_button("On this machine…");
    ask_for_typed_path(parent, title, start + "/", strip({caption("Type its path on the host.")}, 0, 0),
                       local, "Choose", chosen);
    QObject::connect(local, &QPushButton::clicked, parent,
                     [=] { choose_local_path(parent, title, {}, mode, chosen); });
}

void choose_location(QWidget* parent, const std::string& start,
                     const std::function<void(const std::string&)>& chosen) {
    QWidget* notes = stack({strip({paragraph("HOST:PATH, or ssh://[USER@]HOST[:PORT]/PATH, opens a run or a "
                                             "folder of runs through your own ssh. "
                                             "The work is done on that host.")},
                                  2, 2),
                            strip({paragraph("s3://bucket/path is read in place, and never changed. The key, "
                                             "region and endpoint come from the AWS "
                                             "variables and ~/.aws.")},
                                  2, 0)},
                           nullptr);
    ask_for_typed_path(parent, "Open location", QFile::decodeName(start.c_str()), notes, nullptr, "Open",
                       [chosen](const QString& text) { chosen(path_from(text)); });
}

QPushButton* folder_button(QLineEdit* field) {
    QPushButton* button = side_button("Folder…");
    QObject::connect(button, &QPushButton::clicked, field, [field] {
        const QFileInfo file(field->text());
        choose_path(field, "Choose the folder to write in", file.path(), QFileDialog::Directory,
                    [field, name = file.fileName()](const QString& folder) {
                        field->setText(folder + (folder.endsWith('/') ? "" : "/") + name);
                    });
    });
    return button;
}

std::string path_from(const QString& text) {
    return QFile::encodeName(text.startsWith("~/") ? QDir::homePath() + text.mid(1) : text).toStdString();
}

}  // namespace ckptscope::ui
