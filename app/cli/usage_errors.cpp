#include "app/cli/usage_errors.h"

#include <fmt/format.h>

#include "core/base/error.h"
#include "core/base/name_pattern.h"

namespace ckptscope::cli {
namespace {

const CLI::Option* option_in(const CLI::App& command, const std::string& word) {
    return word.starts_with('-') ? command.get_option_no_throw(word.substr(0, word.find('='))) : nullptr;
}

/// CLI11 takes the next word after `--out=` too.
bool takes_next_word(const CLI::App& command, const std::string& word) {
    const CLI::Option* option = option_in(command, word);
    return option != nullptr && option->get_items_expected_min() > 0 && word.find('=') >= word.size() - 1;
}

void reject_missing_values(const CLI::App& command, std::span<const std::string> words) {
    for (std::size_t index = 0; index + 1 < words.size() && words[index] != "--"; ++index) {
        if (!takes_next_word(command, words[index])) {
            continue;
        }
        const std::string name = option_in(command, words[index])->get_name();
        const std::string& value = words[++index];
        if (option_in(command, value) != nullptr) {
            throw bad_request(fmt::format("{} needs a value, and {} is an option", name, value),
                              fmt::format("If it is meant as the value, write {}={}.", name, value));
        }
    }
}

}  // namespace

void reject_usage_errors(const CLI::App& program, std::span<const std::string> arguments) {
    if (arguments.empty() || arguments[0].starts_with('-')) {
        return;
    }
    std::vector<std::string_view> names;
    for (const CLI::App* command : program.get_subcommands({})) {
        if (command->get_name() == arguments[0]) {
            reject_missing_values(*command, arguments.subspan(1));
            return;
        }
        names.push_back(command->get_name());
    }
    const std::string near = suggest_names(arguments[0], names);
    throw bad_request(fmt::format("there is no command \"{}\"", arguments[0]),
                      near + (near.empty() ? "" : " ") + "--help lists them.");
}

}  // namespace ckptscope::cli
