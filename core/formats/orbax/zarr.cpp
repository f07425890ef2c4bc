#include "core/formats/orbax/zarr.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/base/text.h"
#include "core/codec/json_text.h"
#include "core/formats/storing.h"
#include "core/model/source/computed_sources.h"
#include "core/model/source/plain_source.h"
#include "core/model/source/variable_reader.h"
#include "core/model/tensor/grid.h"

namespace ckptscope::orbax {
namespace {

using nlohmann::json;

class DescriptionParser {
public:
    DescriptionParser(const std::string& text, std::string path)
        : path_(std::move(path)), object_(parse_json_object(text, path_)) {}

    Shape shape() const { return lengths_in(member_of(object_, "shape")); }

    void parse_version_2(ZarrArray& array) const {
        array.type = type_in(member_of(object_, "dtype"));
        array.chunk = chunk_in(member_of(object_, "chunks"));
        const json& compressor = member_of(object_, "compressor");
        array.is_compressed = !compressor.is_null();
        require(!array.is_compressed || member_of(compressor, "id") == "zstd", "the compressor",
                member_of(compressor, "id"));
        require(member_of(object_, "order") == "C", "the order", member_of(object_, "order"));
        require(member_of(object_, "filters").empty(), "the filters", member_of(object_, "filters"));
        array.separator = member_of(object_, "dimension_separator") == "/" ? '/' : '.';
    }

    void parse_version_3(ZarrArray& array) const {
        array.type = type_in(member_of(object_, "data_type"));
        array.chunk = chunk_in(setting(member_of(object_, "chunk_grid"), "chunk_shape"));
        const json& keys = member_of(object_, "chunk_key_encoding");
        array.key_start = member_of(keys, "name") == "v2" ? "" : "c";
        array.separator = setting(keys, "separator") == "." ||
                                  (array.key_start.empty() && setting(keys, "separator") != "/")
                              ? '.'
                              : '/';

        const json* codecs = &member_of(object_, "codecs");
        if (names_of(*codecs) == std::vector<json>{"sharding_indexed"}) {
            const json& sharding = codecs->front();
            array.shard = std::exchange(array.chunk, chunk_in(setting(sharding, "chunk_shape")));
            if (!std::ranges::equal(
                    *array.shard, array.chunk,
                    [](std::uint64_t outer, std::uint64_t inner) { return outer % inner == 0; }) ||
                Grid(*array.shard, array.chunk).size() > limits::kZarrChunks) {
                throw damaged(path_, "its chunks do not fill its shards");
            }
            array.has_index_first = setting(sharding, "index_location") == "start";
            const std::vector<json> of_index = names_of(setting(sharding, "index_codecs"));
            require(of_index == std::vector<json>{"bytes", "crc32c"}, "the index codecs", of_index);
            codecs = &setting(sharding, "codecs");
        }
        const std::vector<json> names = names_of(*codecs);
        array.is_compressed = names == std::vector<json>{"bytes", "zstd"};
        require(array.is_compressed || names == std::vector<json>{"bytes"}, "the codecs", names);
        require(setting(codecs->front(), "endian") != "big", "the byte order", "big");
    }

    /// Orbax never gives another fill value than zero.
    bool fills_with_zeros() const {
        const json& fill = member_of(object_, "fill_value");
        return fill == 0 || fill == false || fill == json::array({0, 0});
    }

private:
    static const json& setting(const json& part, const std::string& key) {
        return member_of(member_of(part, "configuration"), key);
    }

    static std::vector<json> names_of(const json& codecs) {
        std::vector<json> names;
        for (const json& codec : codecs.is_array() ? codecs : json::array()) {
            names.push_back(member_of(codec, "name"));
        }
        return names;
    }

    void require(bool is_known, std::string_view what, const json& value) const {
        if (!is_known) {
            throw unsupported(path_,
                              fmt::format("it has {} {}, which ckptscope does not read", what, value.dump()));
        }
    }

