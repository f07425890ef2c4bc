#pragma once

#include "core/formats/format_writer.h"

// What lies beside a model's weights: its config and tokenizer, and in a Trainer's save all that resuming
// takes.
namespace ckptscope::pytorch {

/// Whether the folder of `weights`, which are those of `base`, is the model's and not just any.
bool lies_in_a_model_folder(const Storage& storage, const Checkpoint& base, const std::string& weights);

/// The base itself if it is a folder, in which its weights may lie deeper, and else the folder of `weights`.
std::string folder_of_model(const Checkpoint& base, const std::string& weights);

/// Whether a library reads a file with this path from a model's folder. Nothing else is ever exported.
bool belongs_to_a_model(std::string_view name);

/// Those that are worth showing as text.
std::vector<FilePtr> configs_of(const Storage& storage, const Checkpoint& base, const std::string& weights);

/// The files of a new folder: `files`, which replace `weights`, and the base's others. The last one makes the
/// save whole.
std::vector<NewFile> with_companions(const Storage& storage, const ResolvedEdit& resolved,
                                     const std::string& weights, std::vector<NewFile> files,
                                     Remarks& remarks);

void put_into(std::string_view folder, std::vector<NewFile>& files);

}  // namespace ckptscope::pytorch
