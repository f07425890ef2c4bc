#pragma once

#include "core/analysis/scan/scan.h"
#include "core/model/results/row_survey.h"

namespace ckptscope {

/// Accumulates a `RowSurvey` during a `Scan`. Its first and last row stay open, since a segment may hold only
/// a part of them.
class RowTally {
public:
    RowTally() = default;
    /// It ranks the `most` rows that moved farthest.
    RowTally(const Variable& variable, std::size_t most);

    void add(Block& block);
    void merge(const RowTally& next);
    RowSurvey finish() const;

private:
    struct Row {
        std::uint64_t number = 0;
        long double squares = 0;
        /// The position of its first NaN or Inf.
        std::optional<std::uint64_t> not_finite;
    };

    template <typename T>
    void add_rows(const Block& block, std::size_t first, std::span<const T> values,
                  std::span<const T> before);
    /// One value at a time, for NaN and for what a double cannot hold. The values lie in one row.
    void add_exactly(const Block& block, std::size_t first, std::size_t count);
    /// A row whose squares sum to less cannot be ranked.
    double least_ranked() const;
    void append(const Row& row);
    void close_last();
    void rank(const RowSurvey::Moved& moved);
    void note(const RowSurvey::Band& band);

    std::uint64_t width_ = 1;
    std::size_t most_ = 0;
    std::optional<Row> first_;
    RowSurvey closed_;
    std::optional<Row> last_;
};

}  // namespace ckptscope
