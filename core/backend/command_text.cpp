#include "core/backend/command_text.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "core/base/text.h"

namespace ckptscope {

std::string shell_word(std::string word) {
    static const RE2 plain(R"([\w@%+=:,./-]+)", RE2::Latin1);
    if (RE2::FullMatch(word, plain)) {
        return word;
    }
    if (printable(word) == word) {
        RE2::GlobalReplace(&word, "'", R"('\\'')");
        return "'" + word + "'";
    }
    std::string escaped = "$'";
    for (const char byte : word) {
        const bool is_safe = byte >= ' ' && byte <= '~' && byte != '\\' && byte != '\'';
        escaped +=
            is_safe ? std::string(1, byte) : fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    }
    return escaped + "'";
}

namespace {

class Command {
public:
    Command(std::string_view name, const std::vector<std::string>& paths)
        : text_(fmt::format("ckptscope-cli {}", name)) {
        for (const std::string& path : paths) {
            text_ += " " + shell_word(path.starts_with('-') ? "./" + path : path);
        }
    }

    Command& flag(std::string_view name, bool is_on = true) {
        text_ += is_on ? fmt::format(" {}", name) : "";
        return *this;
    }

    template <typename T>
    Command& option(std::string_view name, const T& value) {
        const std::string word = fmt::to_string(value);
        text_ += fmt::format(" {}{}{}", name, word.starts_with('-') ? '=' : ' ', shell_word(word));
        return *this;
    }

    template <typename T>
    Command& option(std::string_view name, const std::optional<T>& value) {
        return value ? option(name, *value) : *this;
    }

    void each(std::string_view name, const std::set<std::string>& values) {
        std::ranges::for_each(values, [&](const std::string& value) { option(name, value); });
    }

    /// The command line tries prefixes before patterns, so rules of both kinds all become patterns.
    void renames(const std::vector<Rename>& rules) {
        const bool are_prefixes = std::ranges::all_of(rules, &Rename::is_a_plain_prefix);
        for (const Rename& rule : rules) {
            are_prefixes ? option("--rename", rule.text()) : option("--rename-regex", rule.as_regex());
        }
    }

    const std::string& text() const { return text_; }

private:
    std::string text_;
};

void add_restoration(const Restoration& restoration, Command& command) {
    const RowChoice& rows = restoration.rows;
    command.option("--from", restoration.source.path).each("--match", restoration.targets);
    if (rows.kind == RowChoice::Kind::ByVocabulary) {
        command.option("--vocab-from", rows.vocabulary_from).option("--vocab-to", rows.vocabulary_to);
        command.each("--exclude", rows.unrelated);
    } else if (rows.kind != RowChoice::Kind::All) {
        command.option("--rows", rows.kind == RowChoice::Kind::Listed ? rows.list : "nonfinite");
    }
    command.option("--row-width", rows.width).flag("--overlap", restoration.overlap);
    command.flag("--slots keep", restoration.slots == Slots::Keep)
        .flag("--slots zero", restoration.slots == Slots::Zero);
    command.renames(restoration.renames);
}

void add_edits(const Draft& draft, Command& command) {
    if (draft.restorations.empty()) {
        command.each("--match", draft.selected.value_or(std::set<std::string>()));
        command.each("--exclude", draft.dropped);
        command.renames(draft.renames);
    } else {
        command.each("--drop", draft.dropped);
        for (const Rename& rule : draft.renames) {
            command.option("--rename-result", rule.as_regex());
        }
    }
    for (const auto& [name, parts] : draft.partitions) {
        command.option("--partition", fmt::format("{}={}", name, parts));
    }
    for (const CheckpointName& other : draft.averaged) {
        command.option("--average-with", other.path);
    }
    if (draft.adapter) {
        command.option("--adapter", draft.adapter->path);
    }
    if (draft.cast) {
        command.option("--cast", name_of(*draft.cast));
    }
    if (!draft.format.empty()) {
        command.option("--format", draft.format);
    }
    command.flag("--ids mod", draft.ids == Ids::Mod).flag("--ids div", draft.ids == Ids::Div);
    command.flag("--strip-optimizer", draft.strips_optimizer).flag("--drop-filtered", draft.drops_filtered);
    command.option("--min-freq", draft.least_count).option("--shards", draft.shards);
}

void add_destination(const Destination& destination, const std::vector<RunOption>& run_options,
                     Command& command) {
    if (destination.kind == Destination::Kind::Out) {
        command.option("--out", destination.path);
    } else if (destination.kind == Destination::Kind::InPlace) {
        command.flag("--in-place");
    } else {
        command.option("--into", destination.path).option("--step", destination.step);
        command.option("--keep-last", destination.keep_last)
            .flag("--keep-counter", destination.keeps_counter);
        for (const auto& [name, value] : destination.options) {
            const auto known = std::ranges::find(run_options, name, &RunOption::name);
            known != run_options.end() && known->placeholder.empty() ? command.flag("--" + name)
                                                                     : command.option("--" + name, value);
        }
    }
    command.flag("--force", destination.force);
}

struct CommandWriter {
    const std::vector<RunOption>* run_options = nullptr;