    const ElementType* type_in(const json& name) const {
        const ElementType* type = name.is_string() ? ElementType::named(name.get<std::string>()) : nullptr;
        require(type != nullptr, "the dtype", name);
        return type;
    }

    Shape lengths_in(const json& list) const {
        if (!list.is_array() || !std::ranges::all_of(list, &json::is_number_unsigned) ||
            !is_possible(list.get<Shape>())) {
            throw damaged(path_, "its zarr description is not valid");
        }
        return list.get<Shape>();
    }

    Shape chunk_in(const json& list) const {
        Shape chunk = lengths_in(list);
        return chunk.size() == shape().size() && element_count(chunk) > 0
                   ? std::move(chunk)
                   : throw damaged(path_, "its chunks do not fit its shape");
    }

    std::string path_;
    json object_;
};

/// The array whose chunks are exactly the variable's pieces, if it can be copied as zarr 2.
const ZarrArray* stored_array_of(const Variable& variable) {
    const auto array_of = [](const Piece& piece) {
        const auto* chunk = dynamic_cast<const ChunkSource*>(piece.source.get());
        return chunk != nullptr ? &chunk->array() : nullptr;
    };
    const ZarrArray* array = variable.pieces.empty() ? nullptr : array_of(variable.pieces[0]);
    const bool fits = array != nullptr && array->version == 2 && array->shape == variable.shape &&
                      array->type == ElementType::of(variable) &&
                      std::cmp_equal(std::ranges::count(variable.pieces, array, array_of),
                                     Grid(array->shape, array->chunk).size());
    return fits ? array : nullptr;
}

/// The variable's own grid if that is even, so that each device still reads only its share.
Shape chunk_for(const Variable& variable) {
    const Shape* cell = grid_cell_of(variable);
    const bool is_even = cell != nullptr && std::ranges::equal(variable.shape, *cell,
                                                               [](std::uint64_t length, std::uint64_t part) {
                                                                   return length % part == 0;
                                                               });
    return is_even ? *cell : variable.shape;
}

}  // namespace

std::string ZarrArray::key_of(const Index& position) const {
    std::string key = key_start;
    for (const std::uint64_t number : position) {
        key.append(key.empty() ? 0 : 1, separator) += std::to_string(number);
    }
    return key.empty() ? "0" : key;
}

Variable ArrayReader::read(const std::string& name, std::optional<Finding>& flaw) {
    if (!stays_inside(name)) {
        throw damaged(item_, "its name leads outside the item");
    }
    const auto array = std::make_shared<ZarrArray>();
    std::optional<Blob> description = store_->find(name + "/.zarray");
    if (!description) {
        array->version = 3;
        description = store_->find(name + "/zarr.json");
    }
    if (!description) {
        throw damaged(item_, "_METADATA lists it, and the item has no such array");
    }
    array->description = read_bytes(description->bytes, limits::kTextBytes);
    const DescriptionParser parser(array->description, description->bytes.file->path());
    array->shape = parser.shape();
    array->may_omit_zeros = !has_every_chunk_ && parser.fills_with_zeros();
    try {
        array->version == 2 ? parser.parse_version_2(*array) : parser.parse_version_3(*array);
        Variable variable = array->type->variable(array->shape);
        add_pieces(name, array, variable, flaw);
        return variable;
    } catch (const Error& error) {
        flaw = Finding::of(error);
        return {.shape = array->shape,
                .pieces = {{.box = Box::whole(array->shape), .source = lost_source(error.problem())}}};
    }
}

void ArrayReader::add_pieces(const std::string& name, const std::shared_ptr<const ZarrArray>& array,
                             Variable& variable, std::optional<Finding>& flaw) {
    const Grid grid(array->shape, array->chunk);
    const Shape& stored_shape = array->shard ? *array->shard : array->chunk;
    if (grid.size() > limits::kZarrChunks - chunks_) {
        throw unsupported(item_, fmt::format("the item has more than {} chunks, which is ckptscope's limit",
                                             grouped(limits::kZarrChunks)));
    }
    chunks_ += grid.size();
    const SourcePtr zeros = zero_source();
    SourcePtr lost;
    std::uint64_t missing = 0;
    for (std::uint64_t cell = 0; cell < grid.size(); ++cell) {
        Piece& piece = variable.pieces.emplace_back(Piece{.box = grid[cell], .source = zeros});
        Index position = piece.box.start;
        std::uint64_t number = 0;
        for (std::size_t axis = 0; axis < position.size(); ++axis) {
            number = (number * (stored_shape[axis] / array->chunk[axis])) +
                     (position[axis] % stored_shape[axis] / array->chunk[axis]);
            position[axis] /= stored_shape[axis];
        }
        const std::string key = join_path(name, array->key_of(position));
        if (std::optional<Blob> stored = store_->find(key)) {
            piece.source = std::make_shared<ChunkSource>(array, *std::move(stored), piece.box.shape, number);
        } else if (!array->may_omit_zeros) {
            if (missing++ == 0) {
                flaw = Finding::error({.file = join_path(item_, key), .cause = "this chunk is missing"});
                lost = lost_source(*flaw);
            }
            piece.source = lost;
        }
    }
    if (flaw && missing > 1) {
        flaw->cause +=
            fmt::format(", and so are {} more of its {}", grouped(missing - 1), grouped(grid.size()));
    }
    if (variable.pieces.empty()) {
        variable.pieces = {{.box = Box::whole(array->shape), .source = zeros}};
    }
}

std::vector<NewFile> array_files(const std::string& name, const Variable& variable) {
    std::vector<NewFile> files;
    if (const ZarrArray* array = stored_array_of(variable)) {
        files.push_back(NewFile::with_text(name + "/.zarray", array->description));
        const Grid grid(array->shape, array->chunk);
        for (std::uint64_t cell = 0; const Piece& piece : variable.pieces) {
            const Extent& bytes = dynamic_cast<const ChunkSource&>(*piece.source).stored().bytes;
            std::string path = join_path(name, array->key_of(grid.index_of(cell++)));
            const bool is_a_file =
                bytes.file->path().ends_with('/' + path) && bytes == Extent::whole(bytes.file);
            files.push_back(is_a_file ? NewFile::copy_of(std::move(path), bytes.file)
                                      : copy_of_extent(std::move(path), bytes));
        }
        return files;
    }
    const ElementType* type = ElementType::of(variable);
    if (type == nullptr) {
        throw cannot_store_dtype(variable, {.title = "zarr array"});
    }
    if (variable.count() == 0) {
        throw cannot_store(variable, "Orbax cannot restore an array without elements");
    }
    const Grid grid(variable.shape, chunk_for(variable));
    const json description = {{"zarr_format", 2},
                              {"shape", variable.shape},
                              {"chunks", grid.cell()},
                              {"dtype", type->code.empty() ? type->name : type->code},
                              {"order", "C"},
                              {"compressor", nullptr},
                              {"filters", nullptr},
                              {"fill_value", nullptr},
                              {"dimension_separator", "."}};
    files.push_back(NewFile::with_text(name + "/.zarray", description.dump()));
    const auto values = std::make_shared<const Variable>(as_copyable(variable));
    for (std::uint64_t cell = 0; cell < grid.size(); ++cell) {
        files.push_back({.name = join_path(name, ZarrArray().key_of(grid.index_of(cell))),
                         .bytes = grid[cell].count() * type->width(),
                         .produce = [values, box = grid[cell]](ReadContext& context, const Sink& sink) {
                             stream_box(*values, box, context,
                                        [&sink](const Values& part) { sink(chars_of(part.bytes())); });
                         }});
    }
    return files;
}

}  // namespace ckptscope::orbax
