#pragma once

#include "core/formats/orbax/element_types.h"
#include "core/formats/orbax/item_store.h"
#include "core/model/edit/new_file.h"

namespace ckptscope::orbax {

/// What the description of a zarr array says.
struct ZarrArray {
    int version = 2;
    /// The JSON itself.
    std::string description;
    const ElementType* type = nullptr;
    Shape shape;
    /// A chunk has this whole shape, even where it reaches past the array.
    Shape chunk;
    bool is_compressed = false;
    /// In zarr 3, a stored value is a shard of this shape, with an index of the chunks in it.
    std::optional<Shape> shard;
    bool has_index_first = false;
    /// Whether a chunk of zeros may have been left out.
    bool may_omit_zeros = false;
    /// What comes before a chunk's numbers in its key, and between them.
    std::string key_start;
    char separator = '.';

    std::uint64_t chunk_bytes() const { return element_count(chunk) * type->width(); }
    /// Relative to the array.
    std::string key_of(const Index& position) const;
};

/// One chunk of an array.
class ChunkSource final : public Source {
public:
    /// `shape` is the part of the chunk that lies within the array. `number` is its place in its shard.
    ChunkSource(std::shared_ptr<const ZarrArray> array, Blob stored, Shape shape, std::uint64_t number)
        : array_(std::move(array)), stored_(std::move(stored)), shape_(std::move(shape)), number_(number) {}

    const ZarrArray& array() const { return *array_; }
    const Blob& stored() const { return stored_; }
    const Shape& shape() const { return shape_; }
    /// The chunk's own bytes. Nothing if its shard leaves it out as zeros.
    std::optional<Extent> locate(ReadContext& context) const;

    std::unique_ptr<ElementReader> open(ReadContext& context) const override;
    std::vector<Extent> extents() const override { return {stored_.packed.value_or(stored_.bytes)}; }
    bool can_seek() const override { return !array_->is_compressed; }
    std::optional<std::vector<Extent>> element_bytes(ReadContext& context) const override;
    void check_encoding(ReadContext& context) const override;
    std::uint32_t sum_of_contents(ReadContext& context, std::uint32_t so_far) const override;

private:
    std::shared_ptr<const ZarrArray> array_;
    Blob stored_;
    Shape shape_;
    std::uint64_t number_;
};

/// Reads the arrays of one item.
class ArrayReader {
public:
    /// `has_every_chunk` says that the item stores chunks of zeros too.
    ArrayReader(ItemStore& store, std::string item, bool has_every_chunk)
        : store_(&store), item_(std::move(item)), has_every_chunk_(has_every_chunk) {}

    /// An unnamed variable with a piece for each chunk. If chunks are missing, or if the array is in a form
    /// that is not read, `flaw` says so. Throws if even its shape is unknown.
    Variable read(const std::string& name, std::optional<Finding>& flaw);

private:
    void add_pieces(const std::string& name, const std::shared_ptr<const ZarrArray>& array,
                    Variable& variable, std::optional<Finding>& flaw);

    ItemStore* store_;
    std::string item_;
    bool has_every_chunk_;
    std::uint64_t chunks_ = 0;
};

/// The description and the chunks of a zarr 2 array, in the folder `name`. Chunks that are already in that
/// form are copied as they are. Any others are written uncompressed.
std::vector<NewFile> array_files(const std::string& name, const Variable& variable);

}  // namespace ckptscope::orbax
