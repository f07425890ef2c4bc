#include <fmt/format.h>

#include "app/cli/commands.h"
#include "app/cli/restore_usage.h"
#include "app/cli/usage.h"

namespace ckptscope::cli {
namespace {

constexpr const char* kSaveHelp = "A save, by its prefix, its folder or any one of its files";

/// Declares the commands that change a run, and holds their parsed options.
class ChangeUsage final : public Usage::Part {
public:
    explicit ChangeUsage(Usage& usage) : usage_(&usage) {}

    void declare() {
        declare_save(add("save", "Write a copy of a checkpoint, or of some variables", kCheckpointHelp,
                         [this] { return write(nullptr); }));
        declare_restore(add("restore", "Replace some variables or rows with values from other checkpoints",
                            "BASE, the checkpoint to start from",
                            [this] { return write(usage_->app.get_subcommand("restore")); }));
        add_force(
            add("resume-from", "Make the framework resume from this save, and set later ones aside",
                kCheckpointHelp, [this] { return run(request::ResumeFrom{path(), destination_.force}); }),
            "Continue even if a trainer is running or the save is damaged");
        declare_rm();
        declare_prune(add("prune", "Delete the saves that no rule keeps", kRunHelp,
                          [this] { return run(request::Prune{path(), pruning_, archive_}); }));
        declare_archiving();
        add("pin", "Protect a save from removal by ckptscope", kSaveHelp, [this] {
            return run(request::Pin{path(), keeps_copy_});
        }).add_flag("--copy", keeps_copy_, "Also keep a reflink or a copy that the trainer will not delete");
        add("unpin", "Remove a pin", kSaveHelp, [this] { return run(request::Unpin{path()}); });
        declare_undo(add("undo", "Undo a run's last change", kRunHelp, [this] {
            return run(request::Undo{path(), {.change = change_, .force = destination_.force}});
        }));
        add("trash", "List a run's changes and what they keep in the trash", kRunHelp, [this] {
            return empties_ ? run(request::EmptyTrash{path()}) : list_trash(usage_->call);
        }).add_flag("--empty", empties_, "Empty the trash permanently. Works on a full disk");
        usage_->add(
            "recover", "Finish or roll back a change that was interrupted",
            [this] { return recover(usage_->call); }, kRunHelp);
    }

private:
    const std::string& path() const { return usage_->call.path; }
    Exit run(const ChangeRequest& request) const { return change(usage_->call, consent_, request); }

    /// `restore` is that command, or null for `save`.
    Exit write(const CLI::App* restore) const {
        request::Write write{{edits_, {.path = path()}}, destination_, patterns_};
        if (restore != nullptr) {
            read_source_options(*restore, write.draft, *write.patterns);
        }
        for (const std::string& other : averaged_) {
            write.draft.averaged.push_back({.path = other});
        }
        if (adapter_) {
            write.draft.adapter = {.path = *adapter_};
        }
        return run(write);
    }

    CLI::App& add(const std::string& name, const std::string& help, const char* path_help,
                  std::function<Exit()> action) {
        CLI::App& command = usage_->add(name, help, std::move(action), path_help);
        command.add_flag("--dry-run", consent_.is_dry_run, "Print the plan, and change nothing");
        command.add_flag("-y,--yes", consent_.is_given, "Do not ask before removing or replacing a save");
        return command;
    }

    void add_force(CLI::App& command, const std::string& help) {
        command.add_flag("--force", destination_.force, help);
    }

