#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/formats/tensorflow/tensor.pb.h"
#include "core/model/checkpoint/checkpoint.h"
#include "core/model/checkpoint/variable.h"
#include "core/model/tensor/box.h"

// Converts between TensorFlow's tensor descriptions and the model's.
namespace ckptscope::tensorflow {

inline constexpr int kVariantType = 21;

DType dtype_from(int number);
int number_of(const Variable& variable);

wire::Shape wire_shape(const Shape& shape);
/// With a start and a length on every axis, as a Saver writes it.
wire::Slice wire_slice(const Box& box);

/// Nullopt for a shape that no stored tensor can have.
std::optional<Shape> shape_from(const wire::Shape& shape);

/// Nullopt for a slice that does not lie in `shape`.
std::optional<Box> box_from(const wire::Slice& slice, const Shape& shape);

/// The table key of a slice. A whole axis has two encodings with different keys, so this takes the slice
/// exactly as stored.
std::string slice_key(std::string_view name, const wire::Slice& slice);

/// Throws if the file says that it needs a newer reader.
void require_readable_version(const wire::Version& version, const std::string& path);

/// How the slices of sliced variables are listed. A whole axis can be encoded in two ways, and for a dtype
/// that TensorFlow cannot re-slice, only the stored encoding finds the slice.
struct Slicings final : Origin {
    struct Slicing {
        std::vector<wire::Slice> slices;
        /// A sharded V2 save gives the list a shard too.
        int shard = 0;
        /// The whole variable's shape, if this is the slot of just one of its parts.
        std::optional<Shape> whole_shape;
    };

    std::map<std::string, Slicing, std::less<>> by_name;
};

}  // namespace ckptscope::tensorflow
