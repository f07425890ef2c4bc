#pragma once

#include <string>
#include <vector>

// A program's usage as plain data, and the generators that use it.
namespace ckptscope::manual {

struct Argument {
    /// "-y" and "--yes". A positional argument has none.
    std::vector<std::string> spellings;
    /// The name of its value in the help, such as "FILE". Empty for a flag.
    std::string placeholder;
    /// The allowed values, if there is a fixed list.
    std::vector<std::string> choices;
    std::string help;
    bool is_path = false;
    bool is_required = false;
    /// Exactly one of a command's alternatives must be given.
    bool is_alternative = false;
    bool repeats = false;

    bool takes_value() const { return !placeholder.empty(); }
};

/// A program, or one of its commands.
struct Command {
    std::string name;
    std::string summary;
    std::vector<Argument> positionals;
    std::vector<Argument> options;
    std::vector<Command> commands;
};

/// Both programs, as their parsers declare them.
std::vector<Command> outline_programs();

/// `ending` is roff text with the sections to append.
std::string man_page(const Command& program, const std::string& ending);
std::string bash_completion(const Command& program);
std::string zsh_completion(const Command& program);
std::string fish_completion(const Command& program);

}  // namespace ckptscope::manual
