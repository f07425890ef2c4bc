#include "ui/widgets/exporting.h"

#include <QFileDialog>
#include <QRegularExpression>

#include <algorithm>

#include "core/export/value_export.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

using Rows = std::vector<QStringList>;

void write_csv_table(const Rows& rows, const Sink& sink) {
    for (const QStringList& row : rows) {
        std::string line;
        for (const QString& text : row) {
            line.append(text.isEmpty() ? "" : csv_text(text.toStdString())).append(",");
        }
        line.back() = '\n';
        sink(line);
    }
}

/// Writes an object for each row. The first column is a name, so it is a string even if it looks numeric.
void write_json_table(const Rows& rows, const Sink& sink) {
    const QRegularExpression literal(R"(^(true|false|-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?)$)");
    JsonWriter json(sink);
    json.begin_object();
    json.objects("rows", std::span(rows).subspan(1), [&](const QStringList& row) {
        for (qsizetype column = 0; column < row.size(); ++column) {
            json.key(rows.front().at(column).toStdString());
            if (column > 0 && (row[column].isEmpty() || literal.match(row[column]).hasMatch())) {
                json.literal(row[column].isEmpty() ? "null" : row[column].toStdString());
            } else {
                json.value(row[column].toStdString());
            }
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
                       const std::function<std::vector<QStringList>()>& rows, const QString& verb) {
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
