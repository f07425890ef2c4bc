#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "core/analysis/scan/kernels/widener.h"
#include "core/model/checkpoint/variable.h"
#include "core/model/results/outcome.h"

namespace ckptscope {

/// What to read: a variable, and optionally an earlier version of the same shape, read alongside it.
struct ScanItem {
    const Variable* variable = nullptr;
    const Variable* before = nullptr;
    /// Further versions. Each is read once, and takes the place of `variable` as that becomes `before`.
    std::vector<const Variable*> later;
    /// The tally ignores where values lie, so many or compressed pieces can be read one after another.
    bool is_unordered = false;

    /// The earliest comes first.
    std::vector<const Variable*> versions() const;
};

/// Some consecutive elements of an item, in row-major order.
struct Block {
    /// The row-major position of the first element. It means nothing for an item that `is_unordered`.
    std::uint64_t position = 0;
    /// 0 if `values` are those of the item's `variable`, and 1 for the first of `later`.
    std::size_t version = 0;
    Values values{DType::Opaque};
    /// Empty unless the item has an earlier variable.
    Values before{DType::Opaque};
    Widener widener;
    Widener before_widener;
};

/// Reads variables once, on all cores and in bounded memory, and checks their checksums in the same pass. The
/// work is cut into segments that do not depend on the number of cores, so neither do the results.
class Scan {
public:
    /// The items' variables must outlive the scan.
    explicit Scan(std::vector<ScanItem> items);

    /// Accumulates each item. A `Tally` has `add(Block&)`, and `merge(const Tally&)` to append the next
    /// tally. `start(item)` returns an empty one.
    template <typename Start, typename Tally = std::invoke_result_t<Start, std::size_t>>
    std::vector<Outcome<Tally>> tally(const Start& start, JobContext& job) const {
        std::vector<Tally> parts;
        parts.reserve(segments_.size());
        for (const Segment& segment : segments_) {
            parts.push_back(start(segment.item));
        }
        std::map<std::size_t, Error> failures =
            run([&parts](std::size_t segment, Block& block) { parts[segment].add(block); },
                [&](std::size_t segment) { parts[segment] = start(segments_[segment].item); }, job);
        std::vector<Outcome<Tally>> outcomes;
        outcomes.reserve(items_.size());
        for (std::size_t segment = 0; outcomes.size() < items_.size();) {
            const std::size_t item = outcomes.size();
            Outcome<Tally>& outcome = outcomes.emplace_back(Outcome<Tally>{.value = start(item)});
            for (; segment < segments_.size() && segments_[segment].item == item; ++segment) {
                outcome.value.merge(parts[segment]);
            }
            if (auto failure = failures.extract(item)) {
                const Error& error = failure.mapped();
                outcome.failure = error.problem();
                outcome.is_io_error =
                    error.kind() == Error::Kind::InputOutput || error.kind() == Error::Kind::Forbidden;
            }
        }
        return outcomes;
    }

private:
    struct Segment {
        std::size_t item = 0;
        /// One box, or several whole pieces of an item that `is_unordered`.
        std::vector<Box> boxes;
    };
    using Visit = std::function<void(std::size_t segment, Block&)>;

    /// Returns the failures by item. `clear` empties the tally of a segment that is read again.
    std::map<std::size_t, Error> run(const Visit& visit,
                                     const std::function<void(std::size_t segment)>& clear,
                                     JobContext& job) const;
    std::map<std::size_t, Error> read(const std::vector<std::size_t>& segments, const Visit& visit,
                                      Checksums checksums, DeferredChecks& deferred, JobContext& job) const;
    void read_box(std::size_t segment, const Box& box, const Visit& visit, Block& block,
                  ReadContext& context) const;
    std::vector<Extent> extents_of(std::size_t segment) const;
    void check(const DeferredChecks& deferred, std::map<std::size_t, Error>& failures, JobContext& job) const;

    std::vector<ScanItem> items_;
    std::vector<Segment> segments_;
};

}  // namespace ckptscope