    Command operator()(const request::Write& write) const {
        Command command(write.draft.restorations.empty() ? "save" : "restore", {write.draft.base.path});
        for (const Restoration& restoration : write.draft.restorations) {
            if (!restoration.targets.empty()) {
                add_restoration(restoration, command);
            }
        }
        add_edits(write.draft, command);
        add_destination(write.destination, *run_options, command);
        return command;
    }

    Command operator()(const request::Prune& prune) const {
        const RetentionRules& rules = prune.options.rules;
        Command command("prune", {prune.run});
        command.option("--keep-last", rules.last)
            .option("--keep-every", rules.every)
            .option("--keep-hours", rules.hours);
        for (const auto& [name, reason] : rules.named) {
            command.option("--keep-save", name);
        }
        if (rules.best) {
            command.option("--keep-best", rules.best->count).option("--metric", rules.best->metric);
            command.option("--mode", rules.best->is_highest ? "max" : "min");
        }
        return command.flag("--permanent", prune.options.is_permanent).option("--archive", prune.archive);
    }

    Command operator()(const request::Remove& remove) const {
        return Command("rm", remove.saves)
            .flag("--permanent", remove.options.is_permanent)
            .flag("--force", remove.options.force)
            .option("--archive", remove.archive);
    }
    Command operator()(const request::ResumeFrom& resume) const {
        return Command("resume-from", {resume.save}).flag("--force", resume.force);
    }
    Command operator()(const request::Pin& pin) const {
        return Command("pin", {pin.save}).flag("--copy", pin.keeps_copy);
    }
    Command operator()(const request::Unpin& unpin) const { return {"unpin", {unpin.save}}; }
    Command operator()(const request::Undo& undo) const {
        return Command("undo", {undo.run})
            .option("--change", undo.options.change)
            .flag("--force", undo.options.force);
    }
    Command operator()(const request::EmptyTrash& trash) const {
        return Command("trash", {trash.run}).flag("--empty");
    }
    Command operator()(const request::Pack& pack) const {
        return Command("pack", pack.paths).option("--out", pack.out);
    }
    Command operator()(const request::Unpack& unpack) const {
        return Command("unpack", {unpack.path}).option("--out", unpack.out);
    }
    Command operator()(const request::ApplySavePass& pass) const {
        return Command("graph", {pass.graph}).option("--apply-save-pass", pass.out);
    }
};

}  // namespace

std::string command_for(const ChangeRequest& request, const Backend& backend) {
    const std::vector<RunOption> run_options = backend.run_options({});
    return std::visit(CommandWriter{&run_options}, request).text();
}

}  // namespace ckptscope
