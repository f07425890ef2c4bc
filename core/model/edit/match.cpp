#include "core/model/edit/match.h"

#include <fmt/format.h>

#include <array>

#include "core/base/text.h"

namespace ckptscope {

void Match::refuse(Fit why, std::string phrase, Hint advice) {
    fit = why;
    remark = std::move(phrase);
    hint = std::move(advice);
    result = nullptr;
}

std::string Match::verdict() const {
    constexpr std::array<std::string_view, 5> kWords = {"Fits", "Overlaps", "Fits", "Stays as it is",
                                                        "Set to zero"};
    if (is_refused()) {
        return "Refused: " + remark;
    }
    std::string text = words ? words->text() : std::string(kWords.at(static_cast<std::size_t>(fit)));
    text += remark.empty() ? "" : ", " + remark;
    if (result && not_finite_after > 0) {
        return fmt::format("{}, leaves {} NaN or Inf", text, grouped(not_finite_after));
    }
    if (!result && not_finite_in_source > 0) {
        return fmt::format("{}, brings {} NaN or Inf", text, grouped(not_finite_in_source));
    }
    return not_finite_before > 0 && fit != Match::Fit::Overlap
               ? fmt::format("{}, {} {} NaN or Inf", text, fit == Match::Fit::Kept ? "keeps" : "clears",
                             grouped(not_finite_before))
               : text;
}

std::string NotFiniteForecast::text() const {
    if (!not_finite.empty()) {
        return fmt::format("The result holds NaN or Inf, in {}.", listed(not_finite));
    }
    if (is_all_read && unchecked > 0) {
        return fmt::format(
            "What is restored holds no NaN or Inf. The rest, {}, has not been read and may hold some.",
            count_of(unchecked, "variable"));
    }
    return is_all_read ? "The result holds no NaN or Inf."
                       : "Not all of the result could be read, so it may still hold NaN or Inf.";
}

std::string_view name_of(Match::Fit fit) {
    constexpr auto kNames = std::to_array<std::string_view>({"fits", "overlaps", "rows", "kept", "zeroed",
                                                             "missing", "mismatch", "damaged", "needs_ids",
                                                             "unmatched", "other_vocabulary", "undecided"});
    return kNames.at(static_cast<std::size_t>(fit));
}

}  // namespace ckptscope
