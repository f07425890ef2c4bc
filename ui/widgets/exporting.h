#pragma once

#include <QWidget>

#include <functional>

#include "core/io/output_file.h"
#include "ui/session/session.h"

namespace ckptscope::ui {

/// Asks where to put an export, then writes it in a job. `produce` runs on another thread, so it must own all
/// that it uses. `extension` has its dot.
void export_file(QWidget* parent, Session& session, const QString& suggested_name, const QString& extension,
                 std::function<void(const Sink&, Progress&)> produce);

}  // namespace ckptscope::ui
