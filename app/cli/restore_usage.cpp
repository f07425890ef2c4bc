#include "app/cli/restore_usage.h"

#include <fmt/format.h>

namespace ckptscope::cli {

namespace {

/// The values of the options that belong to one `--from`, by the option's name.
class SourceOptions {
public:
    void add(const std::string& name, const std::string& value) { values_[name].push_back(value); }

    std::vector<std::string> all(const std::string& name) const {
        const auto found = values_.find(name);
        return found != values_.end() ? found->second : std::vector<std::string>();
    }

    std::optional<std::string> one(const std::string& name) const {
        const std::vector<std::string> values = all(name);
        if (values.size() > 1) {
            throw bad_request(fmt::format("{} is given twice for one --from", name),
                              "The options of a source follow its --from.");
        }
        return values.empty() ? std::nullopt : std::optional(values[0]);
    }

private:
    std::map<std::string, std::vector<std::string>> values_;
};

RowChoice row_choice_in(const SourceOptions& options) {
    const std::optional<std::string> rows = options.one("--rows");
    const std::optional<std::string> from = options.one("--vocab-from");
    const std::optional<std::string> to = options.one("--vocab-to");
    RowChoice choice{.width = parse_number<std::uint64_t>(options.one("--row-width").value_or(""))};
    if (from.has_value() != to.has_value() || (from && rows)) {
        throw bad_request(from && rows ? "--rows and --vocab-from cannot be used for the same --from"
                                       : "--vocab-from and --vocab-to need each other");
    }
    if (from) {
        choice.kind = RowChoice::Kind::ByVocabulary;
        choice.vocabulary_from = *from;
        choice.vocabulary_to = *to;
    } else if (rows == "nonfinite") {
        choice.kind = RowChoice::Kind::NotFinite;
    } else if (rows && rows != "all") {
        choice.kind = RowChoice::Kind::Listed;
        choice.list = *rows;
    }
    return choice;
}

Restoration restoration_in(const SourceOptions& options) {
    Restoration restoration{.source = {.path = options.one("--from").value()},
                            .overlap = !options.all("--overlap").empty(),
                            .rows = row_choice_in(options)};
    const auto renames = std::back_inserter(restoration.renames);
    std::ranges::transform(options.all("--rename"), renames, Rename::parse_prefix);
    std::ranges::transform(options.all("--rename-regex"), renames, Rename::parse_regex);
    if (const std::optional<std::string> slots = options.one("--slots"); slots && slots != "with") {
        restoration.slots = slots == "keep" ? Slots::Keep : Slots::Zero;
    }
    return restoration;
}

constexpr const char* kSourceGroup = "For each source";

}  // namespace

void add_source_options(CLI::App& command) {
    const auto for_each_source = [](CLI::Option* option) {
        return option->group(kSourceGroup)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    };
    const auto add = [&](const std::string& name, const std::string& type, const std::string& help) {
        return for_each_source(command.add_option(name)->description(help)->type_name(type));
    };
    const auto has_a_path = [](const std::string& path) { return path.empty() ? "the path is empty" : ""; };
    add("--from", "SOURCE",
        "A checkpoint to take variables from. Repeat it, each time followed by its options")
        ->required()
        ->check(has_a_path);
    add("--match", "NAME", "The variables of BASE to restore, by name or glob; repeatable");
    add("--exclude", "NAME", "Do not restore variables with this name or glob; repeatable");
    add("--rows", "ROWS",
        "The rows to take: all, nonfinite, a list such as 3,17,100:200 (without 200), or @FILE. They are ids "
        "with --ids, and "
        "keys "
        "in a keyed table");
    add("--vocab-from", "OLD", "The vocabulary of SOURCE. Each word's row moves to its place in NEW")
        ->check(has_a_path);
    add("--vocab-to", "NEW", "The vocabulary of BASE. New words keep the rows of BASE")->check(has_a_path);
    for_each_source(add_number(command, "--row-width", "N", "The values in a row, where no shape was saved",
                               1, [](std::uint64_t /*width*/) {}));
    add("--rename", "OLD=NEW", "Replace this prefix of the names in SOURCE; repeatable");
    add("--rename-regex", "PATTERN=NEW", "Replace this pattern in the names in SOURCE; repeatable");
    for_each_source(command.add_flag("--overlap")->description("Where shapes differ, copy the common part"));
    for_each_source(add_choice<bool>(
        command, "--slots", "Restore the optimizer slots too (the default), keep them, or zero them",
        {{"with", true}, {"keep", true}, {"zero", true}}, [](bool /*is_valid*/) {}));
}

void read_source_options(const CLI::App& command, Draft& draft, request::Patterns& patterns) {
    std::vector<SourceOptions> sources(1);
    std::map<const CLI::Option*, std::size_t> used;
    for (const CLI::Option* option : command.parse_order()) {
        if (option->get_group() == kSourceGroup) {
            if (option->get_name() == "--from" && used[option] > 0) {
                sources.emplace_back();
            }
            sources.back().add(option->get_name(), option->results().at(used[option]++));
        }
    }
    for (const SourceOptions& options : sources) {
        const Restoration& restoration = draft.restorations.emplace_back(restoration_in(options));
        NameFilter& filter =
            patterns.targets.emplace_back(NameFilter{options.all("--match"), options.all("--exclude")});
        if (filter.match.empty() && restoration.rows.kind != RowChoice::Kind::NotFinite) {
            throw bad_request(fmt::format("--match is required after --from {}", restoration.source.path),
                              "--help shows the usage.");
        }
        if (filter.match.empty()) {
            filter.match = {"*"};
        }
    }
}

}  // namespace ckptscope::cli
