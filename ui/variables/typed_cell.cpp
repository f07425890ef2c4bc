#include "ui/variables/typed_cell.h"

#include <QRegularExpression>

#include <algorithm>

namespace ckptscope::ui {

namespace {

std::uint64_t typed_index(const QString& text, std::uint64_t length) {
    const std::int64_t number = text.toLongLong();
    return static_cast<std::uint64_t>(
        number >= 0 ? number : std::max<std::int64_t>(0, static_cast<std::int64_t>(length) + number));
}

}  // namespace

ValueGrid::Position typed_cell(QString text, const Plane& plane) {
    static const QRegularExpression range_end(R"((?<=\d)(\s*–\s*|-|:)\d+)");
    static const QRegularExpression grouping(R"((?<=\d),(?=\d{3}\b))");
    static const QRegularExpression separator(R"([^\d-]+)");
    static const QRegularExpression plain_pair(R"(^\s*-?\d+,(\d+)\s*$)");
    text.remove(range_end);
    // "5,100" is row 5 and column 100 if there is such a column, and otherwise row 5100.
    const QRegularExpressionMatch pair = plain_pair.match(text);
    if (!plane.column_axis || !pair.hasMatch() || pair.captured(1).toULongLong() >= plane.columns()) {
        text.remove(grouping);
    }
    const QStringList numbers = text.split(separator, Qt::SkipEmptyParts);
    return {.row = typed_index(numbers.value(0), plane.rows()),
            .column = numbers.size() == 2 ? typed_index(numbers[1], plane.columns()) : 0};
}

}  // namespace ckptscope::ui
