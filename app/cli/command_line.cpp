#include "app/cli/command_line.h"

// This header takes long to compile, so only the files that parse arguments include it.
#include <CLI/CLI.hpp>

#include <algorithm>
#include <functional>

namespace ckptscope::cli {
namespace {

constexpr const char* kCheckpointHelp = "A prefix, any one file of a checkpoint, its folder, or a run folder";

/// The commands with their options, and the one that was chosen.
class Parser {
public:
    explicit Parser(Invocation call) : call_(std::move(call)) {
        app_.set_version_flag("--version", "ckptscope " CKPTSCOPE_VERSION);
        app_.require_subcommand(0, 1);
        app_.footer("Exit status: 0 done, 1 the answer is no, 2 the job could not be done.");

        add_filter(add("ls", "List the variables", [this] { return ls(call_, filter_); }));
        add_dump_options(
            add("dump", "Print or export a variable's values", [this] { return dump(call_, dump_); }));
        add("shards", "Show which file holds which bytes", [this] {
            return shards(call_, list_pieces_);
        }).add_flag("--pieces", list_pieces_, "List every piece");
        add("verify", "Check every checksum and the structure", [this] { return verify(call_); });
        add("history", "List a run's saves, oldest first", [this] { return history(call_); })
            .get_option("PATH")
            ->description("A run folder, or any save in it");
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
    static void add_repeated(CLI::App& command, const std::string& name, std::vector<std::string>& values,
                             const std::string& help) {
        command.add_option(name, help)
            ->type_name("NAME")
            ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
            ->each([&values](const std::string& value) { values.push_back(value); });
    }

    void add_filter(CLI::App& command) {
        add_repeated(command, "--match", filter_.match, "Only variables with this name or glob; repeatable");
        add_repeated(command, "--exclude", filter_.exclude,
                     "Leave out variables with this name or glob; repeatable");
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
    bool list_pieces_ = false;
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
