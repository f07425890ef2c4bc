#include <fmt/format.h>

#include "core/base/path.h"
#include "core/codec/table_writer.h"
#include "core/formats/tensorflow/checkpoint.pb.h"
#include "core/formats/tensorflow/contents.h"
#include "core/formats/tensorflow/file_names.h"
#include "core/formats/tensorflow/formats.h"
#include "core/formats/tensorflow/tensor_wire.h"
#include "core/formats/tensorflow/v1_table.h"

namespace ckptscope::tensorflow {
namespace {

/// A slice is one protobuf message.
constexpr std::uint64_t kMostSliceBytes = (std::uint64_t{1} << 31U) - 4096;

/// An unsliced tensor is one box with every axis whole.
wire::Slice slice_of(const Contents& contents, PieceId id) {
    if (const auto slicing = contents.slicings.find(id.variable); slicing != contents.slicings.end()) {
        return slicing->second.slices[id.piece];
    }
    wire::Slice slice = wire_slice(Box::whole(contents.items[id.variable].variable.shape));
    std::ranges::for_each(*slice.mutable_extent(), &wire::Slice::Extent::Clear);
    return slice;
}

void append_elements(std::string& out, const Values& values, const ValueField& field) {
    const std::size_t width = width_of(values.dtype());
    if (field.is_raw()) {
        out += chars_of(values.bytes());
        return;
    }
    for (std::size_t index = 0; index < values.size(); ++index) {
        if (values.dtype() == DType::String) {
            out += field_head(field.number, values.string(index).size()) + values.string(index);
            continue;
        }
        std::uint64_t number = 0;
        std::memcpy(&number, values.bytes().subspan(index * width).data(), width);
        const std::uint64_t sign =
            kind_of(values.dtype()) == DTypeKind::Signed ? std::uint64_t{1} << ((8 * width) - 1) : 0;
        append_varint(out, (number ^ sign) - sign);
    }
}

/// A SavedTensorSlices that holds one slice. Field headers are prepended once the values' length is known.
std::string encode_slice(const Contents& contents, PieceId id, ReadContext& context) {
    const Variable& variable = contents.items[id.variable].variable;
    const Piece& piece = variable.pieces[id.piece];
    const ValueField field = value_field_of(variable.dtype);
    const std::string slice = slice_of(contents, id).SerializeAsString();
    const std::string labels =
        field_head(1, variable.name.size()) + variable.name + field_head(2, slice.size()) + slice;
    std::string message;
    message.reserve(piece_bytes(variable, piece) + labels.size() + 64);
    stream_piece(variable, piece, context, [&](const Values& values) {
        append_elements(message, values, field);
        if (message.size() + labels.size() > kMostSliceBytes) {
            throw cannot_store(variable, "one of its slices is larger than the 2 GiB that V1 can hold");
        }
    });
    std::string heads =
        variable.dtype == DType::String || message.empty() ? "" : field_head(field.number, message.size());
    heads = labels + field_head(3, heads.size() + message.size()) + heads;
    message.insert(0, field_head(2, heads.size() + message.size()) + heads);
    return message;
}

void write_table(const Contents& contents, std::uint64_t shard, ReadContext& context, const Sink& sink) {
    std::map<std::string, PieceId> by_key;
    for (const PieceId id : contents.shards[shard]) {
        const Variable& variable = contents.items[id.variable].variable;
        by_key.emplace(slice_key(variable.name, slice_of(contents, id)), id);
    }
    wire::SavedTensorSlices head;
    wire::SavedTensorSlices::Meta& meta = *head.mutable_meta();
    meta.mutable_versions()->set_producer(1);
    for (const auto& [key, id] : by_key) {
        const Variable& variable = contents.items[id.variable].variable;
        if (meta.tensor().empty() || meta.tensor().rbegin()->name() != variable.name) {
            wire::SavedTensorSlices::TensorMeta& tensor = *meta.add_tensor();
            tensor.set_name(variable.name);
            tensor.set_type(number_of(variable));
            *tensor.mutable_shape() = wire_shape(variable.shape);
        }
        *meta.mutable_tensor()->rbegin()->add_slice() = slice_of(contents, id);
    }
    const auto entries = [&](const TableSink& add) {
        add("", head.SerializeAsString());
        for (const auto& [key, id] : by_key) {
            add(key, encode_slice(contents, id, context));
        }
    };
    write_sorted_table(entries, sink);
}

void require_storable_in_v1(const Variable& variable, bool was_in_v1) {
    using enum DType;
    constexpr std::array kLaterTypes = {BFloat16, QInt16, QUInt16, UInt32, UInt64, Float8E5M2, Float8E4M3FN};
    constexpr std::size_t kHighestRank = 8;
    if (variable.dtype == Opaque || (!was_in_v1 && std::ranges::count(kLaterTypes, variable.dtype) > 0)) {
        throw cannot_store(variable, fmt::format("V1 cannot hold {} values", name_of(variable.dtype)));
    }
    if (!was_in_v1 && variable.shape.size() > kHighestRank) {
        throw cannot_store(variable, "TensorFlow cannot read a V1 tensor of more than 8 axes");
    }
    for (const Piece& piece : variable.pieces) {
        if (is_numeric(variable.dtype) && value_field_of(variable.dtype).is_raw() &&
            piece_bytes(variable, piece) > kMostSliceBytes) {
            throw cannot_store(variable, "V1 cannot hold a slice of 2 GiB or more",
                               Hint(Remedy::Partition, "cuts it into smaller ones"));
        }
    }
}

}  // namespace

OutputFiles V1Format::lay_out(const Storage& storage, const ResolvedEdit& resolved, const std::string& path,
                              JobContext& job) const {
    constexpr std::uint64_t kBytesAroundASlice = 96;
    const std::string name(base_name(path));
    const std::uint64_t count = resolved.shard_count;
    // A sharded Saver uses shard file names even on one device.
    const bool is_sharded =
        count > 1 || (!resolved.is_resharded &&
                      SaveFileName::parse(resolved.base->path).kind == SaveFileName::Kind::V1Filespec);
    OutputFiles output{.path = is_sharded ? v1_filespec(name, count) : name};
    const auto contents = std::make_shared<const Contents>(contents_of(resolved, output, job));
    for (const auto& [item, slicing] : contents->slicings) {
        if (slicing.whole_shape) {
            throw cannot_store(contents->items[item].variable,
                               "it is the slot of one part, which only V2 keeps");
        }
    }
    for (const ResolvedEdit::Item& item : contents->items) {
        require_storable_in_v1(item.variable, resolved.base->format.id == kV1Id);
    }
    add_meta_graph(storage, resolved, name, output);
    for (std::uint64_t shard = 0; shard < count; ++shard) {
        NewFile table{
            .name = is_sharded ? v1_shard_path(name, shard, count) : name,
            .bytes = kBytesAroundASlice,
            .produce = [contents, shard](ReadContext& context,
                                         const Sink& sink) { write_table(*contents, shard, context, sink); },
            .is_self_checking = true};
        for (const PieceId id : contents->shards[shard]) {
            const Variable& variable = contents->items[id.variable].variable;
            table.bytes += piece_bytes(variable, variable.pieces[id.piece]) + (3 * variable.name.size()) +
                           kBytesAroundASlice;
        }
        output.files.push_back(std::move(table));
    }
    output.commit_marker = output.files.back().name;
    return output;
}

}  // namespace ckptscope::tensorflow
