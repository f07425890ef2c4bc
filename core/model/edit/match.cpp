#include "core/model/edit/match.h"

#include <fmt/format.h>

#include <array>

#include "core/base/text.h"

namespace ckptscope {

std::string Match::verdict() const {
    constexpr std::array<std::string_view, 4> kWords = {"Fits", "Overlaps", "Stays as it is", "Set to zero"};
    if (is_refused()) {
        return "Refused: " + remark;
    }
    std::string text(kWords.at(static_cast<std::size_t>(fit)));
    text += remark.empty() ? "" : ", " + remark;
    if (not_finite_in_source > 0) {
        return fmt::format("{}, brings {} NaN or Inf", text, grouped(not_finite_in_source));
    }
    return not_finite_before > 0 && fit != Match::Fit::Overlap
               ? fmt::format("{}, {} {} NaN or Inf", text, fit == Match::Fit::Kept ? "keeps" : "clears",
                             grouped(not_finite_before))
               : text;
}

std::string_view name_of(Match::Fit fit) {
    constexpr std::array<std::string_view, 9> kNames = {
        "fits", "overlaps", "kept", "zeroed", "missing", "mismatch", "damaged", "needs_ids", "unmatched"};
    return kNames.at(static_cast<std::size_t>(fit));
}

}  // namespace ckptscope
