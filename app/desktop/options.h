#pragma once

#include <string>
#include <variant>
#include <vector>

namespace ckptscope::desktop {

struct Options {
    std::vector<std::string> paths;
    std::string sample;
    std::string view;
    std::string select;
    std::string theme;
    std::string screenshot;
    /// Both 0 unless a size was given.
    int width = 0;
    int height = 0;
};

/// The options, or the exit status after help or a mistake has been printed.
std::variant<Options, int> parse_options(int argc, const char* const* argv);

}  // namespace ckptscope::desktop
