#pragma once

#include <functional>

#include "core/model/checkpoint/variable.h"

// Sources whose elements are computed, rather than read directly from a file.
namespace ckptscope {

/// Zeros, or empty strings.
SourcePtr zero_source();

/// One float value for all elements, in whichever type it is read as.
SourcePtr constant_source(double value);

/// A few elements in memory.
SourcePtr memory_source(Values values);

/// How a table's ids are partitioned among its parts, which are concatenated in the joined table: id i is row
/// i / parts of part i mod parts. With one part, row r is id r.
struct PartitionStrategy {
    std::uint64_t rows = 0;
    std::uint64_t parts = 1;

    /// The first `rows mod parts` parts have one row more than the others.
    std::uint64_t first_row_of(std::uint64_t part) const {
        return (part * (rows / parts)) + std::min(part, rows % parts);
    }
    std::uint64_t row_of(std::uint64_t id) const { return first_row_of(id % parts) + (id / parts); }
    std::uint64_t id_of(std::uint64_t row) const;
};

/// A variable's values with a different slicing, partition strategy or shape.
struct Transfer {
    Variable from;
    PartitionStrategy from_strategy;
    /// The rank is that of `from`.
    Shape shape;
    PartitionStrategy dealing;
    /// Supplies the elements that `from` lacks. Needed only if it lacks some.
    std::optional<Variable> rest;
    /// The axis that ids index.
    std::size_t axis = 0;
    /// Gives the id in `from` whose row an id gets, or nothing if `rest` supplies it. If this is empty, each
    /// id gets its own row.
    std::function<std::optional<std::uint64_t>(std::uint64_t id)> source_id;
};

/// One box of a transfer. Every piece that it reads from is checked in full first.
SourcePtr transfer_source(std::shared_ptr<const Transfer> transfer, Box box);

/// Float variables of one shape, and of any float types.
using Blend = std::vector<Variable>;

/// One box of their mean, computed in doubles and rounded once to the type that it is read as.
SourcePtr blend_source(std::shared_ptr<const Blend> blend, Box box);

/// The same values in another float type. It stays as it is unless both types are floats.
Variable converted(const Variable& variable, DType dtype);

}  // namespace ckptscope
