#pragma once

#include <QMainWindow>

namespace ckptscope::ui {

/// The manual, the list of keys, and the About box.
void add_help_menu(QMainWindow& window);

}  // namespace ckptscope::ui
