#pragma once

#include "core/formats/storing.h"
#include "core/formats/tensorflow/tensor_wire.h"
#include "core/formats/writable_format.h"

// Helpers shared by the V1 and V2 writers.
namespace ckptscope::tensorflow {

struct Contents {
    /// The edit's items, including the object graph, in byte order of their names.
    std::vector<ResolvedEdit::Item> items;
    /// For the items that are stored in slices, a slice for each piece.
    std::map<std::size_t, Slicings::Slicing> slicings;
    /// For each shard, its pieces in order. They index `items`.
    std::vector<std::vector<PieceId>> shards;
};

/// Throws on a name that TensorFlow cannot store.
Contents contents_of(const ResolvedEdit& resolved, Remarks& remarks, JobContext& job);

/// Adds the base's `.meta` file, if it has one, for the save `name`.
void add_meta_graph(const Storage& storage, const ResolvedEdit& resolved, const std::string& name,
                    OutputFiles& output);

}  // namespace ckptscope::tensorflow
