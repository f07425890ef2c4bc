#include "core/model/results/row_survey.h"

#include <fmt/format.h>

#include "core/base/text.h"

namespace ckptscope {

std::string RowSurvey::not_finite_text(std::size_t most_bands) const {
    std::vector<std::string> parts;
    std::uint64_t named = 0;
    for (const Band& band : std::span(not_finite).first(std::min(not_finite.size(), most_bands))) {
        parts.push_back(band.count > 1 ? fmt::format("{}–{}", band.first, band.first + band.count - 1)
                                       : std::to_string(band.first));
        named += band.count;
    }
    if (named < not_finite_rows) {
        parts.push_back(grouped(not_finite_rows - named) + " more");
    }
    return listed(parts, parts.size());
}

}  // namespace ckptscope
