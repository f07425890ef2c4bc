#include "ui/compare/saves_matrix.h"

#include <QHeaderView>

#include <algorithm>
#include <cmath>
#include <map>

#include "ui/plots/colours.h"
#include "ui/session/name_search.h"
#include "ui/style/names.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

std::vector<Column> saves_matrix_columns(const QStringList& titles) {
    std::vector<Column> columns = {{.title = "Weights", .width = 250}};
    for (const QString& title : titles) {
        const int width = text_width(title, {.type = Type::Small, .strong = true}) * 100 / px(100);
        columns.push_back(
            {.title = title, .width = std::clamp(width + 32, 84, 240), .kind = Column::Kind::Figure});
    }
    return columns;
}

Cell saves_matrix_cell(const SaveColumn* save, const SaveColumn::Entry* entry, ChangeFigure figure) {
    if (save == nullptr) {
        return {
            .text = "…", .tone = Tone::Faint, .exact = "not compared yet", .exported = Exported::absent()};
    }
    if (save->failure) {
        return {.text = "unreadable", .tone = Tone::Warning, .exact = as_sentence(*save->failure)};
    }
    if (entry == nullptr) {
        return {};
    }
    if (!entry->remark.isEmpty()) {
        return {.text = entry->remark, .tone = Tone::Warning, .exact = entry->detail};
    }
    if (entry->total.change.not_finite_b > 0) {
        return {.text = entry->total.text(figure), .tone = Tone::NotFinite, .strong = true};
    }
    return {.text = entry->total.text(figure),
            .strong = entry->is_overall,
            .exact = Cell::of_figure(entry->total.value(figure)).exact};
}

}  // namespace

SavesMatrix::SavesMatrix(Session& session, const QStringList& titles)
    : RowsTable(session, "Changes from the baseline", saves_matrix_columns(titles)) {
    setHorizontalScrollBarPolicy(Qt::ScrollBarAsNeeded);
    setSelectionBehavior(SelectItems);
    show_sort_order(0, Qt::AscendingOrder);
    connect(header(), &QHeaderView::sectionClicked, this, [this](int column) {
        descending_ = column == sort_by_ ? !descending_ : column != 0;
        sort_by_ = column;
        show_sort_order(column, descending_ ? Qt::DescendingOrder : Qt::AscendingOrder);
        list();
    });
    connect(this, &QTreeView::clicked, this, &SavesMatrix::open_cell);
    connect(this, &QTreeView::activated, this, &SavesMatrix::open_cell);
    connect(this, &TableView::chosen, viewport(), qOverload<>(&QWidget::update));
}

void SavesMatrix::show_saves(Saves saves, Options options) {
    saves_ = std::move(saves);
    options_ = std::move(options);
    list();
}

bool SavesMatrix::is_emptied_by_search() const {
    return !options_.search.empty() && !lines_.empty() && lines_.back().first->is_overall;
}

void SavesMatrix::gather_lines() {
    const NameSearch search(options_.search);
    std::map<std::string_view, std::size_t> line_of;
    lines_.clear();
    shades_ = {.low = INFINITY, .high = 0};
    for (std::size_t save = 0; save < saves_.size(); ++save) {
        if (!saves_[save]) {
            continue;
        }
        for (const SaveColumn::Entry& entry :
             saves_[save]->entries.at(static_cast<std::size_t>(options_.rows))) {
            if (!entry.is_overall && !search.finds(entry.title) &&
                !search.finds(entry.id.substr(entry.id.find(' ')))) {
                continue;
            }
            const auto [found, is_new] = line_of.emplace(entry.id, lines_.size());
            if (is_new) {
                lines_.push_back(
                    {.first = &entry, .entries = std::vector<const SaveColumn::Entry*>(saves_.size())});
            }
            lines_[found->second].entries[save] = &entry;
            if (const double value = entry.total.value(options_.figure); std::isnormal(value)) {
                shades_ = {.low = std::min(shades_.low, value), .high = std::max(shades_.high, value)};
            }
        }
    }
    shades_.low = std::clamp(shades_.low, shades_.high / 1000, shades_.high / 2);
}

void SavesMatrix::sort_lines() {
    const auto rest =
        std::ranges::stable_partition(lines_, [](const Line& line) { return line.first->is_overall; });
    if (sort_by_ > 0) {
        std::ranges::stable_sort(rest, {}, [this](const Line& line) {
            const SaveColumn::Entry* entry = line.entries[static_cast<std::size_t>(sort_by_) - 1];
            return entry != nullptr
                       ? std::pair(entry->total.change.not_finite_b > 0, entry->total.value(options_.figure))
                       : std::pair(false, -1.0);
        });
    }
    if (descending_) {
        std::ranges::reverse(rest);
    }
}

void SavesMatrix::list() {
    gather_lines();
    sort_lines();
    // The copy of `saves_` keeps the lines' entries alive.
    set_rows(lines_.size(), [saves = saves_, lines = lines_, figure = options_.figure](std::size_t row) {
        const Line& line = lines.at(row);
        std::vector<Cell> cells = {{.text = qstr(line.first->title), .strong = line.first->is_overall}};
        for (std::size_t save = 0; save < saves.size(); ++save) {
            cells.push_back(saves_matrix_cell(saves[save].get(), line.entries[save], figure));
        }
        return cells;
    });
}

void SavesMatrix::open_cell(const QModelIndex& index) {
    // A double click arrives after its first click has opened the pair.
    if (index.column() > 0 && isVisible()) {
        const auto save = static_cast<std::size_t>(index.column()) - 1;
        const SaveColumn::Entry* entry = lines_.at(static_cast<std::size_t>(index.row())).entries.at(save);
        Q_EMIT cell_chosen(save, entry != nullptr ? std::string(entry->variable) : std::string());
    }
}

void SavesMatrix::drawRow(QPainter* painter, const QStyleOptionViewItem& option,
                          const QModelIndex& index) const {
    for (int column = 1;
         const SaveColumn::Entry* entry : lines_.at(static_cast<std::size_t>(index.row())).entries) {
        const QRect cell = visualRect(index.siblingAtColumn(column++)).adjusted(1, 0, 0, -1);
        if (entry != nullptr && entry->total.change.not_finite_b > 0) {
            painter->fillRect(cell, theme().wash(Tone::NotFinite));
        } else if (entry != nullptr) {
            const auto strength =
                static_cast<float>(log_fraction(entry->total.value(options_.figure), shades_));
            painter->fillRect(cell, theme().over_surface(QColor(sequential(0.6)), 0.55F * strength));
        }
    }
    RowsTable::drawRow(painter, option, index);
    if (currentIndex().row() == index.row() && currentIndex().column() > 0) {
        draw_selection_outline(*painter, visualRect(currentIndex()).adjusted(2, 1, -1, -2));
    }
}

}  // namespace ckptscope::ui
