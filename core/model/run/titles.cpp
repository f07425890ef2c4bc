#include "core/model/run/titles.h"

#include <re2/re2.h>

#include "core/base/host_path.h"
#include "core/base/path.h"

namespace ckptscope {

std::string telling_part_of(std::string_view path) {
    static const RE2 usual(
        R"((?i)(.*[^/:])/(?:checkpoints?|ckpts?|saves|saved_models?|weights|variables|)"
        R"((?:pytorch_|adapter_|diffusion_pytorch_|tf_)?model|)"
        R"((?:(?:pytorch_|adapter_|diffusion_pytorch_)?model|weights|checkpoint|ckpt|model_state)\.(?:safetensors|bin|pth?|ckpt|npz|pdparams)(?:\.index\.json)?))",
        RE2::Latin1);
    static const RE2 snapshot(R"((.*/models--[^/]+)/snapshots/[0-9a-f]+)", RE2::Latin1);
    std::string telling(path);
    for (std::string shorter;
         RE2::FullMatch(telling, usual, &shorter) || RE2::FullMatch(telling, snapshot, &shorter);) {
        telling = shorter;
    }
    return telling;
}

std::string title_of_path(std::string_view path) {
    static const RE2 cached(R"(^models--(.+?)--)", RE2::Latin1);
    std::string title(base_name(telling_part_of(path)));
    RE2::Replace(&title, cached, R"(\1/)");
    return title;
}

std::string with_host(std::string_view title, std::string_view path) {
    return std::string(title) + (is_on_a_host(path) ? " on " + host_title_of(path) : "");
}

}  // namespace ckptscope
