#include "core/model/run/trainings.h"

#include <re2/re2.h>

#include "core/model/run/numbered_name.h"

namespace ckptscope {

std::string version_in_name(std::string_view name) {
    static const RE2 suffix(R"(-v(\d+)\.ckpt$)", RE2::Latin1);
    std::string version;
    return RE2::PartialMatch(name, suffix, &version) ? version : "0";
}

std::string version_suffix(std::string_view version) {
    return std::string("/v").append(version);
}

std::string version_of(const Save& save) {
    const std::size_t suffix = save.pattern.rfind("/v");
    return suffix != std::string::npos ? save.pattern.substr(suffix + 2) : version_in_name(save.name);
}

std::string training_of(const Save& save) {
    return training_named_by(save.pattern.empty() ? NumberedName(save.name).pattern() : save.pattern);
}

bool are_of_different_trainings(const Save& one, const Save& other) {
    const bool have_other_weights =
        !one.weight_sizes.empty() && !other.weight_sizes.empty() && one.weight_sizes != other.weight_sizes;
    // A name such as `best.pt` fits any training.
    const auto is_vague = [](const Save& save) { return save.pattern.empty() && training_of(save).empty(); };
    const bool have_other_names =
        !is_vague(one) && !is_vague(other) &&
        (training_of(one) != training_of(other) || version_of(one) != version_of(other));
    return (one.pattern != other.pattern || one.pattern.empty()) && (have_other_weights || have_other_names);
}

}  // namespace ckptscope
