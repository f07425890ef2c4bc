#pragma once

#include <string>
#include <variant>
#include <vector>

namespace CLI {
class App;
}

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

/// The man page and the shell completions are also generated from these declarations.
void declare_options(CLI::App& app, Options& options);

/// Returns the options, or an exit status after printing help or a usage error.
std::variant<Options, int> parse_options(int argc, const char* const* argv);

}  // namespace ckptscope::desktop
