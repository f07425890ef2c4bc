#include "core/model/graph/cross_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "core/base/natural_order.h"
#include "core/base/text.h"
#include "core/model/checkpoint/keyed_table.h"

namespace ckptscope {
namespace {

using Mismatch = CrossCheck::Mismatch;
using Kind = Mismatch::Kind;

/// What the graph or the checkpoint has under one key. For a keyed table, `shape` is the shape of one row.
struct SavedEntry {
    DType dtype = DType::Opaque;
    std::optional<Shape> shape;
    bool is_keyed = false;
    std::vector<std::size_t> variables;
    /// The slice's shape, if only one slice is saved, as for the optimizer slot of one partition.
    std::optional<Shape> lone_slice;

    std::string text() const {
        return shape ? (is_keyed ? "a table of width " : "") + shape_text(*shape) : "";
    }
};

using SavedEntries = std::map<std::string, SavedEntry>;

/// If the graph names a table's entries one by one, as for a table on a GPU, compare them one by one.
SavedEntries stored_items(const Checkpoint& checkpoint, const SavedEntries& expected) {
    SavedEntries items;
    for (const Variable& variable : checkpoint.variables) {
        items[variable.name] = {
            .dtype = variable.dtype,
            .shape = variable.shape_is_known ? std::optional(variable.shape) : std::nullopt};
    }
    for (const TablePtr& table : checkpoint.tables) {
        for (const KeyedTable::Part& part : table->parts) {
            if (std::ranges::none_of(
                    part.entries, [&](const auto& entry) { return expected.contains(entry.second.name); })) {
                items[table->name_of(part)] = {
                    .dtype = table->admitted.values->dtype, .shape = Shape{table->dim()}, .is_keyed = true};
            }
            for (const auto& [suffix, entry] : part.entries) {
                items.erase(entry.name);
                if (expected.contains(entry.name)) {
                    items.emplace(entry.name, SavedEntry());
                }
            }
        }
    }
    return items;
}

void expect(SavedEntries& items, const std::string& key, const Coverage& coverage, std::size_t index,
            const std::optional<Shape>& shape) {
    const Coverage::Variable& variable = coverage.variables[index];
    SavedEntry& item = items[key];
    item.dtype = variable.dtype;
    item.shape = shape;
    item.is_keyed = variable.is_keyed;
    item.lone_slice = item.variables.empty() ? variable.shape : std::nullopt;
    item.variables.push_back(index);
}

SavedEntries items_of(const Coverage& coverage, const Coverage::Saver& saver) {
    SavedEntries items;
    for (const std::size_t op : saver.ops) {
        for (const std::size_t index : coverage.ops[op].entries) {
            const Coverage::Entry& entry = coverage.entries[index];
            if (entry.variable) {
                const std::string& key =
                    entry.key.empty() ? coverage.variables[*entry.variable].usual_key : entry.key;
                expect(items, key, coverage, *entry.variable, entry.shape);
            } else if (!entry.key.empty()) {
                items[entry.key].shape = entry.shape;
            }
        }
    }
    return items;
}

SavedEntries items_by_name(const Coverage& coverage) {
    const bool is_marked = coverage.count(Coverage::Persistence::Saved) > 0;
    SavedEntries items;
    for (std::size_t index = 0; index < coverage.variables.size(); ++index) {
        const Coverage::Variable& variable = coverage.variables[index];
        if (is_marked ? variable.persistence == Coverage::Persistence::Saved : variable.exemption.empty()) {
            // Each partition of a keyed table has its own key. Other partitions are slices under one key.
            const bool is_whole = variable.is_keyed || variable.usual_key == variable.name;
            expect(items, is_whole ? variable.name : variable.usual_key, coverage, index,
                   is_whole ? variable.shape : std::nullopt);
        }
    }
    return items;
}

CrossCheck compare(const SavedEntries& expected, const Checkpoint& checkpoint) {
    CrossCheck result{.checkpoint_name = checkpoint.name, .checkpoint_path = checkpoint.path};
    const SavedEntries stored = stored_items(checkpoint, expected);
    for (const auto& [key, item] : expected) {
        const auto found = stored.find(key);
        if (found == stored.end()) {
            result.mismatches.push_back({Kind::NotStored, key, item.text(), {}, item.variables});
            continue;
        }
        const SavedEntry& other = found->second;
        const bool has_its_shape = item.shape == other.shape || item.lone_slice == other.shape;
        if (item.shape && other.shape && (!has_its_shape || item.is_keyed != other.is_keyed)) {
            result.mismatches.push_back({Kind::Reshaped, key, item.text(), other.text(), item.variables});
        } else if (item.dtype != other.dtype && item.dtype != DType::Opaque && other.dtype != DType::Opaque) {
            result.mismatches.push_back({Kind::Retyped, key, std::string(name_of(item.dtype)),
                                         std::string(name_of(other.dtype)), item.variables});
        } else {
            ++result.agreeing;
        }
    }
    for (const auto& [key, item] : stored) {
        if (!expected.contains(key)) {
            result.mismatches.push_back({Kind::NotInGraph, key, {}, item.text(), {}});
        }
    }
    std::ranges::sort(result.mismatches, [](const Mismatch& a, const Mismatch& b) {
        return a.kind != b.kind ? a.kind < b.kind : natural_less(a.key, b.key);
    });
    return result;
}

/// Uses the Saver with the fewest mismatches. In a tie, prefers the one whose settings the graph stores.
CrossCheck compare_savers(const Coverage& coverage, const Checkpoint& checkpoint) {
    constexpr std::size_t kMostTried = 64;
    std::optional<CrossCheck> best;
    for (std::size_t index = 0; index < coverage.savers.size(); ++index) {
        const bool is_described = coverage.savers[index].settings.has_value();
        if (index >= kMostTried && !is_described) {
            continue;
        }
        CrossCheck result = compare(items_of(coverage, coverage.savers[index]), checkpoint);
        result.saver = index;
        if (!best || result.mismatches.size() < best->mismatches.size() + (is_described ? 1 : 0)) {
            best = std::move(result);
        }
    }
    return *std::move(best);
}

/// Warns of variables that only another Saver saves. That Saver may be used only to restore, as for a warm
/// start, and the graph does not show this.
void warn_of_other_savers(const Coverage& coverage, const Checkpoint& checkpoint, CrossCheck& result) {
    for (const Coverage::Variable& variable : coverage.variables) {
        const auto saver_of = [&coverage](std::size_t entry) {
            return coverage.ops[coverage.entries[entry].op].saver;
        };
        if (!variable.entries.empty() && variable.exemption.empty() &&
            !checkpoint.index_of(coverage.key_of(variable)) &&
            std::ranges::count(variable.entries, result.saver, saver_of) == 0) {
            result.findings.push_back(Finding::warning(
                {.file = checkpoint.path,
                 .variable = variable.name,
                 .cause = fmt::format("it is not in this checkpoint, and is saved only by the Saver \"{}\"",
                                      coverage.savers[saver_of(variable.entries[0])].name),
                 .hint = "A restart loses it, unless the program saves with that one too."}));
        }
    }
}

}  // namespace

std::string Mismatch::text() const {
    if (kind == Kind::NotStored || kind == Kind::NotInGraph) {
        return kind == Kind::NotStored ? "it is in the graph, but not stored"
                                       : "it is stored, but the graph does not save it";
    }
    return fmt::format("the graph has {}, and the checkpoint has {}", in_graph, stored);
}

std::string CrossCheck::verdict() const {
    return mismatches.empty()
               ? fmt::format("{} holds exactly what the graph names: {}.", checkpoint_name,
                             count_of(agreeing, "value"))
               : fmt::format("{} agrees with the graph in {}, and differs in {}.", checkpoint_name,
                             count_of(agreeing, "value"), grouped(mismatches.size()));
}

std::string_view name_of(Kind kind) {
    constexpr std::array<std::string_view, 4> kNames = {"not_stored", "not_in_graph", "reshaped", "retyped"};
    return kNames.at(static_cast<std::size_t>(kind));
}

CrossCheck cross_check(const Coverage& coverage, const Checkpoint& checkpoint) {
    CrossCheck result = coverage.info.has_savers && !coverage.savers.empty()
                            ? compare_savers(coverage, checkpoint)
                            : compare(items_by_name(coverage), checkpoint);
    for (const Mismatch& mismatch : coverage.savers.empty() ? std::vector<Mismatch>() : result.mismatches) {
        const bool is_extra = mismatch.kind == Kind::NotInGraph;
        result.findings.push_back(
            {{.file = checkpoint.path,
              .variable = mismatch.key,
              .cause = mismatch.text(),
              .hint = is_extra ? "The graph's next save leaves it out."
                               : "A program with this graph cannot restore it as it is."},
             is_extra ? Finding::Severity::Warning : Finding::Severity::Error});
    }
    if (result.saver) {
        warn_of_other_savers(coverage, checkpoint, result);
    }
    return result;
}

Findings GraphReport::findings() const {
    Findings all = coverage.findings;
    if (cross_check) {
        std::ranges::copy(cross_check->findings, std::back_inserter(all));
    }
    return all;
}

}  // namespace ckptscope
