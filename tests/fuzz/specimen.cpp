#include "tests/fuzz/specimen.h"

#include <algorithm>

namespace ckptscope::test {

const Specimens& all_specimens() {
    static const Specimens all = [] {
        Specimens joined;
        for (const auto make : {tensorflow_specimens, paddle_specimens, pytorch_specimens, rank_specimens,
                                reply_specimens, model_file_specimens, other_specimens}) {
            std::ranges::move(make(), std::back_inserter(joined));
        }
        return joined;
    }();
    return all;
}

std::optional<FuzzInput> FuzzInput::parse(std::string_view file) {
    const std::size_t end = file.find('\n');
    const auto found = std::ranges::find(all_specimens(), file.substr(0, end), &Specimen::name);
    if (end == std::string_view::npos || found == all_specimens().end()) {
        return std::nullopt;
    }
    return FuzzInput{.specimen = &*found, .bytes = std::string(file.substr(end + 1))};
}

}  // namespace ckptscope::test
