#pragma once

#include <algorithm>

#include "core/base/text.h"

namespace ckptscope::tensorflow {

/// `node`, `node:3` or `^node`, and in a function `node:output_name:3`. It points into the parsed text.
struct Input {
    std::string_view node;
    std::string_view output_name;
    std::size_t output = 0;
    bool is_control = false;

    static Input parse(std::string_view text) {
        const bool is_control = text.starts_with('^');
        text.remove_prefix(is_control ? 1 : 0);
        const std::size_t first = text.find(':');
        if (first == std::string_view::npos) {
            return {.node = text, .is_control = is_control};
        }
        const std::size_t last = text.rfind(':');
        return {.node = text.substr(0, first),
                .output_name = text.substr(first + 1, std::max(last, first + 1) - first - 1),
                .output = parse_number<std::size_t>(text.substr(last + 1)).value_or(0),
                .is_control = is_control};
    }
};

}  // namespace ckptscope::tensorflow
