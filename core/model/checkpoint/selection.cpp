#include "core/model/checkpoint/selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/base/name_pattern.h"
#include "core/base/text.h"
#include "core/model/checkpoint/keyed_table.h"

namespace ckptscope {
namespace {

/// Marks the tables that `is_meant` picks by name, with their slots. The name of any entry also picks a
/// joined table.
void mark_tables(const Checkpoint& checkpoint, const std::function<bool(const std::string&)>& is_meant,
                 std::vector<bool>& matches) {
    for (const TablePtr& table : checkpoint.tables) {
        const bool is_named = is_meant(table->name.text()) || is_meant(table->name.stem) ||
                              (!table->slot_of.empty() && is_meant(table->slot_of));
        for (const std::string& name : is_named ? table->entry_names() : std::vector<std::string>()) {
            if (const std::optional<std::size_t> entry = checkpoint.index_of(name)) {
                matches[*entry] = true;
            }
        }
        const std::optional<std::size_t> joined = checkpoint.index_of(table->name.text());
        if (joined && checkpoint.variables[*joined].table &&
            (is_named || std::ranges::any_of(table->entry_names(), is_meant))) {
            matches[*joined] = true;
        }
    }
}

std::vector<bool> matching(const Checkpoint& checkpoint, const std::string& text) {
    std::vector<bool> matches(checkpoint.variables.size());
    // An exact stored name selects only that variable, even if it looks like a glob.
    const std::optional<std::size_t> exact = checkpoint.index_of(text);
    const NamePattern pattern(text);
    const auto is_meant = [&](const std::string& name) {
        return name == text || (!exact && pattern.matches(name));
    };
    for (std::size_t index = 0; index < matches.size(); ++index) {
        const Variable& variable = checkpoint.variables[index];
        matches[index] = is_meant(variable.name) ||
                         (!exact && !variable.friendly_name.empty() && is_meant(variable.friendly_name));
    }
    mark_tables(checkpoint, is_meant, matches);
    return matches;
}

}  // namespace

Error no_such_variable(const Checkpoint& checkpoint, std::string_view wanted, std::string_view verb) {
    std::vector<std::string_view> names;
    names.reserve(checkpoint.variables.size());
    for (const Variable& variable : checkpoint.variables) {
        names.emplace_back(variable.name);
    }
    for (const TablePtr& table : checkpoint.tables) {
        names.emplace_back(table->admitted.keys.name);
    }
    const std::string suggestion = suggest_names(wanted, names);
    Hint hint = suggestion.empty() ? Hint(Remedy::ListVariables, "lists the names") : suggestion;
    if (std::ranges::any_of(checkpoint.variables, &Variable::encoding)) {
        hint += Hint(Remedy::ShowStored, "shows the blocks and scales that a quantized weight is stored as");
    }
    return bad_request_for(checkpoint.path, fmt::format("no variable {} \"{}\"", verb, wanted),
                           std::move(hint));
}

std::size_t find_variable(const Checkpoint& checkpoint, std::string_view name) {
    if (const std::optional<std::size_t> stored = checkpoint.index_of(name)) {
        return *stored;
    }
    const auto is_shown_so = [name](const Variable& variable) {
        return (!variable.friendly_name.empty() && variable.friendly_name == name) ||
               valid_utf8(variable.name) == name || printable(variable.name) == name;
    };
    if (std::ranges::count_if(checkpoint.variables, is_shown_so) != 1) {
        throw no_such_variable(checkpoint, name, "is stored as");
    }
    return static_cast<std::size_t>(std::ranges::find_if(checkpoint.variables, is_shown_so) -
                                    checkpoint.variables.begin());
}

std::vector<std::size_t> select_variables(const Checkpoint& checkpoint, const std::vector<std::string>& match,
                                          const std::vector<std::string>& exclude) {
    std::vector<bool> chosen(checkpoint.variables.size(), match.empty());
    const auto mark = [&](const std::string& pattern, bool value) {
        const std::vector<bool> matches = matching(checkpoint, pattern);
        for (std::size_t index = 0; index < chosen.size(); ++index) {
            chosen[index] = matches[index] ? value : chosen[index];
        }
        return std::ranges::find(matches, true) != matches.end();
    };
    for (const std::string& pattern : match) {
        if (!mark(pattern, true)) {
            throw no_such_variable(checkpoint, pattern, "matches");
        }
    }
    for (const std::string& pattern : exclude) {
        mark(pattern, false);
    }
    std::vector<std::size_t> indices;
    for (std::size_t index = 0; index < chosen.size(); ++index) {
        if (chosen[index]) {
            indices.push_back(index);
        }
    }
    return indices;
}

std::vector<std::size_t> select_targets(const Checkpoint& checkpoint, const std::vector<std::string>& match,
                                        const std::vector<std::string>& exclude) {
    std::set<std::size_t> targets;
    for (const std::string& pattern : match) {
        for (const std::size_t index : select_variables(checkpoint, {pattern}, exclude)) {
            const std::uint32_t part = checkpoint.variables[index].part;
            if (part == 0 || checkpoint.parts[part].holds_weights() ||
                pattern.find(':') != std::string::npos) {
                targets.insert(index);
            }
        }
    }
    return {targets.begin(), targets.end()};
}

}  // namespace ckptscope
