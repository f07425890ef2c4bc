#pragma once

// This header is slow to compile, so only the files that parse arguments include it.
#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <functional>

#include "app/cli/commands.h"
#include "core/model/tensor/float_rounding.h"

namespace ckptscope::cli {

inline constexpr const char* kCheckpointHelp =
    "A prefix, any one file of a checkpoint, its folder, or a run folder";
inline constexpr const char* kRunHelp = "A run folder, or any save in it";

/// The commands that have been declared, and the one that was chosen.
struct Usage {
    /// Base class for objects that hold some commands' parsed options.
    struct Part {
        virtual ~Part() = default;
    };

    CLI::App app{"Inspect and change machine-learning checkpoints, without the framework.", "ckptscope-cli"};
    Invocation call;
    std::function<Exit()> chosen;
    /// It has no tasks unless `--slurm` was given.
    SlurmOptions slurm{.tasks = 0};
    std::vector<std::unique_ptr<Part>> parts;

    CLI::App& add(const std::string& name, const std::string& help, std::function<Exit()> action,
                  const char* path_help = kCheckpointHelp) {
        CLI::App& command = *app.add_subcommand(name, help);
        command.add_option("PATH", call.path, path_help)->required()->type_name("");
        command.add_flag("--json", call.json, "Print one JSON object");
        command.callback([this, action = std::move(action)] { chosen = action; });
        return command;
    }
};

/// Rejects an empty path, such as an unset `$OUT`, which would look like an omitted option.
template <typename Target>
CLI::Option* add_path(CLI::App& command, const std::string& name, const std::string& type,
                      const std::string& help, Target& target) {
    return command.add_option(name, target, help)->type_name(type)->check([](const std::string& path) {
        return path.empty() ? "the path is empty" : "";
    });
}

/// An option that may be repeated, and takes one value each time, exactly as typed.
inline CLI::Option* add_repeated(CLI::App& command, const std::string& name, const std::string& type,
                                 const std::string& help, const std::function<void(std::string)>& take) {
    return command.add_option(name)
        ->description(help + "; repeatable")
        ->type_name(type)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
        ->each(take);
}

/// CLI11's own parsing would read -1 as the largest number, and 010 as octal 8.
inline CLI::Option* add_number(CLI::App& command, const std::string& name, const std::string& type,
                               const std::string& help, std::uint64_t least,
                               const std::function<void(std::uint64_t)>& take) {
    return command.add_option(name)->description(help)->type_name(type)->each([=](const std::string& text) {
        const std::optional<std::int64_t> number = parse_number<std::int64_t>(text);
        if (!number || std::cmp_less(*number, least)) {
            throw bad_request(
                fmt::format("{} must be a whole number, {} or more, not \"{}\"", name, least, text));
        }
        take(static_cast<std::uint64_t>(*number));
    });
}

template <typename T>
CLI::Option* add_choice(CLI::App& command, const std::string& name, const std::string& help,
                        const std::vector<std::pair<std::string, T>>& choices,
                        const std::function<void(T)>& take) {
    std::vector<std::string> words;
    std::ranges::transform(choices, std::back_inserter(words), &std::pair<std::string, T>::first);
    const std::string all = fmt::to_string(fmt::join(words, "|"));
    return command.add_option(name)->description(help)->type_name(all)->each([=](const std::string& word) {
        const auto choice = std::ranges::find(choices, word, &std::pair<std::string, T>::first);
        if (choice == choices.end()) {
            throw bad_request(fmt::format("{} takes {}, not \"{}\"", name, all, word));
        }
        take(choice->second);
    });
}

inline CLI::Option* add_cast(CLI::App& command, const std::string& help, std::optional<DType>& target) {
    std::vector<std::pair<std::string, DType>> floats;
    std::ranges::transform(kFloatTypes, std::back_inserter(floats),
                           [](DType type) { return std::pair(std::string(name_of(type)), type); });
    return add_choice<DType>(command, "--cast", help, floats, [&target](DType type) { target = type; });
}

inline void add_filter(CLI::App& command, NameFilter& filter) {
    add_repeated(command, "--match", "NAME", "Only variables with this name or glob",
                 [&filter](const std::string& pattern) { filter.match.push_back(pattern); });
    add_repeated(command, "--exclude", "NAME", "Leave out variables with this name or glob",
                 [&filter](const std::string& pattern) { filter.exclude.push_back(pattern); });
}

/// `whose` is the end of the help text, such as "the names in A".
inline void add_renames(CLI::App& command, std::vector<Rename>& rules, const std::string& whose) {
    add_repeated(command, "--rename", "OLD=NEW", "Replace this prefix of " + whose,
                 [&rules](const std::string& rule) { rules.push_back(Rename::parse_prefix(rule)); });
    add_repeated(command, "--rename-regex", "PATTERN=NEW", "Replace this pattern in " + whose,
                 [&rules](const std::string& rule) { rules.push_back(Rename::parse_regex(rule)); });
}

inline CLI::Option* add_stored(CLI::App& command, Invocation& call) {
    return command.add_flag("--stored", call.lists_stored_tensors,
                            "Show the blocks and scales of quantized weights, and not their real values");
}

inline CLI::Option* add_slurm(CLI::App& command, SlurmOptions& slurm) {
    CLI::Option* tasks =
        add_number(command, "--slurm", "N", "Spread the reading over N tasks of a Slurm job array", 1,
                   [&slurm](std::uint64_t count) { slurm.tasks = count; });
    command.add_option("--slurm-partition", slurm.partition, "The job's partition")
        ->type_name("NAME")
        ->needs(tasks);
    command.add_option("--slurm-account", slurm.account, "The job's account")
        ->type_name("NAME")
        ->needs(tasks);
    add_repeated(command, "--sbatch", "OPTION", "Pass this to sbatch, as in --sbatch=--time=30",
                 [&slurm](const std::string& option) { slurm.arguments.push_back(option); })
        ->needs(tasks);
    return tasks;
}

/// Declares the commands that read and judge values.
void add_analysis_commands(Usage& usage);
/// Declares the commands that change a run.
void add_change_commands(Usage& usage);

/// Passes the declared commands and options to `visit`, to generate the man page and shell completions.
void visit_usage(const std::function<void(const CLI::App&)>& visit);

}  // namespace ckptscope::cli
