#pragma once

#include "ui/restore/restore_choices.h"
#include "ui/widgets/cell_model.h"

// What the table of the Restore dialog says about a variable that has a pick.
namespace ckptscope::ui {

/// The first refused one among its match and those of its slots. Null if there is none.
const Match* refusal_of(const RestoreChoices& choices, Restorables::Item item);

/// Its name, and a note such as "+ 2 Adam slots".
Cell restored_name_cell(const RestoreChoices& choices, Restorables::Item item);
Cell restored_rows_cell(const RestoreChoices& choices, Restorables::Item item);
Cell restored_verdict_cell(const RestoreChoices& choices, Restorables::Item item);

/// "Only the 4 NaN rows", or without a number if `count` is 0.
QString not_finite_rows_title(std::uint64_t count, bool is_keyed);

}  // namespace ckptscope::ui
