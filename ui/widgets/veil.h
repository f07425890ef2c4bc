#pragma once

#include <QDialog>
#include <QScreen>

namespace ckptscope::ui {

/// Darkens the dialog's window, however large it grows, until the dialog closes.
inline void dim_window_behind(QDialog& dialog) {
    QWidget* window = dialog.parentWidget()->window();
    auto* veil = new QWidget(window);
    veil->setPalette(QPalette(QColor(), QColor(0, 0, 0, 110)));
    veil->setAutoFillBackground(true);
    veil->resize(window->screen()->virtualSize().expandedTo(window->size()));
    veil->show();
    QObject::connect(&dialog, &QDialog::finished, veil, &QObject::deleteLater);
}

}  // namespace ckptscope::ui
