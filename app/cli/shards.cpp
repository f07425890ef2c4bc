#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

#include "app/cli/commands.h"
#include "app/cli/report.h"
#include "core/model/checkpoint/parts.h"
#include "core/model/checkpoint/shard_layout.h"
#include "core/model/checkpoint/shard_names.h"

namespace ckptscope::cli {
namespace {

/// With more ranks' files than this, the text sums them up.
constexpr std::size_t kMostListedRankFiles = 64;

std::string_view kind_id(Placement::Kind kind) {
    constexpr std::array<std::string_view, 3> kIds = {"values", "replica", "working_copy"};
    return kIds.at(static_cast<std::size_t>(kind));
}

std::string_view state_id(Shard::State state) {
    constexpr std::array<std::string_view, 4> kIds = {"whole", "missing", "unreadable", "truncated"};
    return kIds.at(static_cast<std::size_t>(state));
}

void write_shard(JsonWriter& json, const Checkpoint& checkpoint, const Shard& shard) {
    json.field("file", shard.name);
    json.field("path", shard.file->path());
    json.field("bytes", shard.bytes);
    json.field("present", shard.is_present());
    json.field("missing_bytes", shard.missing_bytes());
    json.field("state", state_id(shard.state()));
    json.field("contents", unless_empty(shard.rank.contents));
    json.field("data_rank", shard.rank.data);
    json.field("tensor_rank", shard.rank.tensor);
    json.field("pipeline_stage", shard.rank.pipeline);
    json.field("group", shard.group);
    json.field("padding_bytes", shard.padding_bytes);
    json.field("replica_bytes", shard.replica_bytes);
    json.field("working_copy_bytes", shard.working_copy_bytes);
    json.objects("pieces", shard.placements, [&](const Placement& placement) {
        const Box box = placement.box(checkpoint);
        json.field("variable", checkpoint.variables[placement.id.variable].name);
        json.field("start", box.start);
        json.field("shape", box.shape);
        json.field("offset", placement.extent.offset);
        json.field("bytes", placement.extent.length);
        json.field("kind", kind_id(placement.kind));
        if (placement.coverage == Placement::Coverage::Run) {
            json.field("first_element", placement.first_element);
            json.field("elements", placement.run_length());
        }
    });
}

void write_layout(const Console& console, const Checkpoint& checkpoint, const ShardLayout& layout) {
    JsonWriter json = begin_json(console, checkpoint);
    json.objects("shards", layout.shards, [&](const Shard& shard) { write_shard(json, checkpoint, shard); });
    json.field("imbalance", layout.imbalance());
    json.objects("groups", layout.groups, [&](const ShardGroup& group) {
        json.field("contents", unless_empty(layout.shards[group.first].rank.contents));
        json.field("pipeline_stage", layout.shards[group.first].rank.pipeline);
        json.field("files", group.count);
        json.field("imbalance", group.imbalance);
    });
    end_json(json, checkpoint.findings);
}

std::string state_text(const Extent& extent) {
    if (extent.file->fault() != nullptr || (extent.length > 0 && extent.present() == 0)) {
        return "missing";
    }
    return extent.is_present() ? ""
                               : fmt::format("last {} missing", byte_text(extent.length - extent.present()));
}

std::string state_text(const Shard& shard) {
    return shard.state() == Shard::State::Unreadable
               ? "unreadable"
               : state_text({.file = shard.file, .length = shard.bytes});
}

std::string bytes_if_any(std::uint64_t bytes) {
    return bytes == 0 ? "" : byte_text(bytes);
}

std::string number_if_any(std::optional<std::uint64_t> number) {
    return number ? std::to_string(*number) : "";
}

void print_shards(const Console& console, const Checkpoint& checkpoint, const ShardLayout& layout) {
    constexpr double kBarCells = 20;
    const auto most = static_cast<double>(layout.bytes() == 0 ? 1 : layout.largest()->bytes);
    Table table({"File", "Holds", right("Stage"), right("Tensor"), right("Data"), right("Size"), "",
                 right("Pieces"), right("Padding"), right("Replicas"), right("Working copies"), "State",
                 "Largest piece"});
    for (const Shard& shard : layout.shards) {
        const auto largest = std::ranges::max_element(shard.placements, {},
                                                      [](const Placement& p) { return p.extent.length; });
        const std::string state = state_text(shard);
        table.add(
            {shard.name, std::string(shard.rank.contents), number_if_any(shard.rank.pipeline),
             number_if_any(shard.rank.tensor), number_if_any(shard.rank.data), byte_text(shard.bytes),
             std::string(
                 static_cast<std::size_t>(std::ceil(kBarCells * static_cast<double>(shard.bytes) / most)),
                 '#'),
             grouped(shard.placements.size()), bytes_if_any(shard.padding_bytes),
             bytes_if_any(shard.replica_bytes), bytes_if_any(shard.working_copy_bytes), state,
             largest == shard.placements.end() ? ""
                                               : checkpoint.variables[largest->id.variable].display_name()},
            state.empty() ? Tone::Plain : Tone::Warning);
    }
    table.print(console);
}

void print_groups(const Console& console, const ShardLayout& layout) {
    Table table({"Holds", right("Stage"), "Ranks", right("Files"), right("Size"), right("Largest"),
                 right("Padding"), right("Replicas"), right("Working copies"), "State"});
    for (const ShardGroup& group : layout.groups) {
        const std::span<const Shard> shards = layout.shards_in(group);
        const auto total = [shards](std::uint64_t Shard::* bytes) {
            return std::transform_reduce(shards.begin(), shards.end(), std::uint64_t{0}, std::plus(),
                                         std::mem_fn(bytes));
        };
        const auto whole =
            static_cast<std::size_t>(std::ranges::count(shards, Shard::State::Whole, &Shard::state));
        const RankPosition& rank = shards.front().rank;
        table.add(
            {std::string(rank.contents), number_if_any(rank.pipeline),
             rank_counts_text(shards, StageCount::Omit), grouped(group.count),
             byte_text(total(&Shard::bytes)), byte_text(layout.shards[group.largest].bytes),
             bytes_if_any(total(&Shard::padding_bytes)), bytes_if_any(total(&Shard::replica_bytes)),
             bytes_if_any(total(&Shard::working_copy_bytes)),
             whole == group.count ? "" : fmt::format("{} lost or truncated", grouped(group.count - whole))},
            whole == group.count ? Tone::Plain : Tone::Warning);
    }
    table.print(console);
    console.line();
    console.line("--json lists every file.");
}

void print_lost_shards(const Console& console, const ShardLayout& layout) {
    using enum Shard::State;
    for (const auto& [state, title] :
         {std::pair(Missing, "Missing"), {Unreadable, "Unreadable"}, {Truncated, "Truncated"}}) {
        std::vector<std::size_t> chosen;
        for (std::size_t index = 0; index < layout.shards.size(); ++index) {
            if (layout.shards[index].state() == state) {
                chosen.push_back(index);
            }
        }
        if (!chosen.empty()) {
            console.line(fmt::format("{}: {}.", title, shards_text(layout, chosen)));
        }
    }
}

void print_imbalance(const Console& console, const ShardLayout& layout) {
    const auto worst = std::ranges::max_element(layout.groups, {}, &ShardGroup::imbalance);
    if (worst == layout.groups.end() || !worst->imbalance) {
        return;
    }
    const Shard& largest = layout.shards[worst->largest];
    const std::string_view contents = largest.rank.contents;
    const std::optional<std::uint64_t> stage = largest.rank.pipeline;
    const std::string opening = layout.groups.size() == 1
                                    ? "The"
                                    : fmt::format("Among the {} files{}{}, the", grouped(worst->count),
                                                  contents.empty() ? "" : fmt::format(" of {}", contents),
                                                  stage ? fmt::format(" on pipeline stage {}", *stage) : "");
    console.line();
    console.line(
        fmt::format("{} largest, {}, is {:.2f} times the mean.", opening, largest.name, *worst->imbalance));
}

std::string part_of(const Checkpoint& checkpoint, const Placement& placement) {
    const Box box = placement.box(checkpoint);
    std::string text = box.shape == checkpoint.variables[placement.id.variable].shape ? "" : box.text();
    if (placement.coverage == Placement::Coverage::Run) {
        text += fmt::format("{}elements {}:{}", text.empty() ? "" : " ", placement.first_element,
                            placement.first_element + placement.run_length());
    }
    return text;
}

void print_pieces(const Console& console, const Checkpoint& checkpoint, const ShardLayout& layout) {
    constexpr std::array kKinds = {"", "replica", "working copy"};
    Table table({"File", right("Offset"), right("Size"), "Variable", "Part", "Kind", "State"});
    for (const Shard& shard : layout.shards) {
        for (const Placement& placement : shard.placements) {
            const std::string state = state_text(placement.extent);
            table.add({shard.name, grouped(placement.extent.offset), byte_text(placement.extent.length),
                       checkpoint.variables[placement.id.variable].name, part_of(checkpoint, placement),
                       kKinds.at(static_cast<std::size_t>(placement.kind)), state},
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
    if (list_pieces) {
        print_pieces(console, checkpoint, layout);
    } else if (!checkpoint.ranks.empty() && layout.shards.size() > kMostListedRankFiles) {
        print_groups(console, layout);
        print_lost_shards(console, layout);
    } else {
        print_shards(console, checkpoint, layout);
    }
    print_imbalance(console, layout);
    print_findings(console, checkpoint.findings);
    return Exit::Done;
}

}  // namespace ckptscope::cli
