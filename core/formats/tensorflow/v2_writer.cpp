#include "core/base/path.h"
#include "core/codec/crc32c.h"
#include "core/codec/table_writer.h"
#include "core/codec/wire.h"
#include "core/formats/storing.h"
#include "core/formats/tensorflow/checkpoint.pb.h"
#include "core/formats/tensorflow/contents.h"
#include "core/formats/tensorflow/file_names.h"
#include "core/formats/tensorflow/formats.h"
#include "core/formats/tensorflow/tensor_wire.h"
#include "core/formats/tensorflow/v2_bundle.h"

namespace ckptscope::tensorflow {
namespace {

/// Where a piece was written.
struct Stored {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    std::uint32_t crc = 0;
};

/// State shared by the producers: the data files' producers fill in `stored`, and the index's reads it.
struct Bundle {
    Contents contents;
    /// For each item, for each piece.
    std::vector<std::vector<Stored>> stored;
};

std::uint32_t write_strings(const Variable& variable, const Piece& piece, ReadContext& context,
                            const Sink& sink) {
    std::uint32_t crc = 0;
    stream_piece(variable, piece, context, [&](const Values& values) {
        std::string lengths;
        for (std::size_t index = 0; index < values.size(); ++index) {
            append_varint(lengths, values.string(index).size());
            crc = add_string_length(crc, values.string(index).size(), std::endian::little);
        }
        sink(lengths);
    });
    const auto put = [&](std::string_view bytes) {
        crc = crc32c(bytes_of(bytes), crc);
        sink(bytes);
    };
    const std::uint32_t of_lengths = mask_crc(crc);
    put(chars_of(bytes_of(of_lengths)));
    stream_piece(variable, piece, context, [&](const Values& values) {
        for (std::size_t index = 0; index < values.size(); ++index) {
            put(values.string(index));
        }
    });
    return crc;
}

/// Returns the entry's CRC.
std::uint32_t write_piece(const Variable& variable, const Piece& piece, ReadContext& context,
                          const Sink& sink) {
    const StoredTensor* encoded = encoded_tensor(*piece.source);
    if (encoded == nullptr || encoded->order != std::endian::little) {
        return variable.dtype == DType::String ? write_strings(variable, piece, context, sink)
                                               : stream_piece_bytes(variable, piece, context, sink);
    }
    try {
        piece.source->check_encoding(context);
    } catch (const Error& error) {
        throw error.in_variable(variable.name);
    }
    stream_extent(encoded->extent, context, sink);
    return encoded->crc;
}

void write_shard(Bundle& bundle, std::uint64_t shard, ReadContext& context, const Sink& sink) {
    std::uint64_t written = 0;
    const Sink counting = [&](std::string_view bytes) {
        written += bytes.size();
        sink(bytes);
    };
    for (const PieceId id : bundle.contents.shards[shard]) {
        const Variable& variable = bundle.contents.items[id.variable].variable;
        const std::uint64_t offset = written;
        const std::uint32_t crc = write_piece(variable, variable.pieces[id.piece], context, counting);
        bundle.stored[id.variable][id.piece] = {.offset = offset, .size = written - offset, .crc = crc};
    }
}

/// Where the piece is in the base. Nothing if a little-endian index cannot describe it.
std::optional<Stored> old_place_of(const Piece& piece) {
    if (const StoredTensor* encoded = encoded_tensor(*piece.source)) {
        return encoded->order == std::endian::little ? std::optional(Stored{.offset = encoded->extent.offset,
                                                                            .size = encoded->extent.length,
                                                                            .crc = encoded->crc})
                                                     : std::nullopt;
    }
    const std::optional<Checksum> checksum =
        piece.source->is_verbatim() ? piece.source->checksum() : std::nullopt;
    return checksum ? std::optional(Stored{.offset = checksum->extent.offset,
                                           .size = checksum->extent.length,
                                           .crc = checksum->expected})
                    : std::nullopt;
}

/// `same` is the base's file, if no piece of the shard has changed.
NewFile data_file(const std::shared_ptr<Bundle>& bundle, std::uint64_t shard, const FilePtr& same) {
    const std::vector<PieceId>& ids = bundle->contents.shards[shard];
    const auto variable_of = [&](PieceId id) -> const Variable& {
        return bundle->contents.items[id.variable].variable;
    };
    const auto keep_place = [&](PieceId id) {
        const std::optional<Stored> place = old_place_of(variable_of(id).pieces[id.piece]);
        bundle->stored[id.variable][id.piece] = place.value_or(Stored());
        return place.has_value();
    };
    if (same && std::ranges::all_of(ids, keep_place)) {
        return NewFile::copy_of({}, same);
    }
    NewFile file{.produce = [bundle, shard](ReadContext& context, const Sink& sink) {
        write_shard(*bundle, shard, context, sink);
    }};
    bool is_offset_known = true;
    for (const PieceId id : ids) {
        const Variable& variable = variable_of(id);
        const Piece& piece = variable.pieces[id.piece];
        const std::optional<Stored> old = old_place_of(piece);
        const std::uint64_t size = old ? old->size : piece_bytes(variable, piece);
        if (is_offset_known) {
            file.note_copy_of(variable, piece, file.bytes);
        }
        is_offset_known = is_offset_known && (old || is_numeric(variable.dtype));
        bundle->stored[id.variable][id.piece] = {.offset = std::exchange(file.bytes, file.bytes + size),
                                                 .size = size};
    }
    return file;
}

wire::BundleEntry entry_for(const Variable& variable, const Shape& shape) {
    wire::BundleEntry entry;
    entry.set_dtype(number_of(variable));
    *entry.mutable_shape() = wire_shape(shape);
    return entry;
}

void write_index(const Bundle& bundle, const Sink& sink) {
    wire::BundleHeader header;
    header.set_num_shards(static_cast<std::int32_t>(bundle.contents.shards.size()));
    header.mutable_version()->set_producer(1);
    std::map<std::string, std::string> entries = {{"", header.SerializeAsString()}};
    for (std::size_t item = 0; item < bundle.stored.size(); ++item) {
        const Variable& variable = bundle.contents.items[item].variable;
        wire::BundleEntry whole = entry_for(variable, variable.shape);
        for (std::size_t piece = 0; piece < variable.pieces.size(); ++piece) {
            const Box& box = variable.pieces[piece].box;
            const Stored& stored = bundle.stored[item][piece];
            wire::BundleEntry part = entry_for(variable, box.shape);
            part.set_shard_id(static_cast<std::int32_t>(bundle.contents.items[item].places[piece].shard));
            part.set_offset(static_cast<std::int64_t>(stored.offset));
            part.set_size(static_cast<std::int64_t>(stored.size));
            part.set_crc32c(mask_crc(stored.crc));
            if (!bundle.contents.slicings.contains(item)) {
                whole = std::move(part);
                break;
            }
            const Slicings::Slicing& slicing = bundle.contents.slicings.at(item);
            whole.set_shard_id(slicing.shard);
            if (slicing.whole_shape) {
                *whole.mutable_shape() = wire_shape(*slicing.whole_shape);
            }
            if (entries.emplace(slice_key(variable.name, slicing.slices[piece]), part.SerializeAsString())
                    .second) {
                *whole.add_slices() = slicing.slices[piece];
            }
        }
        entries.emplace(variable.name, whole.SerializeAsString());
    }
    const auto in_order = [&entries](const TableSink& add) {
        for (const auto& [key, value] : entries) {
            add(key, value);
        }
    };
    write_sorted_table(in_order, sink);
}

/// What cannot be decoded can only be copied byte for byte.
void require_storable_in_v2(const Variable& variable) {
    for (const Piece& piece : variable.pieces) {
        const StoredTensor* encoded = encoded_tensor(*piece.source);
        if (variable.dtype == DType::Opaque &&
            (encoded != nullptr ? encoded->order != std::endian::little : !piece.source->is_verbatim())) {
            throw cannot_store(variable,
                               "it is opaque, and not stored in the form that a little-endian bundle uses");
        }
    }
}

void add_side_files(const ResolvedEdit& resolved, const std::string& name, OutputFiles& output) {
    for (const TablePtr& table : resolved.tables) {
        for (const KeyedTable::Part& part : table->parts) {
            for (const SideFile& side : part.side_files) {
                output.files.push_back(NewFile::copy_of(
                    name + table->scheme->side_stem(table->name_of(part)) + side.ending, side.file));
            }
        }
    }
}

}  // namespace

OutputFiles V2Format::lay_out(const Storage& storage, const ResolvedEdit& resolved, const std::string& path,
                              JobContext& job) const {
    const std::string name(base_name(path));
    OutputFiles output{.path = name, .commit_marker = index_path(name)};
    const auto bundle = std::make_shared<Bundle>(Bundle{.contents = contents_of(resolved, output, job)});
    for (const ResolvedEdit::Item& item : bundle->contents.items) {
        require_storable_in_v2(item.variable);
        bundle->stored.emplace_back(item.variable.pieces.size());
    }
    const std::uint64_t count = bundle->contents.shards.size();
    const std::vector<FilePtr> unchanged = unchanged_shards(resolved, info());
    for (std::uint64_t shard = 0; shard < count; ++shard) {
        NewFile& file = output.files.emplace_back(data_file(bundle, shard, unchanged[shard]));
        file.name = data_path(name, shard, count);
        file.is_self_checking = true;
    }
    add_meta_graph(storage, resolved, name, output);
    add_side_files(resolved, name, output);
    NewFile index{
        .name = output.commit_marker,
        .produce = [bundle](ReadContext& /*context*/, const Sink& sink) { write_index(*bundle, sink); }};
    write_index(*bundle, [&index](std::string_view bytes) { index.bytes += bytes.size(); });
    output.files.push_back(std::move(index));
    return output;
}

}  // namespace ckptscope::tensorflow
