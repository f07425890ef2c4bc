#pragma once

#include <map>

#include "core/io/storage.h"
#include "core/model/checkpoint/checkpoint.h"

// Finds the weights of a Hugging Face model: one file, or shards that an index names.
namespace ckptscope::pytorch {

inline constexpr std::string_view kSafetensorsSuffix = ".safetensors";
inline constexpr std::string_view kIndexSuffix = ".index.json";

bool is_index_name(std::string_view name);
/// Whether a library loads a file of this name when it is given the folder.
bool is_usual_weights_name(std::string_view name);
/// Whether the name of the file or index at `path` implies safetensors.
bool is_named_safetensors(std::string_view path);

/// The path of the weights file or index to open for a folder.
std::optional<std::string> weights_in(const Storage& storage, const std::string& folder);
/// Like `weights_in`, for a folder that is known to be a model's whatever its name, such as one just written.
std::string weights_of_folder(const Storage& storage, const std::string& folder);
/// The index that names the file at `path` as a shard, or else that path.
std::string whole_of(const Storage& storage, const std::string& path);
/// The path of the checkpoint that has these weights: their folder if that is a save, such as
/// `checkpoint-500`.
std::string checkpoint_of(const Storage& storage, const std::string& weights);

/// A slash in a save's name makes Lightning create a folder: `epoch=2-val/loss=0.50.ckpt`.
bool is_start_of_a_name(std::string_view folder);
/// The path of the one save below such a folder.
std::optional<std::string> file_below_name(const Storage& storage, const std::string& folder);

struct ShardIndex {
    /// For each tensor, the name of its shard.
    std::map<std::string, std::string> shards;
    /// The values of its `metadata`, as JSON.
    std::map<std::string, std::string> metadata;
    bool had_byte_order_mark = false;

    /// Throws unless it names a tensor.
    static ShardIndex read(const FilePtr& file);
    std::string text() const;
};

/// Signs that the weights at `weights`, even if intact, are not the model that their folder should hold: they
/// are empty, or other weights are beside them.
Findings check_model_folder(const Storage& storage, const Checkpoint& model, const std::string& weights);

}  // namespace ckptscope::pytorch
