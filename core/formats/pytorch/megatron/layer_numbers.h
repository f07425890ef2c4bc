#pragma once

#include "core/formats/pytorch/megatron/rank_contents.h"

namespace ckptscope::pytorch::megatron {

/// Each chunk of a pipeline counts its layers from 0. The chunks follow each other stage by stage, and with
/// virtual stages that repeats.
class LayerNumbers {
public:
    /// A lost stage is null. `layers` is their number in the whole model.
    LayerNumbers(const std::vector<const RankContents*>& stages, std::uint64_t layers);

    /// Nothing if lost stages leave the layer's number open.
    std::optional<std::string> global_name(const RankContents::Weight& weight, std::uint64_t stage) const;

private:
    /// A number for each chunk, in the model's order. Nothing where it is unknown.
    using ByChunk = std::vector<std::optional<std::uint64_t>>;

    static ByChunk first_layers_of(ByChunk counts, std::uint64_t layers);

    std::uint64_t stages_;
    /// By what comes before the number in a name.
    std::map<std::string, ByChunk> first_layers_;
};

}  // namespace ckptscope::pytorch::megatron
