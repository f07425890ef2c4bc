#include "core/model/checkpoint/summary.h"

#include <fmt/format.h>

#include "core/base/text.h"
#include "core/model/checkpoint/keyed_table.h"

namespace ckptscope {

std::vector<std::string> summarise(const Checkpoint& checkpoint) {
    const std::uint64_t parameters = checkpoint.parameter_count();
    std::vector<std::string> facts = {
        std::string(checkpoint.format.title),
        rounded_count(parameters) + (parameters == 1 ? " parameter" : " parameters"),
        count_of(checkpoint.variables.size(), "variable"),
        byte_text(checkpoint.bytes()),
        count_of(checkpoint.shards.size(), checkpoint.parts.empty() ? checkpoint.format.shard_noun : "file"),
    };
    if (const auto tables = std::ranges::count(checkpoint.tables, "", &KeyedTable::slot_of); tables > 0) {
        facts.insert(facts.begin() + 2, count_of(static_cast<std::uint64_t>(tables), "keyed table"));
    }
    return facts;
}

std::set<std::size_t> damaged_variables(const Checkpoint& checkpoint, const Findings& findings) {
    std::set<std::size_t> indices;
    for (const Finding& finding : findings) {
        if (const std::optional<std::size_t> index = checkpoint.index_of(finding.variable);
            index && finding.is_error()) {
            indices.insert(*index);
        }
    }
    return indices;
}

Findings unread_in(const Checkpoint& checkpoint) {
    Findings unread;
    std::ranges::copy_if(checkpoint.findings, std::back_inserter(unread), &Finding::is_unread);
    std::vector<std::string> undecoded;
    for (const Variable& variable : checkpoint.variables) {
        if (is_undecoded(variable)) {
            undecoded.push_back(variable.display_name());
        }
    }
    if (!undecoded.empty()) {
        unread.push_back(Finding::unread(
            {.file = checkpoint.path,
             .cause = fmt::format("ckptscope cannot decode {}, so a NaN there would not be detected",
                                  listed(undecoded))}));
    }
    return unread;
}

std::string extent_of_damage(const Checkpoint& checkpoint, const Findings& findings) {
    std::set<std::string_view> hit;  // Some may be too damaged to be listed.
    for (const Finding& finding : findings) {
        if (finding.is_error() && !finding.variable.empty()) {
            hit.insert(finding.variable);
        }
    }
    if (hit.empty()) {
        return "None of the listed variables is known to be hit.";
    }
    const std::size_t others = checkpoint.variables.size() - damaged_variables(checkpoint, findings).size();
    return fmt::format("{} {} hit, and {} {} not.", count_of(hit.size(), "variable"),
                       hit.size() == 1 ? "is" : "are", grouped(others), others == 1 ? "is" : "are");
}

}  // namespace ckptscope
