#include "ui/compare/layer_grid.h"

#include <QKeyEvent>

#include <algorithm>
#include <cmath>

#include "ui/session/name_search.h"
#include "ui/style/text.h"
#include "ui/widgets/cell_model.h"
#include "ui/widgets/exporting.h"

namespace ckptscope::ui {

LayerGrid::LayerGrid(Session& session) : Plot(session, "Changes by layer") {
    setMinimumWidth(px(380));
}

void LayerGrid::show_table(std::shared_ptr<const LayerTable> table, const QString& absence) {
    table_ = std::move(table);
    note_ = absence;
    if (table_) {
        note_ = table_->whole.rows.empty() ? "The two have no float weights of the same name and shape." : "";
    }
    setAccessibleDescription(note_.isEmpty() && table_ ? (table_->headline + ". " + table_->detail).trimmed()
                                                       : note_);
    selected_.reset();
    lay_out();
    fit_colours();
    set_search(search_);
}

void LayerGrid::set_figure(ChangeFigure figure) {
    figure_ = figure;
    fit_colours();
    update();
}

void LayerGrid::set_search(const std::string& text) {
    search_ = text;
    matching_.clear();
    if (table_) {
        const Comparison& comparison = *table_->comparison;
        const NameSearch search(search_);
        matching_.resize(comparison.rows.size());
        for (const std::size_t row : table_->whole.rows) {
            matching_[row] = search.finds(comparison.variable_of(comparison.rows[row]).display_name());
        }
    }
    update();
}

QRect LayerGrid::field() const {
    return rect().adjusted(0, px(38), 0, -px(32));
}

void LayerGrid::lay_out() {
    layout_ = table_ ? LayerLayout(*table_, field().size()) : LayerLayout();
    fit_scroll_bar(field(), layout_.height);
}

void LayerGrid::resizeEvent(QResizeEvent* /*event*/) {
    lay_out();
    scroll_to_selected();
}

void LayerGrid::fit_colours() {
    constexpr double kWidestRatio = 1000;
    double low = INFINITY;
    double high = 0;
    most_in_a_layer_ = most_in_a_module_ = 0;
    for (const Box& box : layout_.boxes) {
        const double value = box.total->value(figure_);
        if (!std::isfinite(value) || value <= 0 || box.total->change.not_finite_b > 0) {
            continue;
        }
        if (box.is_a_cell()) {
            high = std::max(high, value);
            // Norms change far less than matrices do, and would use up most of the colours.
            const Comparison& comparison = *table_->comparison;
            const Variable& main =
                comparison.variable_of(comparison.rows[largest_part(comparison, box.total->rows)]);
            low = main.shape.size() > 1 || !main.shape_is_known ? std::min(low, value) : low;
        } else if (box.kind != LayerLayout::Kind::WholeStack) {
            double& most = box.kind == LayerLayout::Kind::WholeLayer ? most_in_a_layer_ : most_in_a_module_;
            most = std::max(most, value);
        }
    }
    colours_ = {.low = std::clamp(std::isfinite(low) ? low : 0, high / kWidestRatio, high / 2), .high = high};
}

bool LayerGrid::matches(const Box& box) const {
    return std::ranges::any_of(box.total->rows, [this](std::size_t row) { return matching_[row]; });
}

std::size_t LayerGrid::largest_match(const Box& box) const {
    std::vector<std::size_t> rows;
    std::ranges::copy_if(box.total->rows, std::back_inserter(rows),
                         [this](std::size_t row) { return matching_[row]; });
    return largest_part(*table_->comparison, rows.empty() ? box.total->rows : rows);
}

bool LayerGrid::select(std::optional<std::size_t> row) {
    const auto found = std::ranges::find_if(layout_.boxes, [row](const Box& box) {
        return box.is_a_cell() && std::ranges::find(box.total->rows, row) != box.total->rows.end();
    });
    selected_ = found != layout_.boxes.end() ? std::optional<std::size_t>(found - layout_.boxes.begin())
                                             : std::nullopt;
    scroll_to_selected();
    update();
    return selected_.has_value();
}

std::optional<std::size_t> LayerGrid::row_or_most_changed(std::optional<std::size_t> wanted) const {
    if (wanted && matching_.at(*wanted)) {
        return wanted;
    }
    const Box* most = nullptr;
    for (const Box& box : layout_.boxes) {
        if (box.is_a_cell() && matches(box) &&
            (most == nullptr || box.total->rank(figure_) > most->total->rank(figure_))) {
            most = &box;
        }
    }
    return most != nullptr ? std::optional(largest_match(*most)) : std::nullopt;
}

std::span<const std::size_t> LayerGrid::selected_rows() const {
    return selected() != nullptr ? selected()->total->rows : std::span<const std::size_t>();
}

void LayerGrid::scroll_to_selected() {
    if (const Box* box = selected()) {
        int above = px(22);
        for (const LayerLayout::Header& header : layout_.headers) {
            above = std::max(above, header.rect.height());
        }
        // The line below is shown too, which after the last layer is the total.
        scroll_to(box->rect.top() - above, above + box->rect.height() + px(36));
    }
}

int LayerGrid::top_of(const LayerLayout::Header& header) const {
    return std::clamp(scrolled(), header.rect.top(), header.end - header.rect.height());
}

const LayerGrid::Box* LayerGrid::box_at(const QPoint& at) const {
    const QPoint point = at + QPoint(0, scrolled() - field().top());
    const auto covers = [&](const LayerLayout::Header& header) {
        return point.y() >= top_of(header) && point.y() < top_of(header) + header.rect.height();
    };
    if (!field().contains(at) || std::ranges::any_of(layout_.headers, covers)) {
        return nullptr;
    }
    const auto found = std::ranges::find_if(layout_.boxes, [&point](const Box& box) {
        return box.rect.adjusted(0, box.kind == LayerLayout::Kind::Outside ? -px(18) : 0, 1, 1)
            .contains(point);
    });
    return found != layout_.boxes.end() ? &*found : nullptr;
}

std::optional<QPoint> LayerGrid::point_of(const QString& name) const {
    const auto found = std::ranges::find(layout_.boxes, name, &Box::name);
    return found != layout_.boxes.end()
               ? std::optional(found->rect.center() + QPoint(0, field().top() - scrolled()))
               : std::nullopt;
}

QString LayerGrid::describe(const QPoint& at) const {
    const Box* box = box_at(at);
    if (box == nullptr) {
        return at.y() < field().top() ? accessibleDescription() : QString();
    }
    const std::size_t count = box->total->rows.size();
    return box->name + (count > 1 ? qformat(" (%1 variables)\n", count) : "\n") + box->total->description();
}

void LayerGrid::choose(const Box* box) {
    if (box != nullptr && box->is_a_cell()) {
        Q_EMIT row_chosen(largest_match(*box));
    }
}

void LayerGrid::click(const QPoint& at) {
    choose(box_at(at));
}

const LayerGrid::Box* LayerGrid::cell_towards(int x, int distance) const {
    const int from = selected() != nullptr ? selected()->rect.top() : 0;
    const Box* nearest = nullptr;
    const auto remoteness = [&](const Box& box) {
        return std::pair(std::abs(box.rect.top() - from - distance), std::abs(box.rect.center().x() - x));
    };
    for (const Box& box : layout_.boxes) {
        const bool is_that_way =
            distance == 0 || (distance > 0 ? box.rect.top() > from : box.rect.top() < from);
        if (box.is_a_cell() && is_that_way &&
            (nearest == nullptr || remoteness(box) < remoteness(*nearest))) {
            nearest = &box;
        }
    }
    return nearest;
}

void LayerGrid::keyPressEvent(QKeyEvent* event) {
    const Box* from = selected();
    const int x = from != nullptr ? from->rect.center().x() : 0;
    const auto beside = [&](std::ptrdiff_t step) -> const Box* {
        if (from == nullptr) {
            return cell_towards(0, 0);
        }
        const std::ptrdiff_t index = from - layout_.boxes.data() + step;
        return index >= 0 && index < std::ssize(layout_.boxes) ? from + step : nullptr;
    };
    switch (event->modifiers().testFlag(Qt::ControlModifier) ? 0 : event->key()) {
        case Qt::Key_Left: choose(beside(-1)); break;
        case Qt::Key_Right: choose(beside(1)); break;
        case Qt::Key_Up: choose(cell_towards(x, -1)); break;
        case Qt::Key_Down: choose(cell_towards(x, 1)); break;
        case Qt::Key_PageUp: choose(cell_towards(x, -field().height())); break;
        case Qt::Key_PageDown: choose(cell_towards(x, field().height())); break;
        case Qt::Key_Home: choose(cell_towards(x, -layout_.height)); break;
        case Qt::Key_End: choose(cell_towards(x, layout_.height)); break;
        default: Plot::keyPressEvent(event);
    }
}

void LayerGrid::add_to_menu(QMenu& menu, const QPoint& /*at*/) {
    add_table_exports(menu, this, session(), "changes by layer", [this] {
        ExportedTable table{.titles = QStringList{"Weights", "Variables"} + change_figure_titles() +
                                      QStringList{"NaN, Inf in B"}};
        for (const Box& box : layout_.boxes) {
            std::vector<Exported>& row = table.rows.emplace_back(std::vector{
                Exported::of_text(box.name), Exported::of_literal(QString::number(box.total->rows.size()))});
            for (qsizetype figure = 0; figure < change_figure_titles().size(); ++figure) {
                row.push_back(Exported::of_literal(
                    Cell::of_figure(box.total->value(static_cast<ChangeFigure>(figure))).exact));
            }
            row.push_back(Exported::of_literal(QString::number(box.total->change.not_finite_b)));
        }
        return table;
    });
}

}  // namespace ckptscope::ui
