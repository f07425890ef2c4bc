#pragma once

#include <string>
#include <vector>

#include "core/model/source/source.h"
#include "core/model/tensor/box.h"

namespace ckptscope {

struct KeyedTable;

/// A box of a variable and where its elements are.
struct Piece {
    Box box;
    SourcePtr source;
    /// Further copies, as other ranks hold. They are read where `source` is damaged.
    std::vector<SourcePtr> replicas;
    /// It only fills a gap in a flat variable, and may hold any bits.
    bool is_padding = false;

    /// `source`, then the replicas.
    std::vector<const Source*> copies() const;
};

enum class Role : std::uint8_t {
    Weight,
    OptimizerState,
    /// Step counters, object graphs, iterators: saved with the model, but no part of it.
    Bookkeeping,
};

/// A stored entry of a checkpoint.
struct Variable {
    /// As stored: arbitrary bytes, and not a path.
    std::string name;
    /// What people call it, where that differs. For display only: it need not be unique.
    std::string friendly_name;
    /// The name that the training program gave it, where the checkpoint records one.
    std::string program_name;
    /// The stored name is only a position in a list, which may be a different variable in another model.
    bool is_named_by_position = false;
    DType dtype = DType::Opaque;
    /// For an opaque dtype, the format's own number for it.
    int opaque_type = 0;
    Role role = Role::Weight;
    /// False for a weight that repeats or describes another: a moving average, a tied copy, a scale.
    bool counts_as_parameters = true;
    /// It is quantized in a way that ckptscope cannot decode, so its values are the stored ones. They mean
    /// something only together with its scales.
    bool is_packed = false;
    /// The program that loads it takes no other dtype, so a cast leaves it alone.
    bool has_fixed_dtype = false;
    /// A NumPy array that is pickled among a torch file's tensors.
    bool is_pickled_array = false;
    /// The float32 copy of a weight that the optimizer updates, and that the model's weight is rounded from.
    bool is_master = false;
    /// Indexes `Checkpoint::parts`, if there are any.
    std::uint32_t part = 0;
    /// False where the checkpoint stores only a count, so that `shape` is flat.
    bool shape_is_known = true;
    Shape shape;
    /// They never overlap. In a damaged checkpoint they may leave gaps.
    std::vector<Piece> pieces;
    /// The same values as the forward pass uses them, usually in 16 bits, wherever else the save has them.
    /// They are not listed as variables. They are checked against this one, and rewritten with it.
    std::vector<Variable> working_copies;
    /// Only after `join_tables`: the keyed table whose values these are.
    std::shared_ptr<const KeyedTable> table;

    const std::string& display_name() const { return friendly_name.empty() ? name : friendly_name; }
    /// For the command line's tables: the stored name, unless that is only a position.
    const std::string& readable_name() const { return is_named_by_position ? display_name() : name; }
    std::uint64_t count() const { return element_count(shape); }
    /// Elements times width; for strings, quantized and opaque values, the bytes stored.
    std::uint64_t bytes() const;
    std::size_t slice_count() const;
    /// Whether each piece can be read from any position.
    bool can_seek() const {
        return std::ranges::all_of(pieces, [](const Piece& piece) { return piece.source->can_seek(); });
    }
    bool has_replicas() const {
        return std::ranges::any_of(pieces, [](const Piece& piece) { return !piece.replicas.empty(); });
    }
    /// Null unless it is quantized. The encoding belongs to the source, so it is gone once the values change.
    const StoredEncoding* encoding() const {
        return pieces.size() == 1 ? pieces[0].source->encoding() : nullptr;
    }
    /// Its encoding if it has one, such as "Q4_K", and otherwise its dtype.
    std::string_view stored_type() const;
    /// The stored size of one element, with its share of the scales.
    double bits_per_weight() const;
    /// See `Source::has_scale`.
    bool has_scale() const { return !pieces.empty() && pieces[0].source->has_scale(); }
};

/// How a quantized weight is stored.
struct StoredEncoding {
    /// Examples: "Q4_K", "GPTQ 4-bit"
    std::string name;
    /// What else a loader takes from the model's config, such as the group size.
    std::string parameters;
    /// The id of the only format that can hold the tensors. Empty if they are ordinary tensors.
    std::string_view format;
    /// The blocks, scales and zero points, under their stored names. The blocks come first.
    std::vector<Variable> tensors;

    /// Whether the tensors of one can take the place of the other's.
    bool is_like(const StoredEncoding& other) const {
        return name == other.name && parameters == other.parameters;
    }
};

/// Whether it is trainable, judging by its role, dtype and name. Batch-norm statistics and masks are not.
bool is_parameter(const Variable& variable);

/// A parameter whose change can be measured: its values are floats, and not packed.
inline bool is_float_parameter(const Variable& variable) {
    return is_parameter(variable) && kind_of(variable.dtype) == DTypeKind::Float && !variable.is_packed;
}

/// Whether it belongs to the model or optimizer but cannot be read as numbers, so a NaN would be missed.
inline bool is_undecoded(const Variable& variable) {
    return (variable.dtype == DType::Opaque || variable.is_packed) && variable.role != Role::Bookkeeping &&
           variable.bytes() > 0;
}

/// The shape of the first piece, if the pieces may be the cells of a regular grid of that shape, as zarr's
/// are.
const Shape* grid_cell_of(const Variable& variable);
/// The pieces that share an element with `box`. For a grid, the time does not depend on the other pieces.
std::vector<const Piece*> pieces_overlapping(const Variable& variable, const Box& box);

/// The same elements under another shape, for viewing. Throws unless the counts agree and the variable is
/// stored in one piece.
Variable reshaped(const Variable& variable, const Shape& shape);

}  // namespace ckptscope