    void declare_destination(CLI::App& command) {
        Destination& destination = destination_;
        CLI::App& group = *command.add_option_group("Destination");
        group.require_option(1);
        const auto add_target = [&](const std::string& name, const std::string& type, const std::string& help,
                                    Destination::Kind kind) {
            return add_path(group, name, type, help, destination.path)
                ->each([&destination, kind](const std::string&) { destination.kind = kind; });
        };
        add_target("--out", "PATH", "Write a new checkpoint here. Never overwrites", Destination::Kind::Out);
        CLI::Option* into =
            add_target("--into", "RUN", "Write the run's next save, and register it as its framework would",
                       Destination::Kind::Into);
        group.add_flag_callback(
            "--in-place", [&destination] { destination.kind = Destination::Kind::InPlace; },
            "Replace the checkpoint; the files that change go to the trash");
        add_number(command, "--step", "N", "The new save's step; by default the highest plus one", 0,
                   [&destination](std::uint64_t step) { destination.step = step; })
            ->needs(into);
        add_number(command, "--keep-last", "N", "Then prune the run to this many saves", 1,
                   [&destination](std::uint64_t count) { destination.keep_last = count; })
            ->needs(into);
        command
            .add_flag("--keep-counter", destination.keeps_counter,
                      "Do not set the stored step counter to the new step")
            ->needs(into);
        for (const RunOption& option : usage_->call.backend->run_options({})) {
            const std::string name(option.name);
            const auto take = [&destination, name](std::uint64_t value) {
                destination.options[name] = value;
            };
            (option.placeholder.empty()
                 ? command.add_flag_callback("--" + name, std::bind_front(take, 1), std::string(option.help))
                 : add_number(command, "--" + name, std::string(option.placeholder), std::string(option.help),
                              1, take))
                ->needs(into);
        }
        add_force(command, "Continue even if a trainer is running or variables may be missing");
        add_choice<Ids>(command, "--ids", "The model's partition strategy for the ids of a partitioned table",
                        {{"mod", Ids::Mod}, {"div", Ids::Div}}, [this](Ids ids) { edits_.ids = ids; });
    }

    void declare_save(CLI::App& command) {
        add_filter(command, patterns_.filter);
        add_renames(command, edits_.renames, "the names");
        add_path(command, "--adapter", "PATH", "Merge this LoRA adapter into the checkpoint", adapter_);
        declare_edits(command);
    }

    void declare_edits(CLI::App& command) {
        command.add_flag("--strip-optimizer", edits_.strips_optimizer, "Leave out the optimizer's state");
        command.add_flag("--drop-filtered", edits_.drops_filtered,
                         "Leave out the keys that a keyed table's filter has not admitted");
        add_number(command, "--min-freq", "N",
                   "Leave out the keys of keyed tables that were seen fewer than N times", 1,
                   [this](std::uint64_t count) { edits_.least_count = count; });
        add_number(command, "--shards", "N", "Spread the pieces over this many shards, balanced by size", 1,
                   [this](std::uint64_t count) { edits_.shards = count; });
        add_repeated(
            command, "--partition", "NAME=N", "Split a variable and its slots into N parts",
            [this](const std::string& rule) {
                const std::size_t equals = rule.rfind('=');
                const std::optional<std::uint64_t> parts =
                    parse_number<std::uint64_t>(rule.substr(equals + 1));
                if (equals == std::string::npos || !parts) {
                    throw bad_request(fmt::format("the partition \"{}\" is not of the form NAME=N", rule));
                }
                patterns_.partitions.emplace_back(rule.substr(0, equals), *parts);
            });
        std::vector<std::pair<std::string, std::string>> formats;
        for (const FormatInfo& format : usage_->call.backend->writable_formats()) {
            formats.emplace_back(format.id, format.id);
        }
        add_choice<std::string>(command, "--format", "Convert to this format", formats,
                                [this](const std::string& id) { edits_.format = id; });
        add_cast(command, "Cast float variables to this dtype", edits_.cast);
        add_path(command, "--average-with", "PATH",
                 "Average the float variables with those of these checkpoints", averaged_);
        declare_destination(command);
    }

    void declare_restore(CLI::App& command) {
        add_source_options(command);
        add_repeated(command, "--drop", "NAME", "Leave variables with this name or glob out of the result",
                     [this](const std::string& pattern) { patterns_.filter.exclude.push_back(pattern); });
        add_repeated(
            command, "--rename-result", "PATTERN=NEW", "Replace this pattern in the result's names",
            [this](const std::string& rule) { edits_.renames.push_back(Rename::parse_regex(rule)); });
        declare_edits(command);
    }

    void declare_undo(CLI::App& command) {
        add_number(command, "--change", "N", "Undo change N instead. `trash` lists the numbers", 1,
                   [this](std::uint64_t number) { change_ = number; });
        add_force(command, "Undo even if the change wrote the run's last complete save");
    }

