#pragma once

#include <nlohmann/json_fwd.hpp>

#include "core/base/job_context.h"
#include "core/io/storage.h"
#include "core/model/checkpoint/checkpoint.h"

// A step is a folder of items, which the program names. A tree item holds arrays. Without a manager, one
// folder is the step and its only item.
namespace ckptscope::orbax {

inline constexpr std::string_view kStepMetadataName = "_CHECKPOINT_METADATA";
inline constexpr std::string_view kTreeMetadataName = "_METADATA";
/// In old versions of Orbax, a msgpack file with the tree and its small values.
inline constexpr std::string_view kAggregateName = "checkpoint";
inline constexpr std::string_view kMetricsName = "metrics/metrics";

struct TreeItem {
    /// Its folder within the step. Empty if it is the step itself.
    std::string name;
    /// What the names of its variables start with: "params.". Empty if it is the only one.
    std::string prefix;
    /// The text of its `_METADATA`. Empty if its tree is in `checkpoint`, or could not be read.
    std::string metadata;
    /// Old versions also list the tree in a msgpack file, `checkpoint`.
    bool has_aggregate = false;
};

/// The name of a step, as in `step_000100` or `120.orbax-checkpoint-tmp`.
struct StepName {
    /// The name that it has, or will have once it is complete.
    std::string final_name;
    bool is_temporary = false;

    static std::optional<StepName> parse(std::string_view name);
};

bool is_a_tree_item(const Storage& storage, const std::string& folder);
bool is_a_step(const Storage& storage, const std::string& folder);
/// The `TreeItem::name`s of a step, with those that it should have and has lost.
std::vector<std::string> tree_items_in(const Storage& storage, const std::string& step);
/// The trees inside an item that is no tree itself, such as `rng/jax_random_key`.
std::vector<std::string> inner_items_in(const Storage& storage, const std::string& step,
                                        const std::string& item);
/// Why the step is not complete, as a phrase for a message. It reads no array.
std::optional<std::string> flaw_in_step(const Storage& storage, const std::string& step);
/// What a manager with a `best_fn` has stored in the step, or else null. Throws if that is damaged.
nlohmann::json metrics_in(const Storage& storage, const std::string& step);

/// Whether a path within an item is a part of its database, or of an array's folder.
bool is_array_data(std::string_view name);
/// Whether Orbax writes a file at this path within a step.
bool is_written_by_orbax(std::string_view name);

/// The name of the array for an entry of `tree_metadata`.
std::string name_of_leaf(const nlohmann::json& entry);
bool is_an_array(const nlohmann::json& entry);

/// Adds the item's variables, files, strings and findings. Throws if it can list nothing.
void read_item(const Storage& storage, TreeItem& item, Checkpoint& checkpoint, std::vector<Fact>& strings,
               JobContext& job);

}  // namespace ckptscope::orbax
