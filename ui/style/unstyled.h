#pragma once

#include <QApplication>

namespace ckptscope::ui {

/// Removes the style sheet during its lifetime. With a style sheet, Qt restyles a widget and its children
/// each time it gets a parent, which is most of the work of building a window.
class Unstyled {
public:
    Unstyled() { qApp->setStyleSheet({}); }
    Unstyled(const Unstyled&) = delete;
    Unstyled& operator=(const Unstyled&) = delete;
    ~Unstyled() { qApp->setStyleSheet(sheet_); }

private:
    QString sheet_ = qApp->styleSheet();
};

}  // namespace ckptscope::ui
