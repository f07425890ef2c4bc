#pragma once

#include "core/codec/pickle.h"
#include "core/formats/pytorch/tensor_types.h"

namespace ckptscope::pytorch {

inline constexpr std::string_view kDcpMetadataName = ".metadata";
inline constexpr std::string_view kDcpDataSuffix = ".distcp";

/// The index of a Distributed Checkpoint.
struct DcpMetadata {
    /// The location of an item. Each item is a complete torch zip.
    struct Location {
        std::string file;
        std::uint64_t offset = 0;
        std::uint64_t length = 0;
        /// It is compressed or encrypted.
        bool is_transformed = false;
    };

    struct Chunk {
        Box box;
        std::optional<Location> place;
    };

    /// A tensor, or a plain value, which is one chunk without axes.
    struct Entry {
        std::string name;
        bool is_tensor = true;
        /// Null if the type is unknown.
        const TensorType* type = nullptr;
        Shape shape;
        std::vector<Chunk> chunks;
        /// In `pickle`: the tensor's properties, and its path in the nested state dict.
        pickle::Id properties = pickle::kAbsent;
        pickle::Id path = pickle::kAbsent;
    };

    /// The original pickle. Writing copies from it everything that the entries do not represent.
    pickle::Pickle pickle;
    std::vector<Entry> entries;

    /// Throws unless the index is complete.
    static DcpMetadata read(const FilePtr& file, JobContext& job);
    std::string bytes() &&;
};

}  // namespace ckptscope::pytorch
