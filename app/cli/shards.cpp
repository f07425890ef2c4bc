#include <fmt/format.h>

#include <algorithm>

#include "app/cli/commands.h"
#include "app/cli/report.h"
#include "core/model/checkpoint/parts.h"
#include "core/model/checkpoint/shard_layout.h"

namespace ckptscope::cli {
namespace {

void write_layout(const Console& console, const Checkpoint& checkpoint, const ShardLayout& layout) {
    JsonWriter json = begin_json(console, checkpoint);
    json.objects("shards", layout.shards, [&](const Shard& shard) {
        json.field("file", shard.name);
        json.field("path", shard.file->path());
        json.field("bytes", shard.bytes);
        json.field("present", shard.is_present());
        json.field("missing_bytes", shard.missing_bytes());
        json.objects("pieces", shard.placements, [&](const Placement& placement) {
            const Box& box = checkpoint.piece(placement.id).box;
            json.field("variable", checkpoint.variables[placement.id.variable].name);
            json.field("start", box.start);
            json.field("shape", box.shape);
            json.field("offset", placement.extent.offset);
            json.field("bytes", placement.extent.length);
        });
    });
    json.field("imbalance", layout.imbalance());
    end_json(json, checkpoint.findings);
}

std::string state_text(const Extent& extent) {
    if (extent.file->fault() != nullptr || (extent.length > 0 && extent.present() == 0)) {
        return "missing";
    }
    return extent.is_present() ? ""
                               : fmt::format("last {} missing", byte_text(extent.length - extent.present()));
}

void print_shards(const Console& console, const Checkpoint& checkpoint, const ShardLayout& layout) {
    constexpr double kBarCells = 20;
    const auto most = static_cast<double>(layout.bytes() == 0 ? 1 : layout.largest()->bytes);
    Table table({"File", right("Size"), "", right("Pieces"), "State", "Largest piece"});
    for (const Shard& shard : layout.shards) {
        const auto largest = std::ranges::max_element(shard.placements, {},
                                                      [](const Placement& p) { return p.extent.length; });
        const std::string state = state_text({.file = shard.file, .length = shard.bytes});
        table.add(
            {shard.name, byte_text(shard.bytes),
             std::string(
                 static_cast<std::size_t>(std::ceil(kBarCells * static_cast<double>(shard.bytes) / most)),
                 '#'),
             grouped(shard.placements.size()), state,
             largest == shard.placements.end() ? ""
                                               : checkpoint.variables[largest->id.variable].display_name()},
            state.empty() ? Tone::Plain : Tone::Warning);
    }
    table.print(console);
}

void print_pieces(const Console& console, const Checkpoint& checkpoint, const ShardLayout& layout) {
    Table table({"File", right("Offset"), right("Size"), "Variable", "Part", "State"});
    for (const Shard& shard : layout.shards) {
        for (const Placement& placement : shard.placements) {
            const Variable& variable = checkpoint.variables[placement.id.variable];
            const Box& box = checkpoint.piece(placement.id).box;
            const std::string state = state_text(placement.extent);
            table.add({shard.name, grouped(placement.extent.offset), byte_text(placement.extent.length),
                       variable.name, box.shape == variable.shape ? "" : box.text(), state},
                      state.empty() ? Tone::Plain : Tone::Warning);
        }
    }
    table.print(console);
}

}  // namespace

Exit shards(const Invocation& call, bool list_pieces) {
    const Console& console = *call.console;
    const CheckpointPtr opened = call.open();
    const Checkpoint& checkpoint = main_part(*opened);
    const ShardLayout layout = ShardLayout::of(checkpoint);
    if (call.json) {
        write_layout(console, checkpoint, layout);
        return Exit::Done;
    }
    print_heading(console, checkpoint);
    list_pieces ? print_pieces(console, checkpoint, layout) : print_shards(console, checkpoint, layout);
    if (const std::optional<double> imbalance = layout.imbalance(); imbalance && layout.shards.size() > 1) {
        console.line();
        console.line(
            fmt::format("The largest, {}, is {:.2f} times the mean.", layout.largest()->name, *imbalance));
    }
    print_findings(console, checkpoint.findings);
    return Exit::Done;
}

}  // namespace ckptscope::cli
