#include "core/model/checkpoint/weights_or_data.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "core/base/text.h"

namespace ckptscope {

bool is_named_as_a_save(std::string_view name) {
    constexpr std::array<std::string_view, 5> kWords = {"ckpt", "checkpoint", "weight", "param", "snapshot"};
    return std::ranges::any_of(kWords, [lower = lower_case(name)](std::string_view word) {
        return lower.find(word) != std::string::npos;
    });
}

bool has_weights(const Checkpoint& checkpoint) {
    static const RE2 of_a_model(
        R"((?i)[./](?:weight|bias|kernel|[wb]_\d)|state_dict|optimizer|(?:^|/)params/|(?:^|[^a-z])(?:conv|dense|fc|lora)(?:[^a-z]|$))",
        RE2::Latin1);
    static const RE2 weight(R"((?i)weight|kernel|(?:^|[./_])w_?\d*$)", RE2::Latin1);
    static const RE2 bias(R"((?i)bias|(?:^|[./_])b_?\d*$)", RE2::Latin1);
    const auto has = [&checkpoint](const RE2& pattern) {
        return std::ranges::any_of(checkpoint.variables, [&pattern](const Variable& variable) {
            return RE2::PartialMatch(variable.name, pattern);
        });
    };
    return has(of_a_model) || (has(weight) && has(bias));
}

}  // namespace ckptscope
