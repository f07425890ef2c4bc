#pragma once

#include <array>
#include <map>

#include "core/base/job_context.h"
#include "core/formats/pytorch/ranks/rank_file.h"
#include "core/io/storage.h"
#include "core/model/tensor/box.h"

namespace ckptscope::pytorch::deepspeed {

struct Parameter {
    std::string name;
    Shape shape;
};

/// What the model states of one pipeline stage say about its parameters.
struct Stage {
    /// The trained parameters, in the order in which each group is flattened.
    std::vector<std::vector<Parameter>> groups;
    std::vector<Parameter> frozen;
    /// Pairs of tied names.
    std::vector<std::pair<std::string, std::string>> ties;
};

/// The job that wrote a tag, and so the files that the tag must have. The numbers come from the files'
/// contents, so a missing rank shows.
struct Tag {
    std::string folder;
    /// The number of data-parallel ranks.
    std::uint64_t ranks = 1;
    /// A stage whose model states are lost is empty.
    std::vector<Stage> stages;
    /// ZeRO's stage 3, in which every rank writes model states.
    bool cuts_parameters = false;
    bool is_pipeline = false;
    bool is_universal = false;
    bool has_zero = true;
    /// DeepSpeed keeps the schedule itself.
    bool has_schedule = false;
    /// "bf16_", or empty.
    std::string prefix;
    /// The first model states that could be read.
    FilePtr lead;
    std::optional<std::uint64_t> step;
    /// Why its tensors cannot be joined, as a phrase for a message.
    std::optional<std::string> obstacle;

    /// Throws if no model states can be read.
    static Tag read(const Storage& storage, const std::string& folder, JobContext& job);

    /// These are names within the folder.
    std::string model_states(std::uint64_t stage, std::uint64_t rank) const;
    std::string optimizer_states(std::uint64_t stage, std::uint64_t rank) const;
    /// The files of the layers that have trained parameters of their own, with the stage of each.
    std::map<std::string, std::uint64_t> layer_files() const;
    /// The file of a universal checkpoint with one of `kUniversalStates`.
    static std::string universal_file(std::string_view parameter, std::string_view state);
    /// For a `RankPosition`.
    std::optional<std::uint64_t> pipeline_stage(std::uint64_t stage) const {
        return stages.size() > 1 ? std::optional(stage) : std::nullopt;
    }
    std::uint64_t writers_of_model_states() const { return cuts_parameters ? ranks : 1; }
};

inline constexpr std::array<std::string_view, 3> kUniversalStates = {"fp32", "exp_avg", "exp_avg_sq"};
inline constexpr std::string_view kUniversalOptimizer = "zero/optimizer_state.pt";

/// The number of ranks that share the optimizer, as one of their files has it.
std::optional<std::uint64_t> partition_count_in(const RankFile& optimizer_states);

/// The number of the layer that a pipeline's file of this name holds.
std::optional<std::uint64_t> layer_of_file(std::string_view name);

/// Why DeepSpeed would fail to load the tag, as a phrase for a message. It reads only the ends of most files.
std::optional<std::string> flaw_in(const Storage& storage, const Tag& tag);

}  // namespace ckptscope::pytorch::deepspeed
