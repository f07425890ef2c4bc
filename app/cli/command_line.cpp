#include "app/cli/command_line.h"

#include <algorithm>
#include <functional>

#include "app/cli/usage.h"
#include "app/cli/usage_errors.h"
#include "core/backend/backend.h"
#include "core/base/error.h"
#include "core/base/job_context.h"

namespace ckptscope::cli {
namespace {

/// Declares the read-only commands, and runs the command that the user chose.
class Parser {
public:
    explicit Parser(Invocation call) {
        usage_.call = std::move(call);
        usage_.app.set_version_flag("--version", "ckptscope " CKPTSCOPE_VERSION);
        usage_.app.require_subcommand(0, 1);
        usage_.app.footer(
            "Exit status: 0 done, 1 a problem, a difference or no match was found, 2 the command failed.");

        CLI::App& listing =
            usage_.add("ls", "List the variables", [this] { return ls(usage_.call, filter_); });
        add_filter(listing, filter_);
        add_stored(listing, usage_.call);
        CLI::App& dumping = usage_.add("dump", "Print or export a variable's values",
                                       [this] { return dump(usage_.call, dump_); });
        add_dump_options(dumping);
        add_stored(dumping, usage_.call);
        usage_
            .add("shards", "Show which file holds which bytes",
                 [this] { return shards(usage_.call, list_pieces_); })
            .add_flag("--pieces", list_pieces_, "List every piece");
        add_slurm(usage_.add("verify", "Check every checksum and the structure",
                             [this] { return verify(usage_.call); }),
                  usage_.slurm);
        usage_.add(
            "history", "List a run's saves, oldest first", [this] { return history(usage_.call); }, kRunHelp);
        usage_.add(
            "runs", "Find the runs in a folder, at any depth", [this] { return runs(usage_.call); },
            "A folder");
        add_analysis_commands(usage_);
        add_embeddings_options(usage_.add("embeddings", "List keyed tables, describe one, or look up a key",
                                          [this] { return embeddings(usage_.call, embeddings_); }));
        add_graph_options(usage_.add(
            "graph", "Show what a graph saves, or apply GraphEngine's save pass",
            [this] { return graph(usage_.call, graph_); },
            "A graph file, or a checkpoint or run that has a graph"));
        add_change_commands(usage_);
        add_requests();
        add_host_commands();
    }

    const CLI::App& app() const { return usage_.app; }

    Exit run(std::vector<std::string> arguments) {
        reject_usage_errors(usage_.app, arguments);
        std::ranges::reverse(arguments);  // CLI11 expects reverse order.
        try {
            usage_.app.parse(arguments);
        } catch (const CLI::Success& answer) {
            std::ostringstream text;
            usage_.app.exit(answer, text, text);
            usage_.call.console->out(text.str());
            return Exit::Done;
        } catch (const CLI::ExtrasError&) {
            // CLI11's message lists the extra words backwards. It has left them in `arguments`.
            throw bad_request(
                listed(arguments) + (arguments.size() == 1 ? " was" : " were") + " not expected",
                "--help shows the usage.");
        } catch (const CLI::ParseError& mistake) {
            throw bad_request(mistake.what(), "--help shows the usage.");
        }
        if (!usage_.chosen) {
            usage_.call.console->err(usage_.app.help());
            return Exit::Failed;
        }
        if (usage_.slurm.tasks > 0) {
            usage_.call.job->use_slurm(usage_.slurm);
        }
        try {
            return usage_.chosen();
        } catch (const std::exception& fault) {
            throw as_error(fault, usage_.call.path);
        }
    }

private:
    void add_embeddings_options(CLI::App& command) {
        CLI::Option* name = command.add_option("NAME", embeddings_.name, "The table")->type_name("");
        command.add_option("--key")
            ->description("Show this key's row, with its slots")
            ->type_name("K")
            ->each([this](const std::string& text) {
                embeddings_.key = parse_number<std::int64_t>(text);
                if (!embeddings_.key) {
                    throw bad_request("a key is a signed 64-bit integer, and \"" + text + "\" is not one");
                }
            });
        command.add_flag("--raw", embeddings_.raw, "Write each int64 key and its row, sorted by key")
            ->excludes("--json")
            ->needs(name);
    }

    void add_graph_options(CLI::App& command) {
        add_path(command, "--checkpoint", "PATH",
                 "Compare with this checkpoint instead of the one next to the graph", graph_.checkpoint);
        CLI::Option* out = add_path(
            command, "--apply-save-pass", "OUT",
            "Write the graph after the pass to a new file: .txt for text, .air for binary", graph_.out);
        command.add_flag("--dry-run", graph_.is_dry_run, "Print the edits, and write nothing")->needs(out);
    }

