#pragma once

#include "core/model/checkpoint/variable.h"

// Sources whose elements lie in no file as they are.
namespace ckptscope {

/// Zeros, or empty strings.
SourcePtr zero_source();

/// A float that is the same everywhere, in whichever type it is read as.
SourcePtr constant_source(double value);

/// A few elements in memory.
SourcePtr held_source(Values values);

/// How the ids of a table are dealt to its parts, which follow each other in the joined table: id i is row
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

/// A variable's values under another slicing, dealing or shape.
struct Transfer {
    Variable from;
    PartitionStrategy from_dealing;
    /// The rank is that of `from`.
    Shape shape;
    PartitionStrategy dealing;
    /// Has the elements that `from` lacks. It is needed only if there are such.
    std::optional<Variable> rest;
};

/// One box of a transfer. Every piece that it reads from is checked in full first.
SourcePtr transfer_source(std::shared_ptr<const Transfer> transfer, Box box);

/// Float variables of one shape, and of any float types.
using Blend = std::vector<Variable>;

/// One box of their mean, which is taken in doubles and rounded once, to the type that it is read as.
SourcePtr blend_source(std::shared_ptr<const Blend> blend, Box box);

}  // namespace ckptscope
