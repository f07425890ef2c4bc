#pragma once

#include <QString>

#include <vector>

#include "core/backend/backend.h"
#include "core/model/tensor/plane.h"
#include "ui/style/theme.h"

namespace ckptscope::ui {

/// A window of a variable's values, as text.
struct GridCells {
    struct Value {
        QString text;
        /// The full value, or the reason why it cannot be read.
        QString exact;
        Tone tone = Tone::Plain;
    };

    /// Reads as much of the window as possible. A lost slice affects only its own cells.
    static GridCells read(const Backend& backend, const VariableRef& variable, const Plane& plane,
                          const Window& window, JobContext& job);

    /// Null outside the window.
    const Value* at(std::uint64_t row, std::uint64_t column) const {
        return window.contains(row, column)
                   ? &values[((row - window.top) * window.columns) + (column - window.left)]
                   : nullptr;
    }

    Window window;
    std::vector<Value> values;
    /// The checksum was skipped, because the piece is too large to check just for viewing.
    bool is_unchecked = false;
};

}  // namespace ckptscope::ui
