#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ckptscope {

/// Where in a variable something happened. A row is an index on the first axis.
struct RowSurvey {
    struct Moved {
        std::uint64_t row = 0;
        /// Of the change, over the places where both are finite.
        double l2 = 0;
    };
    struct Band {
        std::uint64_t first = 0;
        std::uint64_t count = 0;
        /// The row-major position of its first NaN or Inf.
        std::uint64_t position = 0;
    };

    /// The farthest first. Rows that did not move are never among them.
    std::vector<Moved> moved;
    std::uint64_t moved_rows = 0;
    /// The first runs of rows that hold NaN or Inf, of `not_finite_rows` in all.
    std::vector<Band> not_finite;
    std::uint64_t not_finite_rows = 0;

    /// "3, 10 – 12 and 40 more"
    std::string not_finite_text(std::size_t most_bands = 4) const;
};

}  // namespace ckptscope
