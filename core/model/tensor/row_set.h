#pragma once

#include <cstdint>
#include <deque>
#include <string_view>
#include <vector>

namespace ckptscope {

/// Row numbers, ids or keys. It takes about 10 bytes for each one that is not part of a range.
class RowSet {
public:
    /// Both ends are included.
    struct Range {
        std::int64_t first = 0;
        std::int64_t last = 0;
    };

    RowSet() = default;
    /// They may come in any order, and may overlap.
    RowSet(std::deque<std::int64_t> singles, std::vector<Range> ranges);

    /// Parses "3,17,100:200", in which 200 is not included, or the same as a script or a spreadsheet writes
    /// it. Throws `Error::Kind::BadRequest` for a mistake, and for a list without a number.
    static RowSet parse(std::string_view text);

    bool contains(std::int64_t row) const;
    bool empty() const { return singles_.empty() && ranges_.empty(); }
    std::uint64_t size() const;
    /// The lowest and the highest. The set must not be empty.
    Range bounds() const;

private:
    bool is_in_a_range(std::int64_t row) const;
    std::size_t hash_of(std::int64_t row) const;

    /// Both ascend, and no row is in them twice.
    std::deque<std::int64_t> singles_;
    std::vector<Range> ranges_;
    /// A Bloom filter of the singles. Most rows are not in the set, and a search of millions is slow.
    std::vector<bool> filter_ = {false};
};

}  // namespace ckptscope
