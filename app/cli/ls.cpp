#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "app/cli/commands.h"
#include "app/cli/report.h"
#include "core/base/natural_order.h"
#include "core/model/checkpoint/grouping.h"
#include "core/model/checkpoint/parts.h"
#include "core/model/checkpoint/selection.h"
#include "core/model/checkpoint/summary.h"

namespace ckptscope::cli {
namespace {

/// Maps each group member, such as a slot, to the name of the variable that it belongs to.
using Heads = std::unordered_map<std::size_t, std::string_view>;

Heads find_heads(const Checkpoint& checkpoint) {
    Heads heads;
    for (const Group& group : checkpoint.groups) {
        for (const Group::Member& member : group.members) {
            heads.emplace(member.variable, checkpoint.variables[group.head].name);
        }
    }
    return heads;
}

void write_variable(JsonWriter& row, const Checkpoint& checkpoint, const Variable& variable) {
    row.field("name", name_in_part(checkpoint, variable));
    row.field("dtype", name_of(variable.dtype));
    row.field("shape", variable.shape);
    row.field("bytes", variable.bytes());
    row.field("slices", variable.slice_count());
    if (!variable.friendly_name.empty()) {
        row.field("friendly_name", variable.friendly_name);
    }
    if (!variable.program_name.empty()) {
        row.field("program_name", variable.program_name);
    }
    if (variable.encoding() != nullptr) {
        row.field("encoding", variable.stored_type());
        row.field("bits_per_weight", variable.bits_per_weight());
    }
    if (variable.is_packed) {
        row.field("packed", true);
    }
}

void write_listing(const Invocation& call, const Checkpoint& checkpoint,
                   const std::vector<std::size_t>& chosen) {
    const Heads heads = find_heads(checkpoint);
    const std::set<std::size_t> pooled = pooled_slots(checkpoint);
    JsonWriter json = begin_json(*call.console, checkpoint);
    const auto write_list = [&](const char* key, const std::vector<std::size_t>& list) {
        json.many_objects(key, list.size(), [&](JsonWriter& row, std::size_t number) {
            write_variable(row, checkpoint, checkpoint.variables[list[number]]);
            if (const auto head = heads.find(list[number]); head != heads.end()) {
                row.field("slot_of", head->second);
                if (pooled.contains(list[number])) {
                    row.field("by_order", true);
                }
            }
        });
    };
    const auto write_variables = [&](std::uint32_t part) {
        std::vector<std::size_t> tensors;
        std::vector<std::size_t> arrays;
        for (const std::size_t index : chosen) {
            if (const Variable& variable = checkpoint.variables[index];
                checkpoint.parts.empty() || variable.part == part) {
                (variable.is_pickled_array ? arrays : tensors).push_back(index);
            }
        }
        write_list("variables", tensors);
        if (!arrays.empty()) {
            write_list("arrays", arrays);
        }
    };
    write_variables(0);
    write_parts(json, checkpoint, write_variables);
    end_json(json, checkpoint.findings);
}

void print_listing(const Console& console, const Checkpoint& checkpoint,
                   const std::vector<std::size_t>& chosen) {
    const std::set<std::size_t> hit = damaged_variables(checkpoint, checkpoint.findings);
    Table table(
        {"Name", "Type", right("Bits"), right("Shape"), right("Size"), right("Slices"), "State", "Known as"});
    bool lacks_shapes = false;
    for (const std::size_t index : chosen) {
        const Variable& variable = checkpoint.variables[index];
        const bool is_damaged = hit.contains(index);
        const char* undamaged = variable.is_packed ? "packed" : "";
        const bool adds_name =
            !variable.program_name.empty() && variable.program_name != variable.friendly_name;
        table.add({variable.name, std::string(variable.stored_type()),
                   variable.encoding() != nullptr ? fmt::format("{:.2f}", variable.bits_per_weight()) : "",
                   shape_text(variable.shape), byte_text(variable.bytes()),
                   variable.slice_count() > 1 ? grouped(variable.slice_count()) : "",
                   is_damaged ? "damaged" : undamaged,
                   variable.friendly_name + (adds_name ? fmt::format(" ({})", variable.program_name) : "")},
                  is_damaged ? Tone::Warning : Tone::Plain);
        lacks_shapes = lacks_shapes || !variable.shape_is_known;
    }
    print_heading(console, checkpoint);
    table.print(console);
    if (lacks_shapes) {
        console.line();
        console.line(
            "Variables whose shape was not saved are listed flat; `dump --shape` views one in any shape.",
            Tone::Muted);
    }
    print_findings(console, checkpoint.findings);
}

}  // namespace

Exit ls(const Invocation& call, const NameFilter& filter) {
    const CheckpointPtr opened = call.open();
    if (call.console->abandon) {
        call.console->abandon(opened);
    }
    const Checkpoint& checkpoint = *opened;
    std::vector<std::size_t> chosen = select_variables(checkpoint, filter.match, filter.exclude);
    sort_naturally(chosen,
                   [&](std::size_t index) -> std::string_view { return checkpoint.variables[index].name; });
    if (!checkpoint.parts.empty()) {
        std::ranges::stable_sort(chosen, {},
                                 [&](std::size_t index) { return checkpoint.variables[index].part; });
    }
    if (call.json) {
        write_listing(call, checkpoint, chosen);
    } else {
        print_listing(*call.console, checkpoint, chosen);
    }
    return Exit::Done;
}

}  // namespace ckptscope::cli