    void declare_rm() {
        CLI::App& command =
            add("rm", "Move saves to their run's trash",
                "One or more saves, each by its prefix, its folder or any one of its files", [this] {
                    return run(
                        request::Remove{paths_named("rm"),
                                        {.is_permanent = pruning_.is_permanent, .force = destination_.force},
                                        archive_});
                });
        // Not a list option, because CLI11 would split a path like `[a,b]` at its commas.
        command.allow_extras();
        add_deletion_options(command);
        add_force(command, "Also remove protected saves (last good, best, last.ckpt)");
    }

    void declare_archiving() {
        CLI::App& packing =
            add("pack", "Compress saves, or a whole run, into an archive",
                "One or more run folders or saves. Give a save by its prefix, its folder or one of its files",
                [this] { return run(request::Pack{paths_named("pack"), out_}); });
        packing.allow_extras();
        add_path(packing, "--out", "FILE.ckptz", "The archive to create. Never overwrites", out_)->required();
        CLI::App& unpacking = add("unpack", "Extract an archive, or one save of it",
                                  "FILE.ckptz, or FILE.ckptz/NAME for one save",
                                  [this] { return run(request::Unpack{path(), out_}); });
        add_path(unpacking, "--out", "FOLDER", "The folder to extract into. Never overwrites a file", out_)
            ->required();
    }

    std::vector<std::string> paths_named(const std::string& command) const {
        std::vector<std::string> paths = {usage_->call.path};
        bool has_options_ended = false;
        for (const std::string& word : usage_->app.get_subcommand(command)->remaining()) {
            if (has_options_ended || !word.starts_with('-')) {
                paths.push_back(word);
            } else if (word == "--") {
                has_options_ended = true;
            } else {
                throw bad_request(fmt::format("{} has no option {}", command, word),
                                  "--help shows the usage.");
            }
        }
        return paths;
    }

    void add_deletion_options(CLI::App& command) {
        command.add_flag("--permanent", pruning_.is_permanent,
                         "Delete permanently, without the trash or undo. Works on a full disk");
        add_path(command, "--archive", "FILE.ckptz",
                 "Before deleting, pack the saves into this new archive and verify it", archive_);
    }

    void declare_prune(CLI::App& command) {
        RetentionRules& rules = pruning_.rules;
        const auto best = [&rules]() -> RetentionRules::Best& {
            return rules.best ? *rules.best : rules.best.emplace();
        };
        add_number(command, "--keep-last", "N", "Keep the N newest saves", 1,
                   [&rules](std::uint64_t count) { rules.last = count; });
        add_number(command, "--keep-every", "N", "Keep the saves whose step is divisible by N", 1,
                   [&rules](std::uint64_t step) { rules.every = step; });
        command.add_option("--keep-save")
            ->description("Also keep the save of this name")
            ->type_name("NAME")
            ->take_all()
            ->each([&rules](const std::string& name) { rules.named.emplace(name, "it was named"); });
        command.add_option("--keep-hours")
            ->description("Keep the saves at most H hours older than the newest")
            ->type_name("H")
            ->each([&rules](const std::string& hours) {
                rules.hours = parse_number<double>(hours).value_or(-1);
            });
        CLI::Option* count =
            add_number(command, "--keep-best", "N", "Keep the N best saves by a logged metric", 1,
                       [best](std::uint64_t number) { best().count = number; });
        CLI::Option* metric = command.add_option("--metric")
                                  ->description("The name of the logged metric")
                                  ->type_name("TAG")
                                  ->each([best](const std::string& tag) { best().metric = tag; });
        CLI::Option* mode = add_choice<bool>(
            command, "--mode", "Whether the lowest or the highest value is best",
            {{"min", false}, {"max", true}}, [best](bool is_highest) { best().is_highest = is_highest; });
        count->needs(metric, mode);
        metric->needs(count);
        mode->needs(count);
        add_deletion_options(command);
    }

    Usage* usage_;
    Consent consent_;
    Edits edits_;
    request::Patterns patterns_;
    std::vector<std::string> averaged_;
    std::optional<std::string> adapter_;
    Destination destination_;
    PruneOptions pruning_;
    std::string out_;
    std::optional<std::string> archive_;
    std::optional<std::uint64_t> change_;
    bool keeps_copy_ = false;
    bool empties_ = false;
};

}  // namespace

void add_change_commands(Usage& usage) {
    auto part = std::make_unique<ChangeUsage>(usage);
    part->declare();
    usage.parts.push_back(std::move(part));
}

}  // namespace ckptscope::cli
