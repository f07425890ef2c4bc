#pragma once

#include <QAbstractItemModel>

#include <optional>
#include <vector>

#include "ui/style/painting.h"
#include "ui/widgets/exported_table.h"

namespace ckptscope::ui {

/// The contents of one table cell. Every table is painted from these, so all look alike.
struct Cell {
    /// Two lengths end to end, as fractions of the cell.
    struct Bar {
        double solid = 0;
        double pale = 0;
        std::size_t scope = 0;
        /// Overrides the scope's colour.
        std::optional<QColor> colour;
    };

    QString text;
    /// Muted, after the text.
    QString note;
    Tone tone = Tone::Plain;
    bool strong = false;
    Icon icon = Icon::None;
    std::optional<QColor> swatch;
    std::optional<Bar> bar;
    /// The counts of a small histogram.
    std::vector<std::uint64_t> sketch;
    /// The whole or exact value, where `text` is shortened or rounded. Copies and tooltips give this.
    QString exact;
    /// A check box before the text, in the first column only. See `TableView::ticks_wanted`.
    std::optional<bool> tick;
    /// What is copied and exported, if that is not `whole_text()`. In a column of figures, a `whole_text()`
    /// that is a number is exported as one.
    std::optional<Exported> exported;

    const QString& whole_text() const { return exact.isEmpty() ? text : exact; }

    static Cell of_bytes(std::uint64_t bytes);
    static Cell of_count(std::uint64_t count);
    static Cell of_shape(const Shape& shape);
    /// Says in a word or two that there is no value.
    static Cell absent(const QString& words) {
        return {.text = words, .tone = Tone::Muted, .exported = Exported::absent()};
    }
    /// A count of NaN and Inf.
    static Cell of_not_finite(std::uint64_t count);
    /// Empty for NaN, which means "no value" here.
    static Cell of_figure(long double figure);
};

struct Column {
    enum class Kind : std::uint8_t {
        /// A name. It is elided in the middle, because both ends identify it.
        Text,
        /// Elided at its end.
        Sentence,
        /// Right-aligned.
        Figure,
        /// A number whose `note` is its unit. The units line up in their own column.
        Quantity,
    };

    QString title;
    /// 0 takes a share of the spare room.
    int width = 0;
    Kind kind = Kind::Text;
    /// The column is hidden in a table narrower than this.
    int least_table_width = 0;
};

/// A thin view over a finished result: cells are made when asked for, and there is no object for each.
class CellModel : public QAbstractItemModel {
    Q_OBJECT

public:
    CellModel(std::vector<Column> columns, QObject* parent)
        : QAbstractItemModel(parent), columns_(std::move(columns)) {}

    virtual Cell cell(const QModelIndex& index) const = 0;
    const std::vector<Column>& columns() const { return columns_; }
    void set_title(int column, const QString& title);

    // These two are for a flat table. A tree overrides them.
    QModelIndex index(int row, int column, const QModelIndex& parent = {}) const override;
    QModelIndex parent(const QModelIndex& /*child*/) const override { return {}; }
    int columnCount(const QModelIndex& /*parent*/) const override {
        return static_cast<int>(columns_.size());
    }
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

    /// The exact values of a row. Skips untitled columns, which hold only pictures.
    QStringList row_text(const QModelIndex& row) const;
    ExportedTable exported(const QModelIndexList& rows) const;
    /// Every row from the top down, nested ones too.
    QModelIndexList all_rows() const;
    /// Identifies a row after the rows were sorted or refreshed. By default it is the first cell's exact
    /// value.
    virtual std::string key(const QModelIndex& row) const;

private:
    std::vector<Exported> exported_row(const QModelIndex& row) const;

    std::vector<Column> columns_;
};

}  // namespace ckptscope::ui
