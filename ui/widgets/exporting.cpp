#include "ui/widgets/exporting.h"

#include <QFileDialog>
#include <QRegularExpression>

#include <algorithm>

#include "core/export/value_export.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

void write_csv_line(const QStringList& texts, const Sink& sink) {
    std::string line;
    for (const QString& text : texts) {
        line.append(text.isEmpty() ? "" : csv_text(text.toStdString())).append(",");
    }
    line.back() = '\n';
    sink(line);
}

void write_csv_table(const ExportedTable& table, const Sink& sink) {
    write_csv_line(table.titles, sink);
    for (const std::vector<Exported>& row : table.rows) {
        QStringList texts;
        std::ranges::transform(row, std::back_inserter(texts), &Exported::text);
        write_csv_line(texts, sink);
    }
}

void write_json_table(const ExportedTable& table, const Sink& sink) {
    JsonWriter json(sink);
    json.begin_object();
    json.objects("rows", table.rows, [&](const std::vector<Exported>& row) {
        for (qsizetype column = 0; const Exported& value : row) {
            json.key(table.titles.at(column++).toStdString());
            value.json.isEmpty() ? json.value(value.text.toStdString())
                                 : json.literal(value.json.toStdString());
        }
    });
    json.end_object();
}

std::vector<std::string> sources_of_export(const QWidget* from, const Session& session) {
    std::vector<std::string> sources = session.shown_sources();
    for (const QWidget* widget = from; widget != nullptr; widget = widget->parentWidget()) {
        if (const auto* view = dynamic_cast<const ShowsOtherFiles*>(widget)) {
            std::ranges::copy(view->other_sources(), std::back_inserter(sources));
        }
    }
    return sources;
}

}  // namespace

void add_table_exports(QMenu& menu, QWidget* parent, Session& session, const QString& name,
                       const std::function<ExportedTable()>& rows, const QString& verb) {
    const auto add = [&](const QString& title, const QString& extension, decltype(write_csv_table)* write) {
        menu.addAction(title, parent, [=, &session] {
            export_file(
                parent, session, name, extension,
                [table = rows(), write](const Sink& sink, JobContext& /*job*/) { write(table, sink); });
        });
    };
    add(verb + " C&SV…", ".csv", write_csv_table);
    add(verb + " &JSON…", ".json", write_json_table);
}

void export_file(QWidget* parent, Session& session, const QString& suggested_name, const QString& extension,
                 std::function<void(const Sink&, JobContext&)> produce, std::vector<std::string> sources) {
    // A variable's name may contain `/` or `..`, which must not affect the path.
    static const QRegularExpression unsafe(R"([^\w\-]+)", QRegularExpression::UseUnicodePropertiesOption);
    auto* dialog =
        new QFileDialog(parent, "Export", {}, qformat("%1 (*%2)", extension.mid(1).toUpper(), extension));
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    dialog->setDefaultSuffix(extension);
    dialog->selectFile(QString(suggested_name).replace(unsafe, "_").left(100) + extension);
    std::ranges::move(sources_of_export(parent, session), std::back_inserter(sources));
    QObject::connect(dialog, &QFileDialog::fileSelected, &session,
                     [&session, extension, sources, produce = std::move(produce)](const QString& path) {
                         // Not in a `JobSlot`, so that the export continues when the user moves on.
                         session.jobs().start(
                             qformat("Exporting to %1", QFileInfo(path).fileName()),
                             [produce, sources, path = QFile::encodeName(path).toStdString(),
                              extension = extension.toStdString()](JobContext& job) {
                                 write_export(
                                     path, extension, [&](const Sink& sink) { produce(sink, job); }, sources);
                                 return [] {};
                             },
                             session.reporter());
                     });
    dialog->open();
}

}  // namespace ckptscope::ui
