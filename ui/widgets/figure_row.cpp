#include "ui/widgets/figure_row.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

QString figure_with_digits(long double figure, int digits) {
    const QString size = qstr_number(fmt::format("{:.{}g}", std::abs(static_cast<double>(figure)), digits));
    return figure < 0 ? "−" + size : size;
}

}  // namespace

Cell fitted_figure(long double figure, int column_width) {
    Cell cell = Cell::of_figure(figure);
    for (int digits = 3; digits > 0 && text_width(cell.text, {}) > px(column_width - 16); --digits) {
        cell.text = figure_with_digits(figure, digits);
    }
    return cell;
}

FigureRow::Figure FigureRow::Figure::of(long double figure) {
    return {.cell = Cell::of_figure(figure),
            .brief = std::isnan(figure) ? QString() : figure_with_digits(figure, 2)};
}

FigureRow::Figure FigureRow::Figure::of_count(std::uint64_t count, Cell (*make)(std::uint64_t)) {
    return {.cell = make(count), .brief = qstr(rounded_count(count))};
}

FigureRow::FigureRow(const std::vector<Title>& titles) {
    for (const Title& title : titles) {
        const Item& item = items_.emplace_back(Item{.title = new Label(kLabelStyle, title.text),
                                                    .value = named(title.text, new Label({.strong = true})),
                                                    .importance = title.importance});
        item.title->setParent(this);
        item.value->setParent(this);
    }
    setFixedHeight(px(18) + items_.at(0).title->sizeHint().height() + items_[0].value->sizeHint().height());
}

void FigureRow::set_figures(std::vector<Figure> figures) {
    figures.resize(items_.size());
    for (std::size_t index = 0; Item& item : items_) {
        item.figure = std::move(figures[index++]);
    }
    arrange();
}

void FigureRow::show_texts(bool is_brief) {
    for (const Item& item : items_) {
        const auto& [cell, brief] = item.figure;
        const QString text =
            is_brief && !brief.isEmpty() && brief.size() < cell.text.size() ? brief : cell.text;
        item.value->set_state(text.isEmpty() ? "–" : text, Icon::None, cell.tone);
        item.value->setToolTip(plain_tooltip(cell.exact));
    }
}

void FigureRow::arrange() {
    const int gap = px(10);
    std::vector<const Item*> shown;
    std::ranges::transform(items_, std::back_inserter(shown), [](const Item& item) { return &item; });
    const auto spare = [&] {
        int room = width() - px(24) + gap;
        for (const Item* item : shown) {
            room -= item->width() + gap;
        }
        return room;
    };
    show_texts(false);
    if (spare() < 0) {
        show_texts(true);
    }
    while (spare() < 0 && shown.size() > 1) {
        shown.erase(std::ranges::min_element(shown, {}, &Item::importance));
    }
    const int extra = std::clamp(spare() / static_cast<int>(shown.size()), 0, px(40));
    int left = px(16);
    for (const Item& item : items_) {
        const bool is_shown = std::ranges::count(shown, &item) > 0;
        item.title->setGeometry(left, px(8), item.width(), item.title->sizeHint().height());
        item.value->setGeometry(left, item.title->geometry().bottom() + 1 + px(2), item.width(),
                                item.value->sizeHint().height());
        item.title->setVisible(is_shown);
        item.value->setVisible(is_shown);
        left += is_shown ? item.width() + gap + extra : 0;
    }
}

FigureRow* statistics_row() {
    return new FigureRow({{.text = "Min", .importance = 4},
                          {.text = "Max", .importance = 5},
                          {.text = "Mean", .importance = 2},
                          {.text = "Std", .importance = 3},
                          {.text = "L2 norm", .importance = 1},
                          {.text = "Zeros", .importance = 0},
                          {.text = "NaN, Inf", .importance = 6}});
}

std::vector<FigureRow::Figure> statistics_figures(const Statistics& statistics) {
    using Figure = FigureRow::Figure;
    return {Figure::of(statistics.min),
            Figure::of(statistics.max),
            Figure::of(statistics.mean),
            Figure::of(statistics.deviation),
            Figure::of(statistics.l2),
            Figure::of_count(statistics.zeros),
            Figure::of_count(statistics.not_finite(), Cell::of_not_finite)};
}

}  // namespace ckptscope::ui
