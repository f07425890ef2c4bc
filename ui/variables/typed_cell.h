#pragma once

#include <QString>

#include "ui/variables/value_grid.h"

namespace ckptscope::ui {

/// The cell that the numbers in the Cell box mean. A range such as "10–12", or a list of three rows or more,
/// leads to its first row. Negative numbers count from the end.
ValueGrid::Position typed_cell(QString text, const Plane& plane);

}  // namespace ckptscope::ui
