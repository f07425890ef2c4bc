#pragma once

#include "core/base/job_context.h"
#include "core/model/checkpoint/checkpoint.h"

// Flax's msgpack. A msgpack library would need the whole file in memory, and here the arrays stay on disk.
namespace ckptscope::orbax {

inline constexpr std::string_view kChunkedArrayKey = "__msgpack_chunked_array__";
/// The extension types of an array, and of a NumPy scalar.
inline constexpr std::uint8_t kArrayExtension = 1;
inline constexpr std::uint8_t kScalarExtension = 3;

struct PackedValue {
    enum class Kind : std::uint8_t { Plain, Map, List, Array, Scalar };

    Kind kind = Kind::Plain;
    /// Its key in its map, or its position in its list.
    std::string key;
    /// The stored bytes of that key, and of a plain value.
    Extent stored_key;
    Extent stored;
    /// A plain value as text.
    std::string text;
    /// An unnamed variable, for an array or a scalar.
    std::optional<Variable> variable;
    std::vector<PackedValue> children;
};

struct PackedTree {
    PackedValue root;
    /// If the file is damaged, `root` has what comes before the damage.
    Findings findings;

    static PackedTree read(const FilePtr& file, JobContext& job);

    /// Visits each leaf with its name: its keys, joined by dots.
    void for_each_leaf(const std::function<void(const std::string& name, const PackedValue&)>& visit) const;
};

/// Whether the file starts as a map that holds an array, or a placeholder for one.
bool starts_as_flax(const FilePtr& file);

/// What old versions of Orbax store in place of an array that is in zarr.
inline constexpr std::string_view kPlaceholder = "PLACEHOLDER://";

}  // namespace ckptscope::orbax
