#include "ui/widgets/exported_table.h"

#include <QRegularExpression>

namespace ckptscope::ui {

Exported Exported::of_literal(const QString& text) {
    static const QRegularExpression literal(R"(\A(true|false|-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?)\z)");
    return literal.match(text).hasMatch() ? Exported{.text = text, .json = text} : of_text(text);
}

Exported Exported::of_list(const QStringList& items) {
    QStringList json;
    for (const QString& item : items) {
        const Exported value = of_literal(item);
        json << (value.json.isEmpty() ? '"' + item + '"' : value.json);
    }
    return {.text = "[" + items.join(", ") + "]", .json = "[" + json.join(',') + "]"};
}

Exported Exported::of_shape(const Shape& shape) {
    QStringList lengths;
    for (const std::uint64_t length : shape) {
        lengths << QString::number(length);
    }
    return of_list(lengths);
}

}  // namespace ckptscope::ui
