#include "ui/widgets/cell_model.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

/// The window groups digits, and has its own minus sign.
Exported exported_figure(const QString& text) {
    const Exported number = Exported::of_literal(QString(text).remove(',').replace("−", "-"));
    return number.json.isEmpty() ? Exported::of_text(text) : number;
}

}  // namespace

Cell Cell::of_bytes(std::uint64_t bytes) {
    const Quantity size = byte_quantity(bytes);
    return {.text = qstr(size.figure), .note = qstr(size.unit), .exact = QString::number(bytes)};
}

Cell Cell::of_count(std::uint64_t count) {
    return {
        .text = qstr(count), .tone = count == 0 ? Tone::Faint : Tone::Plain, .exact = QString::number(count)};
}

Cell Cell::of_shape(const Shape& shape) {
    return {.text = qstr(shape_text(shape)), .tone = Tone::Muted, .exported = Exported::of_shape(shape)};
}

Cell Cell::of_not_finite(std::uint64_t count) {
    Cell cell = of_count(count);
    cell.tone = count == 0 ? Tone::Faint : Tone::NotFinite;
    cell.strong = count > 0;
    return cell;
}

Cell Cell::of_figure(long double figure) {
    if (std::isnan(figure)) {
        return {};
    }
    const auto number = static_cast<double>(figure);
    const bool is_whole = std::abs(figure) < 0x1p64L && figure == std::floor(figure);
    const bool reads_as_whole = (is_whole || std::abs(figure) >= 1000) && std::abs(figure) < 1e9;
    const QString size = reads_as_whole ? qstr(static_cast<std::uint64_t>(std::llround(std::abs(figure))))
                                        : qstr_number(fmt::format("{:.4g}", std::abs(number)));
    return {.text = figure < 0 ? "−" + size : size,
            .exact = qstr(is_whole ? fmt::format("{:.0f}", figure) : fmt::to_string(number))};
}

void CellModel::set_title(int column, const QString& title) {
    columns_.at(static_cast<std::size_t>(column)).title = title;
    Q_EMIT headerDataChanged(Qt::Horizontal, column, column);
}

QModelIndex CellModel::index(int row, int column, const QModelIndex& parent) const {
    return hasIndex(row, column, parent) ? createIndex(row, column) : QModelIndex();
}

QVariant CellModel::data(const QModelIndex& index, int role) const {
    if (index.isValid() && role == Qt::CheckStateRole) {  // For screen readers.
        const std::optional<bool> tick = cell(index).tick;
        return tick ? QVariant(*tick ? Qt::Checked : Qt::Unchecked) : QVariant();
    }
    if (!index.isValid() ||
        (role != Qt::DisplayRole && role != Qt::ToolTipRole && role != Qt::AccessibleTextRole)) {
        return {};
    }
    const Cell content = cell(index);
    const QString with_note = (content.text + " " + content.note).trimmed();
    if (role == Qt::ToolTipRole) {
        const bool is_size =
            columns_.at(static_cast<std::size_t>(index.column())).kind == Column::Kind::Quantity;
        const QString exact = is_size ? qstr(count_of(content.exact.toULongLong(), "byte")) : content.exact;
        return plain_tooltip(content.exact.isEmpty() ? with_note : exact);
    }
    return role == Qt::DisplayRole ? content.text : with_note;
}

QVariant CellModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || static_cast<std::size_t>(section) >= columns_.size()) {
        return {};
    }
    const Column& column = columns_[static_cast<std::size_t>(section)];
    if (role == Qt::TextAlignmentRole) {
        return static_cast<int>((column.kind < Column::Kind::Figure ? Qt::AlignLeft : Qt::AlignRight) |
                                Qt::AlignVCenter);
    }
    return role == Qt::DisplayRole ? QVariant(column.title) : QVariant();
}

std::vector<Exported> CellModel::exported_row(const QModelIndex& row) const {
    std::vector<Exported> values;
    for (int section = 0; const Column& column : columns_) {
        const QModelIndex place = row.siblingAtColumn(section++);
        if (column.title.isEmpty()) {
            continue;
        }
        if (const Cell content = cell(place); content.exported) {
            values.push_back(*content.exported);
        } else {
            values.push_back(column.kind >= Column::Kind::Figure ? exported_figure(content.whole_text())
                                                                 : Exported::of_text(content.whole_text()));
        }
    }
    return values;
}

QStringList CellModel::row_text(const QModelIndex& row) const {
    QStringList texts;
    std::ranges::transform(exported_row(row), std::back_inserter(texts), &Exported::text);
    return texts;
}

ExportedTable CellModel::exported(const QModelIndexList& rows) const {
    ExportedTable table;
    for (const Column& column : columns_) {
        if (!column.title.isEmpty()) {
            table.titles << column.title;
        }
    }
    std::ranges::transform(rows, std::back_inserter(table.rows),
                           std::bind_front(&CellModel::exported_row, this));
    return table;
}

QModelIndexList CellModel::all_rows() const {
    QModelIndexList rows;
    for (QModelIndexList pending = {QModelIndex()}; !pending.isEmpty();) {
        const QModelIndex row = pending.takeLast();
        if (row.isValid()) {
            rows << row;
        }
        for (int child = rowCount(row); child-- > 0;) {
            pending << index(child, 0, row);
        }
    }
    return rows;
}

std::string CellModel::key(const QModelIndex& row) const {
    return cell(row.siblingAtColumn(0)).whole_text().toStdString();
}

}  // namespace ckptscope::ui
