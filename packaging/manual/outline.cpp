#include "packaging/manual/outline.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "app/cli/usage.h"
#include "app/desktop/options.h"
#include "core/base/text.h"

namespace ckptscope::manual {
namespace {

bool names_a_path(std::string_view placeholder) {
    constexpr std::array<std::string_view, 8> kPaths = {"CHECKPOINT", "FILE", "FOLDER", "OTHER",
                                                        "OUT",        "PATH", "RUN",    "SOURCE"};
    return std::ranges::find(kPaths, split(placeholder, '.').front()) != kPaths.end();
}

/// CLI11 gives a type and its checks as one text: "mod|div", "TEXT:{light,dark}" or "UINT:UINT in [1 - 9]".
void read_type(std::string_view type, Argument& argument) {
    const std::vector<std::string_view> parts = split(type, ':');
    argument.placeholder = parts.front();
    std::vector<std::string_view> choices;
    if (const std::string_view check = parts.back(); check.starts_with('{')) {
        choices = split(check.substr(1, check.size() - 2), ',');
    } else if (type.find('|') != std::string_view::npos) {
        choices = split(type, '|');
    }
    argument.choices.assign(choices.begin(), choices.end());
}

Argument outline_of(const CLI::Option& option) {
    Argument argument{.help = option.get_description(),
                      .is_required = option.get_required(),
                      .repeats = option.get_multi_option_policy() == CLI::MultiOptionPolicy::TakeAll ||
                                 option.get_expected_max() > 1};
    for (const std::string& letter : option.get_snames()) {
        argument.spellings.push_back("-" + letter);
    }
    for (const std::string& word : option.get_lnames()) {
        argument.spellings.push_back("--" + word);
    }
    if (argument.spellings.empty()) {
        argument.placeholder = option.get_name(true);
    } else if (option.get_items_expected_max() > 0) {
        read_type(option.get_type_name(), argument);
        if (!option.get_default_str().empty()) {
            argument.help += "; by default " + option.get_default_str();
        }
    }
    argument.is_path = names_a_path(argument.placeholder);
    return argument;
}

Command outline_of(const CLI::App& app) {
    Command command{.name = app.get_name(), .summary = app.get_description()};
    for (const CLI::Option* option : app.get_options()) {
        Argument argument = outline_of(*option);
        (argument.spellings.empty() ? command.positionals : command.options).push_back(std::move(argument));
    }
    for (const CLI::App* inner : app.get_subcommands({})) {
        if (!inner->get_name().empty()) {
            command.commands.push_back(outline_of(*inner));
            continue;
        }
        // A command without a name is a group of options, with a --help of its own.
        for (const CLI::Option* option : inner->get_options()) {
            if (option != inner->get_help_ptr()) {
                command.options.push_back(outline_of(*option));
                command.options.back().is_alternative = inner->get_require_option_min() == 1;
            }
        }
    }
    // Both programs treat extra arguments as more paths.
    if (app.get_allow_extras()) {
        if (command.positionals.empty()) {
            command.positionals.push_back(
                {.placeholder = "PATH", .help = cli::kCheckpointHelp, .is_path = true});
        }
        command.positionals.back().repeats = true;
    }
    return command;
}

}  // namespace

std::vector<Command> outline_programs() {
    CLI::App window;
    desktop::Options options;
    desktop::declare_options(window, options);
    std::vector<Command> programs = {outline_of(window)};
    cli::visit_usage([&programs](const CLI::App& app) { programs.push_back(outline_of(app)); });
    return programs;
}

}  // namespace ckptscope::manual
