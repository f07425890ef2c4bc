#pragma once

#include <QFileDialog>

#include <functional>

namespace ckptscope::ui {

/// Opens a dialog for choosing a file or a folder that exists. `chosen` is not called if it is cancelled.
void choose_path(QWidget* parent, const QString& title, const QString& start, QFileDialog::FileMode mode,
                 const std::function<void(const QString&)>& chosen);

}  // namespace ckptscope::ui
