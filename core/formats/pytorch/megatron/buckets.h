#pragma once

#include "core/model/checkpoint/checkpoint.h"

// The distributed optimizer may store its masters and moments in buckets: flat tensors without names, each
// with many parameters in the reverse of the model's order.
namespace ckptscope::pytorch::megatron {

/// Marks the chunks that only align the next parameter. They are uninitialised memory.
void mark_bucket_padding(Checkpoint& checkpoint);

/// `save` with slots of its weights in place of the buckets. Nothing records the order of the parameters, so
/// each is found by the masters that round to it, in `guide` if the values of `save` do not tell. Null unless
/// all masters are accounted for.
CheckpointPtr with_buckets_split(const Checkpoint& save, const Checkpoint& guide, JobContext& job);

}  // namespace ckptscope::pytorch::megatron
