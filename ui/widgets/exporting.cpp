#include "ui/widgets/exporting.h"

#include <QFileDialog>
#include <QRegularExpression>

namespace ckptscope::ui {

void export_file(QWidget* parent, Session& session, const QString& suggested_name, const QString& extension,
                 std::function<void(const Sink&, Progress&)> produce) {
    // A variable's name must not steer the path.
    static const QRegularExpression unsafe(R"([^\w\-]+)", QRegularExpression::UseUnicodePropertiesOption);
    auto* dialog = new QFileDialog(parent, QObject::tr("Export"), {},
                                   QString("%1 (*%2)").arg(extension.mid(1).toUpper(), extension));
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    dialog->setDefaultSuffix(extension);
    dialog->selectFile(QString(suggested_name).replace(unsafe, "_").left(100) + extension);
    QObject::connect(dialog, &QFileDialog::fileSelected, &session,
                     [&session, extension, produce = std::move(produce)](const QString& path) {
                         // It has no slot: an export goes on whatever the user looks at next.
                         session.jobs().start(
                             QObject::tr("Exporting to %1").arg(QFileInfo(path).fileName()),
                             [produce, path = QFile::encodeName(path).toStdString(),
                              extension = extension.toStdString()](Progress& progress) {
                                 write_export(path, extension,
                                              [&](const Sink& sink) { produce(sink, progress); });
                                 return [] {};
                             },
                             session.reporter());
                     });
    dialog->open();
}

}  // namespace ckptscope::ui
