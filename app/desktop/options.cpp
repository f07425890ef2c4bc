#include "app/desktop/options.h"

#include <CLI/CLI.hpp>

#include "core/base/text.h"

namespace ckptscope::desktop {
namespace {

std::vector<std::string> paths_among(std::vector<std::string> arguments) {
    const auto options_end = std::ranges::find(arguments, "--");
    const auto unknown = std::find_if(arguments.begin(), options_end,
                                      [](const std::string& word) { return word.starts_with('-'); });
    if (unknown != options_end) {
        throw CLI::ExtrasError({*unknown});
    }
    std::erase(arguments, "--");
    return arguments;
}

}  // namespace

void declare_options(CLI::App& app, Options& options) {
    app.name("ckptscope");
    app.description("Browse machine-learning checkpoints, without the framework.");
    app.set_version_flag("--version", "ckptscope " CKPTSCOPE_VERSION);
    // CLI11 would read a positional `[a,b]` as a list, so paths are taken from the extra arguments.
    app.allow_extras();
    app.footer("Each other argument is a PATH: a run folder, a prefix, or any one file of a checkpoint.");
    app.add_option("--sample", options.sample, "Open a temporary copy of a sample run")
        ->check(CLI::IsMember({"click-model", "language-model", "feed-model", "review-model"}));
    app.add_option("--view", options.view, "The view to start in")
        ->check(CLI::IsMember({"variables", "shards", "history", "compare", "details", "embeddings", "graph",
                               "runs", "curves"}));
    app.add_option("--select", options.select, "The variable to select")->type_name("NAME");
    app.add_option("--theme", options.theme, "The colour theme")->check(CLI::IsMember({"light", "dark"}));
    app.add_option("--screenshot", options.screenshot,
                   "Save a screenshot once everything has been read, then exit")
        ->type_name("FILE.png");
    app.add_option("--size", "The window's size, as in 1280x720")
        ->type_name("WxH")
        ->each([&options](const std::string& text) {
            constexpr int kLongestSide = 16384;
            const std::vector<std::string_view> sides = split(text, 'x');
            options.width = parse_number<int>(sides.front()).value_or(0);
            options.height = sides.size() == 2 ? parse_number<int>(sides.back()).value_or(0) : 0;
            if (std::min(options.width, options.height) < 1 ||
                std::max(options.width, options.height) > kLongestSide) {
                throw CLI::ValidationError("a size is a width and a height, as in 1280x720");
            }
        });
}

std::variant<Options, int> parse_options(int argc, const char* const* argv) {
    Options options;
    CLI::App app;
    declare_options(app, options);
    try {
        app.parse(argc, argv);
        options.paths = paths_among(app.remaining());
        if (!options.sample.empty() && !options.paths.empty()) {
            throw CLI::ExcludesError("--sample", "PATH");
        }
    } catch (const CLI::Success& answer) {
        return app.exit(answer);
    } catch (const CLI::ParseError& mistake) {
        std::cerr << "ckptscope: " << printable(mistake.what()) << ". --help shows the usage.\n";
        return 2;
    }
    return options;
}

}  // namespace ckptscope::desktop
