#pragma once

#include <QApplication>

namespace ckptscope::ui {

/// Takes the style sheet off while it lasts. Under one, Qt restyles a widget and all within it each time it
/// is given a parent, which is most of the work of building a window.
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
