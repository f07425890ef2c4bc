#pragma once

#include <QDateTime>
#include <QString>
#include <QStringList>

#include <string_view>

#include "core/base/text.h"

namespace ckptscope::ui {

/// Escapes any bytes into one line of display text.
inline QString qstr(std::string_view bytes) {
    return QString::fromStdString(printable(bytes));
}

inline QString qstr(std::uint64_t number) {
    return qstr(grouped(number));
}

/// Text that is escaped already.
QString qstr(const std::same_as<QString> auto& text) {
    return text;
}

/// Replaces %1, %2 and so on with the arguments, each converted by `qstr`.
QString qformat(const QString& pattern, const auto&... arguments) {
    return pattern.arg(qstr(arguments)...);
}

inline QStringList qstr_list(std::span<const std::string> texts) {
    QStringList list;
    for (const std::string& text : texts) {
        list << qstr(text);
    }
    return list;
}

/// A number's text, with NaN and Inf spelt as everywhere in the window.
inline QString qstr_number(std::string_view text) {
    return qstr(text).replace("nan", "NaN").replace("inf", "Inf");
}

/// Qt treats a tooltip as HTML if it looks like HTML, so this escapes the text.
inline QString plain_tooltip(const QString& text) {
    return text.isEmpty() ? text : "<p style='white-space:pre-wrap'>" + text.toHtmlEscaped() + "</p>";
}

/// Escapes `&`, which marks a shortcut in menus and buttons.
inline QString without_mnemonics(QString text) {
    return text.replace('&', "&&");
}

inline QString capitalised(const QString& text) {
    return text.left(1).toUpper() + text.mid(1);
}

inline QDateTime local_time(Time time) {
    return QDateTime::fromMSecsSinceEpoch(
        std::chrono::duration_cast<std::chrono::milliseconds>(time.time_since_epoch()).count());
}

}  // namespace ckptscope::ui
