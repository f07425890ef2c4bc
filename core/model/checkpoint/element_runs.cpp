#include "core/model/checkpoint/element_runs.h"

namespace ckptscope {

bool holds_elements_in_order(const Source& source, const std::vector<Extent>& extents) {
    JobContext job;
    ReadContext context(job);
    try {
        return source.element_bytes(context) == extents;
    } catch (const Error&) {
        return false;
    }
}

std::vector<ElementRun> element_runs(const Source& source, DType dtype, std::uint64_t count) {
    const std::vector<Extent> extents = source.extents();
    if (extents.size() < 2 || !is_numeric(dtype)) {
        return {};
    }
    const std::size_t width = width_of(dtype);
    std::vector<ElementRun> runs;
    runs.reserve(extents.size());
    std::uint64_t reached = 0;
    for (const Extent& extent : extents) {
        if (extent.length % width != 0 || extent.length / width > count - reached) {
            return {};
        }
        runs.push_back({.extent = extent, .first = reached, .count = extent.length / width});
        reached = runs.back().end();
    }
    if (reached != count || !holds_elements_in_order(source, extents)) {
        return {};
    }
    return runs;
}

Box rows_around(const Box& box, std::uint64_t first, std::uint64_t count) {
    const std::uint64_t row_length = box.count() / box.shape[0];
    Box rows = box;
    rows.start[0] += first / row_length;
    rows.shape[0] = ((first + count - 1) / row_length) + 1 - (first / row_length);
    return rows;
}

}  // namespace ckptscope
