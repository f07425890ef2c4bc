#pragma once

#include "core/io/storage.h"
#include "core/model/checkpoint/checkpoint.h"
#include "core/model/run/run.h"

namespace ckptscope::pytorch {

inline constexpr std::string_view kTrainerStateName = "trainer_state.json";
inline constexpr std::string_view kTrainerStepKey = "global_step";
/// The folder of a save in which FSDP leaves the weights, as a Distributed Checkpoint.
inline constexpr std::string_view kFsdpWeightsName = "pytorch_model_fsdp_0";

/// What the Hugging Face Trainer writes last into a save.
struct TrainerState {
    std::optional<std::uint64_t> step;
    /// The name of the best save's folder, if it keeps one.
    std::string best;
    /// Its plain values.
    std::vector<Fact> values;
    Findings findings;

    /// Each state holds the whole log so far, which may take many megabytes.
    enum class Log : std::uint8_t { Skipped, Parsed };

    /// Nullopt unless the folder has one that parses. Throws if it cannot be read.
    static std::optional<TrainerState> read(const Storage& storage, const std::string& folder,
                                            Log log = Log::Skipped);
    /// Like `read`, but returns nullopt for an unreadable file.
    static std::optional<TrainerState> in(const Storage& storage, const std::string& folder);
};

/// All that was logged up to the state in `folder`.
std::vector<ScalarSeries> read_trainer_log(const Storage& storage, const std::string& folder,
                                           Findings& findings);

/// Adds the facts and the step of the folder's Trainer state to the checkpoint. False if it has no state.
bool add_trainer_state(const Storage& storage, Checkpoint& checkpoint);

/// Whether an entry of a save has an optimizer's state, as the Trainer, FSDP or DeepSpeed name it.
bool is_optimizer_entry(std::string_view name);

}  // namespace ckptscope::pytorch
