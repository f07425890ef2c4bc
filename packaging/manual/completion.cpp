#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "packaging/manual/outline.h"

namespace ckptscope::manual {
namespace {

std::string function_for(const Command& program) {
    std::string name = "_" + program.name;
    std::ranges::replace(name, '-', '_');
    return name;
}

std::string escaped(std::string_view text, std::string_view special) {
    std::string result;
    for (const char character : text) {
        result += special.find(character) == std::string_view::npos ? "" : "\\";
        result += character;
    }
    return result;
}

/// Quotes the text as one zsh or fish word, with no expansion.
std::string literal(std::string_view text, std::string_view special) {
    return "\"" + escaped(text, special) + "\"";
}

constexpr std::string_view kBash = R"sh({function}() {{
    local current=$2 previous=$3 command=
    # Bash makes three words of --option=value.
    if [[ ${{COMP_WORDS[COMP_CWORD]}} == = ]]; then
        current=
    elif [[ $previous == = ]]; then
        previous=${{COMP_WORDS[COMP_CWORD - 2]}}
    fi
    local commands='{commands}' words
    if [[ $commands ]] && ((COMP_CWORD > 1)); then
        command=${{COMP_WORDS[1]}}
    fi
    COMPREPLY=()
    case $command:$previous in
{values}        *)
            if [[ $current == -* ]]; then
                case $command in
{options}                esac
            elif [[ $commands && ! $command ]]; then
                words=$commands
            else
                compopt -o default
            fi
            ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "${{words-}}" -- "$current")
}}

complete -F {function} {program}
)sh";

std::string zsh_value(const Argument& argument) {
    const std::string action =
        argument.choices.empty() ? " " : fmt::format("({})", fmt::join(argument.choices, " "));
    return fmt::format(":{}:{}", escaped(argument.placeholder, ":"), argument.is_path ? "_files" : action);
}

/// The `_arguments` call, with one word per line.
std::string zsh_arguments(const Command& command, std::string_view indent) {
    std::vector<std::string> specs;
    for (const Argument& option : command.options) {
        for (const std::string& spelling : option.spellings) {
            specs.push_back(fmt::format("{}{}{}[{}]{}", option.repeats ? "*" : "", spelling,
                                        option.takes_value() ? "=" : "", escaped(option.help, "[]\\"),
                                        option.takes_value() ? zsh_value(option) : ""));
        }
    }
    for (const Argument& positional : command.positionals) {
        specs.push_back((positional.repeats ? "*" : "") + zsh_value(positional));
    }
    if (!command.commands.empty()) {
        std::vector<std::string> names;
        names.reserve(command.commands.size());
        for (const Command& inner : command.commands) {
            names.push_back(inner.name + "\\:" + literal(inner.summary, "\"$`\\"));
        }
        specs.push_back(fmt::format(":COMMAND:(({}))", fmt::join(names, " ")));
    }
    std::string call = fmt::format("{}_arguments -S", indent);
    for (const std::string& spec : specs) {
        call += fmt::format(" \\\n{}    {}", indent, literal(spec, "\"$`\\"));
    }
    return call + "\n";
}

std::string fish_options(const std::string& start, const Command& command) {
    std::string lines;
    for (const Argument& option : command.options) {
        lines += start;
        for (const std::string& spelling : option.spellings) {
            lines += spelling.starts_with("--") ? " -l " + spelling.substr(2) : " -s " + spelling.substr(1);
        }
        if (option.takes_value()) {
            lines += option.is_path ? " -r -F" : " -x";
        }
        if (!option.choices.empty()) {
            lines += fmt::format(" -a '{}'", fmt::join(option.choices, " "));
        }
        lines += " -d " + literal(option.help, "\"$\\") + "\n";
    }
    return lines;
}

}  // namespace

std::string bash_completion(const Command& program) {
    std::string values;
    std::string options;
    const auto add = [&](const std::string& name, const Command& command) {
        std::vector<std::string> spellings;
        for (const Argument& option : command.options) {
            spellings.insert(spellings.end(), option.spellings.begin(), option.spellings.end());
            if (option.takes_value()) {
                values +=
                    fmt::format("        {}:{}) {} ;;\n", name, option.spellings.back(),
                                option.is_path ? "compopt -o default"
                                               : fmt::format("words='{}'", fmt::join(option.choices, " ")));
            }
        }
        options += fmt::format("                    '{}') words='{}' ;;\n", name, fmt::join(spellings, " "));
    };
    add("", program);
    std::vector<std::string> names;
    for (const Command& command : program.commands) {
        add(command.name, command);
        names.push_back(command.name);
    }
    return fmt::format(kBash, fmt::arg("function", function_for(program)), fmt::arg("program", program.name),
                       fmt::arg("commands", fmt::to_string(fmt::join(names, " "))),
                       fmt::arg("values", values), fmt::arg("options", options));
}

std::string zsh_completion(const Command& program) {
    std::string script = fmt::format("#compdef {}\n\n", program.name);
    if (program.commands.empty()) {
        return script + zsh_arguments(program, "");
    }
    script += "if ((CURRENT == 2)); then\n" + zsh_arguments(program, "    ") + "    return\nfi\n\n";
    script += "shift words\n((CURRENT--))\ncase $words[1] in\n";
    for (const Command& command : program.commands) {
        script += fmt::format("    {})\n{}        ;;\n", command.name, zsh_arguments(command, "        "));
    }
    return script + "esac\n";
}

std::string fish_completion(const Command& program) {
    const std::string start = "complete -c " + program.name;
    if (program.commands.empty()) {
        return fish_options(start, program);
    }
    // Only the first word counts as a command: a later one may be a path with the same name.
    const std::string test = "_" + function_for(program) + "_is_in";
    std::string script = fmt::format(
        "function {}\n    set -l words (commandline -opc)\n    test \"$words[2]\" = \"$argv[1]\"\nend\n\n",
        test);
    script += fish_options(fmt::format("{} -n {}", start, test), program);
    for (const Command& command : program.commands) {
        script += fmt::format("\n{} -n {} -f -a {} -d {}\n", start, test, command.name,
                              literal(command.summary, "\"$\\"));
        script += fish_options(fmt::format("{} -n '{} {}'", start, test, command.name), command);
    }
    return script;
}

}  // namespace ckptscope::manual
