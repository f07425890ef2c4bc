#include "ui/compare/layer_layout.h"

#include <algorithm>

#include "ui/style/painting.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

constexpr int kLayerMargin = 16;
constexpr int kLayerCellsLeft = 76;

/// The name of a module in one layer, or in all layers if `number` is "*".
QString layer_module_name(const LayerTable::Stack& stack, const std::string& number,
                          const ModuleColumn& column) {
    return qstr(stack.prefix + number) +
           (column.module.empty() ? ", " + column.title : "." + qstr(column.module));
}

}  // namespace

LayerLayout::LayerLayout(const LayerTable& table, const QSize& room) {
    const int lowest = px(17);
    int rows = 0;
    for (const LayerTable::Stack& stack : table.stacks) {
        rows += static_cast<int>(stack.layers.size());
    }
    add_all(table, room.width(), lowest);
    if (const int spare = (room.height() - height) / std::max(rows, 1); spare > 0) {
        add_all(table, room.width(), std::min(lowest + spare, px(32)));
    }
}

void LayerLayout::add_all(const LayerTable& table, int width, int row_height) {
    *this = {};
    for (const LayerTable::Stack& stack : table.stacks) {
        add_header(stack, width, table.stacks.size() > 1);
        add_layers(stack, width, row_height);
    }
    if (!table.outside.empty()) {
        add_outside(table, width);
    }
}

void LayerLayout::add_header(const LayerTable::Stack& stack, int width, bool is_named) {
    const std::vector<ModuleColumn>& columns = stack.columns;
    const auto count = static_cast<int>(columns.size());
    const auto gap_before = [&columns](std::size_t column) {
        return column > 0 &&
                       (columns[column].scope != columns[column - 1].scope || columns[column].module.empty())
                   ? px(5)
                   : 0;
    };
    int room = width - px(kLayerCellsLeft + kLayerMargin);
    for (std::size_t column = 0; column < columns.size(); ++column) {
        room -= gap_before(column);
    }
    // The whole layer's bar gives way before the cells' figures do.
    room -= std::clamp(room - (count * px(44)), px(50), px(104));
    const double pitch = std::clamp(room / static_cast<double>(count), 1.0, px(120) + 0.0);

    Header& header = headers.emplace_back();
    header.stack = &stack;
    header.is_upright = pitch < px(40) && std::ranges::any_of(
                                              columns,
                                              [pitch](const ModuleColumn& each) {
                                                  return text_width(each.title, kLabelStyle) > pitch;
                                              });
    const bool has_scopes =
        std::ranges::any_of(columns, [](const ModuleColumn& each) { return !each.scope.isEmpty(); });
    const int top = height + px((is_named ? 20 : 0) + (has_scopes ? 18 : 0));
    const int title_height = px(header.is_upright ? 60 : 20);
    double left = px(kLayerCellsLeft);
    for (std::size_t column = 0; column < columns.size(); ++column) {
        left += gap_before(column);
        const auto edge = static_cast<int>(left);
        left += pitch;
        header.titles.emplace_back(edge, top, std::max(static_cast<int>(left) - edge - 1, 1), title_height);
    }
    header.rect = {0, height, width, top + title_height - height};
    height = top + title_height;
}

void LayerLayout::add_layers(const LayerTable::Stack& stack, int width, int row_height) {
    Header& header = headers.back();
    const int left = header.titles.back().right() + px(10);
    const auto add_line = [&](const LayerTable::Layer& layer, const std::string& number, int pitch) {
        const bool is_total = &layer == &stack.all_layers;
        for (std::size_t index = 0; index < stack.columns.size(); ++index) {
            const ModuleColumn& column = stack.columns[index];
            const Kind kind = column.module.empty() ? Kind::Vectors : Kind::Module;
            if (!layer.cells[index].rows.empty()) {
                boxes.push_back(
                    {.kind = is_total ? Kind::AllLayers : kind,
                     .rect = {header.titles[index].left(), height, header.titles[index].width(), pitch - 1},
                     .total = &layer.cells[index],
                     .name = layer_module_name(stack, number, column)});
            }
        }
        boxes.push_back({.kind = is_total ? Kind::WholeStack : Kind::WholeLayer,
                         .rect = {left, height, width - px(kLayerMargin) - left, pitch - 1},
                         .total = &layer.whole,
                         .name = qstr(stack.prefix + number),
                         .label = is_total ? "All layers" : qstr(number)});
        height += pitch;
    };
    for (const LayerTable::Layer& layer : stack.layers) {
        add_line(layer, layer.number, row_height);
    }
    header.end = height;
    height += px(6);
    add_line(stack.all_layers, "*", px(26));
    height += px(6);
}

void LayerLayout::add_outside(const LayerTable& table, int width) {
    const int top = height;
    const int room = width - px(kLayerCellsLeft + kLayerMargin) + px(5);
    const int across = std::clamp(room / px(110), 1, static_cast<int>(table.outside.size()));
    const int pitch = std::min(room / across, px(220));
    for (int index = 0; const LayerTable::Outside& each : table.outside) {
        const int column = index++ % across;
        height += column == 0 ? px(42) : 0;
        boxes.push_back(
            {.kind = Kind::Outside,
             .rect = {px(kLayerCellsLeft) + (column * pitch), height - px(20), pitch - px(5), px(20)},
             .total = &each.total,
             .name = qstr(each.module),
             .label = each.title});
    }
    height += px(3);
    outside = {px(kLayerMargin), top, width - px(2 * kLayerMargin), height - top};
}

}  // namespace ckptscope::ui
