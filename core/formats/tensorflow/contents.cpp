#include "core/formats/tensorflow/contents.h"

#include <fmt/format.h>

#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/formats/tensorflow/file_names.h"
#include "core/formats/tensorflow/key_changes.h"
#include "core/formats/tensorflow/object_graph.h"
#include "core/model/source/computed_sources.h"
#include "core/model/source/variable_reader.h"

namespace ckptscope::tensorflow {
namespace {

bool is_from_tensorflow(const ResolvedEdit& resolved) {
    return resolved.base->format.framework == kFramework;
}

KeyChanges key_changes(const ResolvedEdit& resolved) {
    KeyChanges changes;
    std::vector<std::optional<std::string>> names = resolved.new_names();
    for (std::size_t index = 0; index < names.size(); ++index) {
        changes.emplace(resolved.base->variables[index].name, std::move(names[index]));
    }
    return changes;
}

ResolvedEdit::Item object_graph_for(const ResolvedEdit& resolved, Remarks& remarks, JobContext& job) {
    const Checkpoint& base = *resolved.base;
    ResolvedEdit::Item item{.variable = base.variables[*base.manifest], .origin = *base.manifest};
    for (const Piece& piece : item.variable.pieces) {
        const ResolvedEdit::ShardPosition place = ShardPositions(base).of(piece);
        item.places.push_back(
            {.shard = place.shard % resolved.shard_count, .order = resolved.is_resharded ? 0 : place.order});
    }
    if (!resolved.keeps_names()) {
        ReadContext context(job);
        Values graph = read_box(item.variable, {}, context);
        graph.string(0) = edit_object_graph(graph.string(0), key_changes(resolved), base.path);
        item.variable.pieces = {{.source = memory_source(std::move(graph))}};
        remarks.notes.emplace_back("The object graph is edited to match.");
    }
    return item;
}

/// The base's own slices, with the item's pieces put in their order, unless the item is sliced differently.
Slicings::Slicing slicing_for(ResolvedEdit::Item& item, const ResolvedEdit& resolved) {
    const Variable& before = resolved.base->variables[item.origin];
    const auto* slicings = dynamic_cast<const Slicings*>(resolved.base->origin.get());
    std::vector<Piece>& pieces = item.variable.pieces;
    Slicings::Slicing slicing;
    if (slicings == nullptr || !slicings->by_name.contains(before.name) ||
        !std::ranges::equal(pieces, before.pieces, {}, &Piece::box, &Piece::box) ||
        slicings->by_name.at(before.name).slices.size() != pieces.size()) {
        std::ranges::transform(pieces, std::back_inserter(slicing.slices), wire_slice, &Piece::box);
        return slicing;
    }
    slicing = slicings->by_name.at(before.name);
    slicing.shard = resolved.is_resharded || std::cmp_greater_equal(slicing.shard, resolved.shard_count)
                        ? 0
                        : slicing.shard;
    std::multimap<std::pair<Index, Shape>, std::pair<Piece, ResolvedEdit::ShardPosition>> by_box;
    for (std::size_t index = 0; index < pieces.size(); ++index) {
        by_box.emplace(std::pair(pieces[index].box.start, pieces[index].box.shape),
                       std::pair(pieces[index], item.places[index]));
    }
    for (std::size_t index = 0; index < pieces.size(); ++index) {
        const Box box = box_from(slicing.slices[index], before.shape).value();
        std::tie(pieces[index], item.places[index]) = by_box.extract({box.start, box.shape}).mapped();
    }
    return slicing;
}

std::optional<NewFile> meta_graph_for(const ResolvedEdit& resolved, const FilePtr& original,
                                      const std::string& name, Remarks& remarks) {
    if (resolved.keeps_names()) {
        return NewFile::copy_of(name, original);
    }
    const std::optional<std::string> edited =
        original->size() <= limits::kEditedGraphBytes && resolved.base->tables.empty()
            ? edit_meta_graph(read_bytes(Extent::whole(original), limits::kEditedGraphBytes),
                              key_changes(resolved))
            : std::nullopt;
    if (edited) {
        remarks.notes.push_back(fmt::format("The Saver in {} is edited to match.", name));
        NewFile file = NewFile::with_text(name, *edited);
        file.source = original->path();
        return file;
    }
    remarks.warnings.push_back(
        fmt::format("{} is left out: its Saver cannot be edited, and would ask for the old variables.",
                    original->name()));
    return std::nullopt;
}

/// The slice that the item is, if it is the slot of one part of a variable.
std::optional<Slicings::Slicing> lone_slice_of(const ResolvedEdit::Item& item, const ResolvedEdit& resolved) {
    const auto* slicings = dynamic_cast<const Slicings*>(resolved.base->origin.get());
    const std::string& name = resolved.base->variables[item.origin].name;
    if (slicings == nullptr || !slicings->by_name.contains(name) || !slicings->by_name.at(name).whole_shape) {
        return std::nullopt;
    }
    Slicings::Slicing slicing = slicings->by_name.at(name);
    slicing.shard = 0;
    return slicing;
}

}  // namespace

Contents contents_of(const ResolvedEdit& resolved, Remarks& remarks, JobContext& job) {
    Contents contents{.items = resolved.items};
    const auto name_of_item = [](const ResolvedEdit::Item& item) -> const std::string& {
        return item.variable.name;
    };
    if (resolved.base->manifest && is_from_tensorflow(resolved)) {
        ResolvedEdit::Item graph = object_graph_for(resolved, remarks, job);
        const auto place = std::ranges::lower_bound(contents.items, graph.variable.name, {}, name_of_item);
        contents.items.insert(place, std::move(graph));
    }
    contents.shards.resize(resolved.shard_count);
    for (PieceId id; id.variable < contents.items.size(); ++id.variable) {
        ResolvedEdit::Item& item = contents.items[id.variable];
        if (resolved.base->variables[item.origin].has_scale()) {
            throw cannot_store(item.variable,
                               "it is quantized, and its integers cannot be moved without their scale");
        }
        if (item.variable.dtype != DType::Opaque &&
            dtype_from(number_of(item.variable)) != item.variable.dtype) {
            throw cannot_store_dtype(item.variable, {.title = "TensorFlow checkpoint"});
        }
        if (std::optional<Slicings::Slicing> slice = lone_slice_of(item, resolved)) {
            contents.slicings.emplace(id.variable, *std::move(slice));
        } else if (item.variable.pieces.size() > 1) {
            contents.slicings.emplace(id.variable, slicing_for(item, resolved));
        }
        if (item.variable.name.empty() || item.variable.name.front() == '\0' ||
            (id.variable > 0 && name_of_item(contents.items[id.variable - 1]) == item.variable.name)) {
            throw cannot_store(item.variable, "TensorFlow keeps this name for itself");
        }
        for (id.piece = 0; id.piece < item.places.size(); ++id.piece) {
            contents.shards.at(item.places[id.piece].shard).push_back(id);
        }
    }
    for (std::vector<PieceId>& pieces : contents.shards) {
        std::ranges::stable_sort(pieces, {}, [&contents](PieceId id) {
            const ResolvedEdit::Item& item = contents.items[id.variable];
            // An empty tensor lies at the offset of the one that follows it.
            return std::pair(item.places[id.piece].order, item.variable.pieces[id.piece].box.count() > 0);
        });
    }
    return contents;
}

void add_meta_graph(const Storage& storage, const ResolvedEdit& resolved, const std::string& name,
                    OutputFiles& output) {
    if (!is_from_tensorflow(resolved)) {
        return;
    }
    const std::string& own =
        resolved.base->base_path.empty() ? resolved.base->path : resolved.base->base_path;
    const SaveFileName base = SaveFileName::parse(own);
    const std::string path = (base.kind == SaveFileName::Kind::V1Filespec ? base.prefix : own) + ".meta";
    if (!storage.is_file(path)) {
        return;
    }
    if (std::ranges::any_of(resolved.items, &ResolvedEdit::Item::is_reordered)) {
        output.warnings.push_back(fmt::format(
            "{} is left out: its graph has the old number of parts, and would look up the wrong rows.",
            base_name(path)));
        return;
    }
    if (cast_type(resolved)) {
        output.warnings.push_back(fmt::format(
            "{} is left out: its graph has the old dtypes, and would refuse these.", base_name(path)));
        return;
    }
    if (std::optional<NewFile> file = meta_graph_for(resolved, storage.file(path), name + ".meta", output)) {
        output.files.push_back(*std::move(file));
    }
}

}  // namespace ckptscope::tensorflow
