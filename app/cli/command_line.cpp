#include "app/cli/command_line.h"

// This header takes long to compile, so only the files that parse arguments include it.
#include <CLI/CLI.hpp>

#include <algorithm>
#include <cmath>
#include <functional>

namespace ckptscope::cli {
namespace {

constexpr const char* kCheckpointHelp = "A prefix, any one file of a checkpoint, its folder, or a run folder";
constexpr const char* kRunHelp = "A run folder, or any save in it";

/// The commands with their options, and the one that was chosen.
class Parser {
public:
    explicit Parser(Invocation call) : call_(std::move(call)) {
        app_.set_version_flag("--version", "ckptscope " CKPTSCOPE_VERSION);
        app_.require_subcommand(0, 1);
        app_.footer("Exit status: 0 done, 1 the answer is no, 2 the job could not be done.");

        add_filter(add("ls", "List the variables", [this] { return ls(call_, filter_); }), filter_);
        add_dump_options(
            add("dump", "Print or export a variable's values", [this] { return dump(call_, dump_); }));
        add("shards", "Show which file holds which bytes", [this] {
            return shards(call_, list_pieces_);
        }).add_flag("--pieces", list_pieces_, "List every piece");
        add("verify", "Check every checksum and the structure", [this] { return verify(call_); });
        add("history", "List a run's saves, oldest first", [this] { return history(call_); })
            .get_option("PATH")
            ->description(kRunHelp);
        add_stats_options(add("stats", "Give each variable's statistics, and flag NaN and the like",
                              [this] { return stats(call_, filter_, wants_histogram_ ? bins_ : 0); }));
        add_diff_options(
            add("diff", "Compare two checkpoints by value", [this] { return diff(call_, diff_); }));
        add_csv(add("drift", "Show how each variable moved over a run, and where NaN began",
                    [this] { return drift(call_); }))
            .get_option("PATH")
            ->description(kRunHelp);
    }

    Exit run(std::vector<std::string> arguments) {
        std::ranges::reverse(arguments);  // CLI11 takes them from the back.
        try {
            app_.parse(arguments);
        } catch (const CLI::Success& answer) {
            std::ostringstream text;
            app_.exit(answer, text, text);
            call_.console->out(text.str());
            return Exit::Done;
        } catch (const CLI::ParseError& mistake) {
            throw bad_request(mistake.what(), "--help shows the usage.");
        }
        if (!chosen_) {
            call_.console->err(app_.help());
            return Exit::Failed;
        }
        return chosen_();
    }

private:
    CLI::App& add(const std::string& name, const std::string& help, std::function<Exit()> action) {
        CLI::App& command = *app_.add_subcommand(name, help);
        command.add_option("PATH", call_.path, kCheckpointHelp)->required()->type_name("");
        command.add_flag("--json", call_.json, "Print one JSON object");
        command.callback([this, action = std::move(action)] { chosen_ = action; });
        return command;
    }

    /// An option that may be repeated, and takes one value each time, exactly as typed.
    static void add_repeated(CLI::App& command, const std::string& name, const std::string& type,
                             const std::string& help, const std::function<void(std::string)>& take) {
        command.add_option(name)
            ->description(help + "; repeatable")
            ->type_name(type)
            ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
            ->each(take);
    }

    static void add_filter(CLI::App& command, Filter& filter) {
        add_repeated(command, "--match", "NAME", "Only variables with this name or glob",
                     [&filter](const std::string& pattern) { filter.match.push_back(pattern); });
        add_repeated(command, "--exclude", "NAME", "Leave out variables with this name or glob",
                     [&filter](const std::string& pattern) { filter.exclude.push_back(pattern); });
    }

    CLI::App& add_csv(CLI::App& command) {
        command.add_option("--csv", call_.csv, "Write the table as CSV; - is standard output")
            ->type_name("FILE")
            ->excludes("--json");
        return command;
    }

    void add_stats_options(CLI::App& command) {
        constexpr std::size_t kMostBins = 4096;
        add_filter(add_csv(command), filter_);
        CLI::Option* histogram =
            command.add_flag("--histogram", wants_histogram_, "Add a histogram of each variable");
        command.add_option("--bins", bins_, "The histograms' number of bins")
            ->capture_default_str()
            ->check(CLI::Range(std::size_t{1}, kMostBins))
            ->needs(histogram);
    }

    void add_diff_options(CLI::App& command) {
        constexpr std::size_t kMostRows = 1000;
        const CLI::Validator is_tolerance(
            [](const std::string& text) {
                return parse_number<double>(text) >= 0 && parse_number<double>(text) < HUGE_VAL
                           ? ""
                           : "it must be a number, 0 or more";
            },
            "");
        command.get_option("PATH")->description("A, the earlier checkpoint");
        command.add_option("OTHER", diff_.other, "B, the later one")->required()->type_name("");
        add_filter(add_csv(command), diff_.filter);
        add_repeated(
            command, "--rename", "OLD=NEW", "Replace this prefix of the names in A",
            [this](const std::string& rule) { diff_.renames.push_back(Rename::parse_prefix(rule)); });
        add_repeated(command, "--rename-regex", "PATTERN=NEW", "Replace this pattern in the names in A",
                     [this](const std::string& rule) { diff_.renames.push_back(Rename::parse_regex(rule)); });
        command
            .add_option("--atol", diff_.tolerance.absolute, "Values within ATOL + RTOL * |a| are the same")
            ->check(is_tolerance);
        command.add_option("--rtol", diff_.tolerance.relative, "See --atol")->check(is_tolerance);
        command
            .add_option("--rows", diff_.rows,
                        "Give this many of the rows that moved most, and those with NaN")
            ->check(CLI::Range(std::size_t{0}, kMostRows));
    }

    void add_dump_options(CLI::App& command) {
        command.add_option("NAME", dump_.name, "The variable")->required()->type_name("");
        command.add_option("--slice", dump_.slice, "A part, as in NumPy: 0:4,: or -1 or ::2");
        command.add_option("--shape", dump_.shape, "View the values under this shape: 60x8 or -1x8");
        CLI::Option* raw =
            command.add_flag("--raw", dump_.raw, "Write row-major little-endian bytes")->excludes("--json");
        CLI::Option* npy =
            command.add_option("--npy", dump_.npy, "Write a NumPy file")->type_name("FILE")->excludes(raw);
        command.add_option("--csv", dump_.csv, "Write a CSV file; - is standard output")
            ->type_name("FILE")
            ->excludes(raw, npy);
        command.add_flag("--all", dump_.all, "Print every value, however many");
        command.add_flag("--ignore-checksums", dump_.ignore_checksums,
                         "Give the values even of a damaged piece");
    }

    CLI::App app_{"Inspect machine-learning checkpoints, without the framework.", "ckptscope-cli"};
    Invocation call_;
    Filter filter_;
    DumpOptions dump_;
    DiffOptions diff_;
    bool list_pieces_ = false;
    bool wants_histogram_ = false;
    std::size_t bins_ = 64;
    std::function<Exit()> chosen_;
};

}  // namespace

Exit run(std::vector<std::string> arguments, const Console& console, Progress& progress) {
    try {
        const Workspace workspace;
        return Parser({.workspace = &workspace, .console = &console, .progress = &progress})
            .run(std::move(arguments));
    } catch (const std::exception& error) {
        console.err("ckptscope-cli: " + printable(error.what()) + "\n");
        return Exit::Failed;
    }
}

}  // namespace ckptscope::cli
