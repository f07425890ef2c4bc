#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ckptscope {

/// The rows of a variable that changed most, or hold NaN or Inf. A row is an index on the first axis.
struct RowSurvey {
    struct Moved {
        std::uint64_t row = 0;
        /// The norm of the row's change, over the elements that are finite in both saves.
        double l2 = 0;
    };
    struct Band {
        std::uint64_t first = 0;
        std::uint64_t count = 0;
        /// The row-major position of its first NaN or Inf.
        std::uint64_t position = 0;
    };

    /// The largest change comes first. Unchanged rows are never listed.
    std::vector<Moved> moved;
    std::uint64_t moved_rows = 0;
    /// The first ranges of rows that hold NaN or Inf. `not_finite_rows` counts all such rows.
    std::vector<Band> not_finite;
    std::uint64_t not_finite_rows = 0;

    /// Example: "3, 10–12, 4242 and 40 more". Without thousands separators, so that it reads as a list.
    std::string not_finite_text(std::size_t most_bands = 4) const;
};

}  // namespace ckptscope
