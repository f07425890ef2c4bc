#include "core/formats/pytorch/megatron/layer_numbers.h"

#include <fmt/format.h>
#include <re2/re2.h>

namespace ckptscope::pytorch::megatron {

namespace {

/// A name with a layer's number in it.
struct LayerName {
    std::string before;
    std::uint64_t layer = 0;
    std::string after;

    static std::optional<LayerName> parse(const std::string& name) {
        static const RE2 numbered(R"((.*?\blayers\.)(\d{1,6})(\..*))", RE2::Latin1);
        LayerName parts;
        return RE2::FullMatch(name, numbered, &parts.before, &parts.layer, &parts.after)
                   ? std::optional(parts)
                   : std::nullopt;
    }
};

}  // namespace

LayerNumbers::LayerNumbers(const std::vector<const RankContents*>& stages, std::uint64_t layers)
    : stages_(stages.size()) {
    std::size_t chunks = 1;
    for (const RankContents* stage : stages) {
        chunks = std::max(chunks, stage != nullptr ? stage->chunks : 0);
    }
    ByChunk none(chunks * stages_);
    for (std::size_t place = 0; place < none.size(); ++place) {
        if (stages[place % stages_] != nullptr) {
            none[place] = 0;
        }
    }
    std::map<std::string, ByChunk> counts;
    for (std::size_t stage = 0; stage < stages_; ++stage) {
        for (const RankContents::Weight& weight : stages[stage] != nullptr
                                                      ? std::span(stages[stage]->weights)
                                                      : std::span<const RankContents::Weight>()) {
            if (const std::optional<LayerName> name = LayerName::parse(weight.tensor.name)) {
                std::optional<std::uint64_t>& count =
                    counts.try_emplace(name->before, none).first->second[(weight.chunk * stages_) + stage];
                count = std::max(count.value_or(0), name->layer + 1);
            }
        }
    }
    for (auto& [scope, own] : counts) {
        // Layers for multi-token prediction are all on one stage.
        first_layers_[scope] =
            scope.starts_with("mtp.") ? ByChunk(own.size(), 0) : first_layers_of(std::move(own), layers);
    }
}

/// Counts from the front up to the first lost chunk, and from the back down to the last.
LayerNumbers::ByChunk LayerNumbers::first_layers_of(ByChunk counts, std::uint64_t layers) {
    const std::uint64_t even = layers / counts.size();
    if (even * counts.size() == layers &&
        std::ranges::all_of(counts, [even](const auto& count) { return count.value_or(even) == even; })) {
        std::ranges::fill(counts, even);
    }
    ByChunk firsts(counts.size());
    std::size_t place = 0;
    for (std::uint64_t before = 0; place < counts.size() && counts[place]; before += *counts[place++]) {
        firsts[place] = before;
    }
    for (std::size_t end = counts.size(); end > place && counts[end - 1] && *counts[end - 1] <= layers;
         --end) {
        layers -= *counts[end - 1];
        firsts[end - 1] = layers;
    }
    return firsts;
}

std::optional<std::string> LayerNumbers::global_name(const RankContents::Weight& weight,
                                                     std::uint64_t stage) const {
    const std::optional<LayerName> name = LayerName::parse(weight.tensor.name);
    if (!name) {
        return weight.tensor.name;
    }
    const auto firsts = first_layers_.find(name->before);
    const std::size_t place = (weight.chunk * stages_) + stage;
    if (firsts == first_layers_.end() || place >= firsts->second.size() || !firsts->second[place]) {
        return std::nullopt;
    }
    return fmt::format("{}{}{}", name->before, *firsts->second[place] + name->layer, name->after);
}

}  // namespace ckptscope::pytorch::megatron
