#pragma once

#include "core/codec/pickle.h"

// NumPy's arrays and scalars in a pickle, recognised by the calls that would rebuild them.
namespace ckptscope::pickle {

struct Array {
    /// NumPy's code without the byte order: "f4".
    std::string type;
    bool is_big_endian = false;
    bool is_column_major = false;
    std::vector<std::uint64_t> shape;
    Extent data;
    /// `data` is UTF-8 with a code point for each byte, and so cannot be read in place.
    bool is_latin1 = false;
};

/// Whether the object is meant to be an array, even an incomplete one.
bool is_array(const Pickle& pickle, Id id);
/// Whether it is an array of Python objects, which has a list in place of bytes.
bool is_array_of_objects(const Pickle& pickle, Id id);
/// The index of that list in the array's state.
inline constexpr std::size_t kElementsInState = 4;
/// Whether it is an array of numbers, records or dates, and not of text or objects. It may be incomplete.
bool is_array_of_values(const Pickle& pickle, Id id);
/// Nullopt unless it is an array with all its parts.
std::optional<Array> array_at(const Pickle& pickle, Id id);
/// A NumPy scalar, as an array without axes.
std::optional<Array> scalar_at(const Pickle& pickle, Id id);

/// A tuple or a list of lengths.
std::optional<std::vector<std::uint64_t>> shape_at(const Pickle& pickle, Id id);
Id add_shape(Pickle& pickle, std::span<const std::uint64_t> shape);

/// Adds a row-major, little-endian array in the form that NumPy 1 and 2 both load.
Id add_array(Pickle& pickle, std::string_view type, std::span<const std::uint64_t> shape, Deferred data);

}  // namespace ckptscope::pickle
