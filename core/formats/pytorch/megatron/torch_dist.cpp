#include "core/formats/pytorch/megatron/torch_dist.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <ranges>

#include "core/base/limits.h"
#include "core/codec/json_text.h"
#include "core/formats/pytorch/megatron/arguments.h"
#include "core/formats/pytorch/megatron/buckets.h"
#include "core/formats/pytorch/megatron/rank_contents.h"
#include "core/formats/pytorch/plain_values.h"
#include "core/formats/pytorch/ranks/flat_source.h"
#include "core/model/source/concat_source.h"

namespace ckptscope::pytorch::megatron {

namespace {

constexpr std::string_view kBackendIsMissing =
    "its metadata.json is missing or cut short, so Megatron would take it for another format";

bool names_the_backend(const Storage& storage, const std::string& folder) {
    constexpr std::uint64_t kLongest = 4096;
    const FilePtr file = storage.file(join_path(folder, kBackendName));
    return file->fault() == nullptr && member_of(parse_json_object(read_head(file, kLongest), file->path()),
                                                 "sharded_backend") == "torch_dist";
}

bool has_entry(const DcpMetadata& metadata, bool (*is_meant)(std::string_view)) {
    return std::ranges::any_of(metadata.entries, is_meant, &DcpMetadata::Entry::name);
}

bool is_common(std::string_view key) {
    return key.starts_with(kCommonItem);
}

/// The true shapes of the tensors that are stored in flattened ranges.
std::map<std::string, Shape> true_shapes_in(const Pickle& pickle) {
    std::map<std::string, Shape> shapes;
    const Id data = pickle.find(dict_of(pickle, pickle.root), "mcore_data");
    for (std::span<const Id> pairs = pickle.children(dict_of(pickle, data)); pairs.size() > 1;
         pairs = pairs.subspan(2)) {
        if (std::optional<Shape> shape = size_at(
                pickle, pickle.find(dict_of(pickle, pairs[1]), "nd_reformulated_orig_global_shape"))) {
            shapes.emplace(pickle.text(pairs[0]).value_or(""), *std::move(shape));
        }
    }
    return shapes;
}

/// Its last axis is one block of a grid over `shape`, which the data ranks cut anywhere.
Variable unflattened(Variable stored, const Shape& shape, const std::string& path) {
    Shape block = shape;
    bool fits = is_possible(shape) && stored.shape.size() == shape.size() + 1 &&
                stored.count() == element_count(shape) && is_numeric(stored.dtype);
    for (std::size_t axis = 0; fits && axis < shape.size(); ++axis) {
        fits = stored.shape[axis] > 0 && shape[axis] % stored.shape[axis] == 0;
        block[axis] /= fits ? stored.shape[axis] : 1;
    }
    std::map<Index, std::map<std::uint64_t, Piece>> blocks;
    for (const Piece& chunk : std::exchange(stored.pieces, {})) {
        fits = fits && chunk.box.count() == chunk.box.shape.back();
        if (fits && chunk.box.count() > 0) {
            blocks[Index(chunk.box.start.begin(), chunk.box.start.end() - 1)].emplace(chunk.box.start.back(),
                                                                                      chunk);
        }
    }
    if (!fits) {
        throw damaged(path, fmt::format("its flattened ranges do not fit its shape, {}", shape_text(shape)));
    }
    stored.shape = shape;
    for (const auto& [place, chunks] : blocks) {
        std::vector<ConcatPart> parts;
        std::uint64_t reached = 0;
        for (const auto& [start, chunk] : chunks) {
            reached = start == reached ? start + chunk.box.count() : UINT64_MAX;
            parts.push_back({.source = chunk.source, .bytes = chunk.box.count() * width_of(stored.dtype)});
        }
        Box box{.start = place, .shape = block};
        std::ranges::transform(place, block, box.start.begin(), std::multiplies());
        if (reached == box.count()) {  // Otherwise it is reported as a gap.
            stored.pieces.push_back({.box = box, .source = concat_source(std::move(parts), chunks.size())});
        }
    }
    return stored;
}

/// A slot's name comes before its weight's in the index.
void rename_slot(Variable& variable) {
    static const RE2 of_a_slot(R"((?:chained_\d+\.)?optimizer\.state\.([^.]+)\.(.+))", RE2::Latin1);
    std::string slot;
    if (std::string weight; RE2::FullMatch(variable.name, of_a_slot, &slot, &weight)) {
        variable.is_master = slot == "param" || slot == kMasterSlot;
        variable.name = slot_name(weight, variable.is_master ? kMasterSlot : slot);
    } else if (is_of_the_optimizer(variable.name)) {
        variable.role = Role::OptimizerState;
    }
}

/// Where no number follows `layers`, the first axis counts the layers.
std::vector<Variable> unstacked(Variable stored) {
    static const RE2 stacked(R"((.*?\blayers\.)(\D.*))", RE2::Latin1);
    std::string before;
    std::string after;
    if (stored.shape.empty() || stored.shape[0] > limits::kLayers || stored.count() == 0 ||
        !is_numeric(stored.dtype) || !RE2::FullMatch(stored.name, stacked, &before, &after)) {
        return {std::move(stored)};
    }
    const auto without_first = [](const Shape& numbers) { return Shape(numbers.begin() + 1, numbers.end()); };
    const std::vector<Piece> chunks = std::exchange(stored.pieces, {});
    std::vector<Variable> layers(stored.shape[0], stored);
    for (std::size_t number = 0; Variable& layer : layers) {
        layer.name = fmt::format("{}{}.{}", before, number++, after);
        layer.shape = without_first(stored.shape);
    }
    for (const Piece& chunk : chunks) {
        const Box box{.start = without_first(chunk.box.start), .shape = without_first(chunk.box.shape)};
        for (std::uint64_t inner = 0; inner < chunk.box.shape[0]; ++inner) {
            layers[chunk.box.start[0] + inner].pieces.push_back(
                {.box = box, .source = range_of(stored.dtype, chunk, inner * box.count(), box.count())});
        }
    }
    return layers;
}

void list_by_layer(Checkpoint& checkpoint, const DcpContents& dcp) {
    const std::map<std::string, Shape> true_shapes = true_shapes_in(dcp.metadata.pickle);
    for (Variable& stored : std::exchange(checkpoint.variables, {})) {
        const std::string key = stored.name;
        try {
            const auto shape = true_shapes.find(key);
            Variable variable = shape != true_shapes.end() ? unflattened(std::move(stored), shape->second,
                                                                         dcp.origin.metadata->path())
                                                           : std::move(stored);
            rename_slot(variable);
            std::ranges::move(unstacked(std::move(variable)), std::back_inserter(checkpoint.variables));
        } catch (const Error& error) {
            checkpoint.findings.push_back(Finding::error(error.in_variable(key).problem()));
        }
    }
}

/// The arguments, the iteration and the schedule.
void read_common(RankSave& save, const DcpOrigin& dcp, TorchDistOrigin& origin) {
    Checkpoint& checkpoint = save.checkpoint();
    const std::string path = join_path(checkpoint.path, kCommonName);
    const auto item = dcp.plain_items.lower_bound(std::string(kCommonItem));
    const bool is_an_item = item != dcp.plain_items.end() && item->first.starts_with(kCommonItem);
    if (!is_an_item) {
        save.add_companions({{.path = path, .position = {.contents = "arguments and schedule"}}});
        origin.counting_files.insert(path);
    }
    const Extent zip = is_an_item ? item->second : Extent::whole(checkpoint.shards.back());
    if (zip.file->fault() != nullptr || !zip.is_present()) {
        return;
    }
    const RankFile common(zip, save.job());
    const Id root = common.pickle().root;
    const Id state = common.items(root).empty() ? root : common.items(root)[0];
    if (const std::optional<Arguments> arguments = Arguments::in(common, state)) {
        arguments->describe(checkpoint);
        for (const FilePtr& shard : checkpoint.shards) {
            if (const std::optional<std::uint64_t> rank = rank_of_dcp_file(shard->name())) {
                checkpoint.ranks.emplace(shard->path(), arguments->position_of(*rank));
            }
        }
    }
    if (const std::optional<std::uint64_t> iteration = common.count(common.at(state, {"iteration"}))) {
        checkpoint.plain_counter = {.name = "iteration", .value = *iteration};
    }
    save.describe(zip, {});
}

}  // namespace

bool is_of_the_optimizer(std::string_view key) {
    return key.starts_with("optimizer.") || key.starts_with("chained_");
}

bool is_torch_dist(const Storage& storage, const std::string& folder) {
    if (names_the_backend(storage, folder) || storage.is_file(join_path(folder, kCommonName))) {
        return is_dcp_folder(storage, folder);
    }
    // Megatron names the backend last.
    const FilePtr index =
        base_name(folder).starts_with("iter_") ? storage.file(join_path(folder, kDcpMetadataName)) : nullptr;
    return index && index->fault() == nullptr &&
           read_head(index, limits::kMetadataBytes).find(kCommonItem) != std::string::npos;
}

void examine_torch_dist(const Storage& storage, Save& save, JobContext& job) {
    DcpMetadata metadata;
    std::optional<std::string> flaw = flaw_in_dcp(storage, save.path, job, &metadata);
    const bool has_item = has_entry(metadata, is_common);
    const bool has_backend = names_the_backend(storage, save.path);
    if (!flaw && !has_backend && (has_item || storage.is_file(join_path(save.path, kCommonName)))) {
        flaw = kBackendIsMissing;
    } else if (!flaw && has_backend && !has_item) {
        flaw = flaw_in_rank_files(storage, save.path, {std::string(kCommonName)});
    }
    save.is_weights_only = !flaw && !has_entry(metadata, is_of_the_optimizer);
    if (flaw) {
        save.mark_incomplete(*std::move(flaw));
    }
}

void read_torch_dist(RankSave& save) {
    Checkpoint& checkpoint = save.checkpoint();
    const DcpContents dcp = read_dcp(save.storage(), checkpoint.path, checkpoint, save.job());
    // The other plain items are random states and the like, once for each rank and layer.
    checkpoint.facts.clear();
    checkpoint.plain_counter.reset();
    const auto origin = std::make_shared<TorchDistOrigin>();
    origin->metadata = dcp.origin.metadata;
    list_by_layer(checkpoint, dcp);
    mark_bucket_padding(checkpoint);
    try {
        read_common(save, dcp.origin, *origin);
    } catch (const Error& error) {
        checkpoint.findings.push_back(Finding::of(error));
    }
    if (!names_the_backend(save.storage(), checkpoint.path)) {
        add_error(checkpoint.findings, checkpoint.path, std::string(kBackendIsMissing));
    }
    save.finish(origin);
}

}  // namespace ckptscope::pytorch::megatron
