#pragma once

#include <QRect>

#include "ui/compare/layer_table.h"

namespace ckptscope::ui {

/// Where the parts of a `LayerTable` are drawn. The y axis starts at the top of the part that scrolls.
struct LayerLayout {
    enum class Kind : std::uint8_t { Module, Vectors, Outside, WholeLayer, AllLayers, WholeStack };

    struct Box {
        Kind kind = Kind::Module;
        QRect rect;
        const ChangeTotal* total = nullptr;
        /// "model.layers.17.mlp.down_proj"
        QString name;
        /// The layer's number beside a whole layer, or the title above a weight outside the layers.
        QString label;

        /// A cell is coloured and can be selected. The other boxes total several cells.
        bool is_a_cell() const { return kind <= Kind::Outside; }
    };
    /// The column titles of a stack.
    struct Header {
        const LayerTable::Stack* stack = nullptr;
        QRect rect;
        /// For each column, a rectangle as high as the row of titles.
        std::vector<QRect> titles;
        /// The columns are too narrow for level text.
        bool is_upright = false;
        /// Where the stack's last layer ends.
        int end = 0;
    };

    LayerLayout() = default;
    /// Makes the rows as high as `room` allows. They may still need more.
    LayerLayout(const LayerTable& table, const QSize& room);

    /// From the top down, and from left to right.
    std::vector<Box> boxes;
    std::vector<Header> headers;
    /// The part for the weights outside the layers. Empty if there are none.
    QRect outside;
    int height = 0;

private:
    void add_all(const LayerTable& table, int width, int row_height);
    void add_header(const LayerTable::Stack& stack, int width, bool is_named);
    void add_layers(const LayerTable::Stack& stack, int width, int row_height);
    void add_outside(const LayerTable& table, int width);
};

}  // namespace ckptscope::ui
