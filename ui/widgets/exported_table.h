#pragma once

#include <QStringList>

#include <vector>

#include "core/model/tensor/box.h"

namespace ckptscope::ui {

/// One value of a table, as it is copied and exported.
struct Exported {
    /// For CSV and the clipboard.
    QString text;
    /// If this is empty, JSON has `text` as a string.
    QString json;

    static Exported absent() { return {.json = "null"}; }
    /// Absent if it is empty.
    static Exported of_text(const QString& text) {
        return text.isEmpty() ? absent() : Exported{.text = text};
    }
    /// A number or a boolean, or else text, such as "NaN" or why there is no number.
    static Exported of_literal(const QString& text);
    /// Each item is a number, a word such as NaN, or empty if it is absent.
    static Exported of_list(const QStringList& items);
    static Exported of_shape(const Shape& shape);
};

struct ExportedTable {
    QStringList titles;
    std::vector<std::vector<Exported>> rows;
};

}  // namespace ckptscope::ui
