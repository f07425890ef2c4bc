#pragma once

#include <QMenu>

#include <functional>

#include "core/export/output_file.h"
#include "ui/session/session.h"
#include "ui/widgets/exported_table.h"

namespace ckptscope::ui {

/// A widget that shows data from files other than the open ones. An export from within it gets no wider
/// permissions than those files have.
class ShowsOtherFiles {
public:
    virtual ~ShowsOtherFiles() = default;

    virtual std::vector<std::string> other_sources() const = 0;
};

/// Asks for a path, then writes the export in a job. `produce` runs on another thread, so it must own all
/// that it uses. `extension` includes the dot. `sources` are files that it is made from besides the shown
/// ones.
void export_file(QWidget* parent, Session& session, const QString& suggested_name, const QString& extension,
                 std::function<void(const Sink&, JobContext&)> produce,
                 std::vector<std::string> sources = {});

/// Adds the actions that export a table as CSV and as JSON. Their titles start with `verb`.
void add_table_exports(QMenu& menu, QWidget* parent, Session& session, const QString& name,
                       const std::function<ExportedTable()>& rows, const QString& verb = "Export table as");

}  // namespace ckptscope::ui
