#pragma once

#include <QFileDialog>
#include <QLineEdit>
#include <QPushButton>

#include <functional>

namespace ckptscope::ui {

/// Opens a dialog for choosing a file or a folder that exists. If `start` is on a host, the path is typed.
/// `chosen` is not called if it is cancelled.
void choose_path(QWidget* parent, const QString& title, const QString& start, QFileDialog::FileMode mode,
                 const std::function<void(const QString&)>& chosen);

/// The same for a path on a host or in an object store, or any other that is typed.
void choose_location(QWidget* parent, const std::string& start,
                     const std::function<void(const std::string&)>& chosen);

/// A button that changes the folder of the path in `field`, and keeps the file name.
QPushButton* folder_button(QLineEdit* field);

/// The bytes of a typed path, with `~/` expanded.
std::string path_from(const QString& text);

}  // namespace ckptscope::ui
