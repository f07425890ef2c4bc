#include "ui/widgets/row_labels.h"

#include <fmt/format.h>

#include <utility>

#include "ui/session/open_vocabulary.h"
#include "ui/session/session.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

QString span_text(const QString& noun, std::uint64_t first, std::uint64_t count, const RowLabels& labels) {
    const auto label = [&labels](std::uint64_t index) {
        return labels.label(static_cast<std::int64_t>(index));
    };
    return count == 1 ? noun + " " + label(first)
                      : noun + "s " + label(first) + " – " + label(first + count - 1);
}

}  // namespace

RowLabels RowLabels::of(const Session& session, const Variable* variable) {
    if (variable == nullptr || !session.document()) {
        return {};
    }
    // A keyed table's entries are stored in no particular order, so their row numbers are not ids.
    const std::optional<std::size_t> stored = session.document()->checkpoint.index_of(variable->name);
    if (!variable->table && stored && session.document()->traits[*stored].table) {
        return {};
    }
    RowLabels labels{.vocabulary = session.vocabulary().of(*variable),
                     .are_keys = variable->table != nullptr};
    if (!labels.are_keys) {
        labels.row_count = variable->shape.empty() ? 0 : variable->shape[0];
    }
    return labels;
}

QString RowLabels::token(std::int64_t row) const {
    return vocabulary ? token_text(vocabulary->label(row)) : QString();
}

QString RowLabels::label(std::int64_t row) const {
    const QString word = token(row);
    return word.isEmpty() ? number(row) : qformat("%1 “%2”", number(row), word);
}

std::optional<std::int64_t> RowLabels::row_of_word(const QString& word) const {
    if (!vocabulary || word.isEmpty()) {
        return std::nullopt;
    }
    const std::optional<std::int64_t> row =
        vocabulary->row_of((word.startsWith("␣") ? " " + word.mid(1) : word).toStdString());
    return row && std::cmp_less(*row, row_count) ? row : std::nullopt;
}

std::optional<std::int64_t> RowLabels::parse(const QString& typed) const {
    const QString text = typed.trimmed();
    if (text.size() > 2 && text.startsWith('"') && text.endsWith('"')) {
        return row_of_word(text.mid(1).chopped(1));
    }
    const std::optional<std::int64_t> row =
        parse_number<std::int64_t>(QString(text).remove(',').toStdString());
    return row ? row : row_of_word(text);
}

Cell row_label_cell(const RowLabels& labels, std::int64_t row) {
    const QString token = labels.token(row);
    if (token.isEmpty()) {
        return {.text = RowLabels::number(row),
                .exact = QString::number(row),
                .exported = Exported::of_literal(QString::number(row))};
    }
    return {.text = token, .note = RowLabels::number(row), .exact = QString::number(row) + " " + token};
}

QString place_text(const Plane& plane, const Window& part, const RowLabels& labels) {
    QString text = span_text("row", part.top, part.rows, plane.row_axis == 0U ? labels : RowLabels()) + ", " +
                   span_text("column", part.left, part.columns, {});
    if (plane.shape.size() <= 2) {
        return text;
    }
    const auto index_text = [&plane](std::uint64_t row, std::uint64_t column) {
        return qstr(fmt::format("[{}]", fmt::join(plane.index(row, column), ", ")));
    };
    text += "\nindex " + index_text(part.top, part.left);
    return part.rows * part.columns == 1
               ? text
               : text + " to " + index_text(part.top + part.rows - 1, part.left + part.columns - 1);
}

}  // namespace ckptscope::ui