    void add_requests() {
        const auto ask = [this] {
            request_.timeout = std::chrono::duration<double>(timeout_);
            return ask_trainer(usage_.call, request_);
        };
        static constexpr double kMostSeconds = 24 * 3600;
        constexpr const char* kLiveHelp = "The run folder in which the trainer's hook listens";
        CLI::App& save = usage_.add(
            "request-save", "Ask a running trainer to save, and print the new save's name", ask, kLiveHelp);
        save.add_flag("--and-stop", request_.and_stop, "Stop the trainer after the save succeeds");
        CLI::App& restore =
            usage_.add("request-restore", "Ask a running trainer to load a checkpoint", ask, kLiveHelp);
        add_path(restore, "CHECKPOINT", "", "A checkpoint inside the run folder", request_.restore_from)
            ->required();
        restore.add_flag("--force", request_.force, "Load it even if it is damaged or holds NaN or Inf");
        const CLI::Validator is_timeout(
            [](const std::string& text) {
                return parse_number<double>(text) > 0 && parse_number<double>(text) <= kMostSeconds
                           ? ""
                           : "it must be a number of seconds above 0 and at most 86400";
            },
            "");
        for (CLI::App* command : {&save, &restore}) {
            command->add_option("--timeout", timeout_, "Cancel the request after this many seconds")
                ->type_name("SECONDS")
                ->capture_default_str()
                ->check(is_timeout);
        }
    }

    void add_host_commands() {
        usage_.add(
            "install", "Copy the self-contained ckptscope-cli to a host, unless it has this version",
            [this] { return install(usage_.call); }, "The host: [USER@]HOST, or ssh://[USER@]HOST:PORT");
        CLI::App& command = *usage_.app.add_subcommand(
            "serve", "Answer another machine's ckptscope on standard input and output");
        command.callback([this] { usage_.chosen = [this] { return serve(usage_.call, serve_); }; });
        command.add_flag("--protocol", serve_.prints_protocol,
                         "Print the version that both ends must have, and exit");
        // The script that is submitted to Slurm gives these.
        CLI::Option* folder =
            add_path(command, "--slurm-folder", "FOLDER",
                     "The files of a job array that --slurm has submitted", serve_.slurm_folder);
        add_number(command, "--slurm-task", "N", "Do this task of that job array, and exit", 0,
                   [this](std::uint64_t task) { serve_.slurm_task = task; })
            ->needs(folder);
    }

    void add_dump_options(CLI::App& command) {
        command.add_option("NAME", dump_.name, "The variable")->required()->type_name("");
        command.add_option("--slice", dump_.slice, "A slice, as in NumPy: 0:4,: or -1 or ::2");
        command.add_option("--shape", dump_.shape, "View the values with this shape: 60x8 or -1x8");
        CLI::Option* raw =
            command.add_flag("--raw", dump_.raw, "Write row-major little-endian bytes")->excludes("--json");
        CLI::Option* npy = add_path(command, "--npy", "FILE", "Write a NumPy file", dump_.npy)->excludes(raw);
        add_path(command, "--csv", "FILE", "Write a CSV file; - is standard output", dump_.csv)
            ->excludes(raw, npy);
        command.add_flag("--all", dump_.all, "Print all values, without truncating");
        command.add_flag("--ignore-checksums", dump_.ignore_checksums,
                         "Read values even from a damaged piece");
    }

    Usage usage_;
    NameFilter filter_;
    DumpOptions dump_;
    EmbeddingsOptions embeddings_;
    GraphOptions graph_;
    ServeOptions serve_;
    TrainerCommand request_;
    double timeout_ = request_.timeout.count();
    bool list_pieces_ = false;
};

}  // namespace

void visit_usage(const std::function<void(const CLI::App&)>& visit) {
    const BackendPtr backend = Backend::local();
    visit(Parser({.backend = backend.get()}).app());
}

Exit run(std::vector<std::string> arguments, const Backend& backend, const Console& console,
         JobContext& job) {
    job.on_status([&console](const std::string& status) { console.tell(status); });
    try {
        return Parser({.backend = &backend, .console = &console, .job = &job}).run(std::move(arguments));
    } catch (const std::exception& error) {
        console.err("ckptscope-cli: " + printable(error.what()) + "\n");
        return Exit::Failed;
    }
}

}  // namespace ckptscope::cli
