#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <string>
#include <string_view>
#include <vector>

#include "packaging/manual/outline.h"

namespace ckptscope::manual {
namespace {

/// Unescaped, these would be typeset as characters that cannot be pasted into a shell.
std::string roff(std::string_view text) {
    std::string escaped = text.starts_with('.') ? "\\&" : "";
    for (const char character : text) {
        switch (character) {
            case '\\': escaped += "\\e"; break;
            case '-': escaped += "\\-"; break;
            case '\'': escaped += "\\(aq"; break;
            case '`': escaped += "\\(ga"; break;
            default: escaped += character;
        }
    }
    return escaped;
}

std::string bold(std::string_view text) {
    return fmt::format("\\fB{}\\fR", roff(text));
}

std::string sentence(const std::string& text) {
    return roff(text.ends_with('.') ? text : text + ".") + "\n";
}

/// "-y, --yes", "--csv FILE" or "PATH..."
std::string term(const Argument& argument) {
    std::vector<std::string> spellings(argument.spellings.size());
    std::ranges::transform(argument.spellings, spellings.begin(), bold);
    std::vector<std::string> choices(argument.choices.size());
    std::ranges::transform(argument.choices, choices.begin(), bold);
    const std::string value = choices.empty() ? fmt::format("\\fI{}\\fR", roff(argument.placeholder))
                                              : fmt::to_string(fmt::join(choices, "|\\:"));
    if (spellings.empty()) {
        return value + (argument.repeats ? "..." : "");
    }
    return fmt::format("{}{}", fmt::join(spellings, ", "), argument.takes_value() ? " " + value : "");
}

std::string synopsis(const std::string& words, const Command& command) {
    std::string line = bold(words);
    for (const Argument& positional : command.positionals) {
        line += positional.is_required ? " " + term(positional) : " [" + term(positional) + "]";
    }
    std::vector<std::string> alternatives;
    for (const Argument& option : command.options) {
        if (option.is_required) {
            line += " " + term(option);
        } else if (option.is_alternative) {
            alternatives.push_back(term(option));
        }
    }
    if (!alternatives.empty()) {
        line += fmt::format(" {{{}}}", fmt::join(alternatives, " | "));
    }
    return line + " [\\fIoptions\\fR]\n";
}

/// Skips the options in `told`: the program's global options, which the page lists only once.
std::string entries(const Command& command, const std::vector<Argument>& told = {}) {
    std::string text;
    for (const std::vector<Argument>* list : {&command.positionals, &command.options}) {
        for (const Argument& argument : *list) {
            if (std::ranges::find(told, argument.spellings, &Argument::spellings) == told.end()) {
                text += ".TP\n" + term(argument) + "\n" + sentence(argument.help);
            }
        }
    }
    return text;
}

}  // namespace

std::string man_page(const Command& program, const std::string& ending) {
    std::string title = program.name;
    std::ranges::transform(title, title.begin(),
                           [](unsigned char letter) { return static_cast<char>(std::toupper(letter)); });
    std::string summary = program.summary.substr(0, program.summary.find_last_not_of('.') + 1);
    summary.front() = static_cast<char>(std::tolower(summary.front()));
    std::string page = fmt::format(
        ".TH {} 1 \"\" \"ckptscope {}\" \"User Commands\"\n.nh\n.ad l\n.SH NAME\n{} \\- {}\n.SH SYNOPSIS\n",
        roff(title), CKPTSCOPE_VERSION, roff(program.name), roff(summary));
    page += program.commands.empty()
                ? synopsis(program.name, program)
                : bold(program.name) + " \\fICOMMAND\\fR \\fIPATH\\fR [\\fIoptions\\fR]\n";
    page += ".SH OPTIONS\n" + entries(program);
    page += program.commands.empty() ? "" : ".SH COMMANDS\n";
    for (const Command& command : program.commands) {
        page += fmt::format(".SS {}\n{}.PP\n{}{}", roff(command.name),
                            synopsis(program.name + " " + command.name, command), sentence(command.summary),
                            entries(command, program.options));
    }
    return page + ending;
}

}  // namespace ckptscope::manual
