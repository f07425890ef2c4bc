#pragma once

#include <QFontMetrics>
#include <QString>

namespace ckptscope::ui {

/// Shortens text to `width` without cutting a number. A figure, such as "0.004187" or "12.5 MiB", is rounded
/// to fewer digits. Other text is elided in its middle or at its end, and keeps or loses each number whole.
QString elided(const QString& text, const QFontMetrics& metrics, int width,
               Qt::TextElideMode mode = Qt::ElideMiddle);

}  // namespace ckptscope::ui
