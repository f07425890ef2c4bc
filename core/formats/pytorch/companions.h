#pragma once

#include "core/formats/writable_format.h"

// The files beside a model's weights: its config, its tokenizer, and what a Trainer needs to resume.
namespace ckptscope::pytorch {

/// Whether `weights`, the weights of `base`, are in a model's own folder rather than in an arbitrary one.
bool lies_in_a_model_folder(const Storage& storage, const Checkpoint& base, const std::string& weights);

/// The base itself if it is a folder (its weights may be in a subfolder), otherwise the folder of `weights`.
std::string folder_of_model(const Checkpoint& base, const std::string& weights);

/// Whether a library reads a file with this path from a model's folder. Nothing else is ever exported.
bool belongs_to_a_model(std::string_view name);

/// The companion files that are worth showing as text.
std::vector<FilePtr> configs_in(const Storage& storage, const std::string& folder);

/// A copy of the Trainer's state, with the new save's step.
NewFile renumbered_trainer_state(const FilePtr& file, const ResolvedEdit& resolved, Remarks& remarks);

/// The files of a new folder: `files`, which replace `weights`, and the base's other files. The last one is
/// the commit marker.
std::vector<NewFile> with_companions(const Storage& storage, const ResolvedEdit& resolved,
                                     const std::string& weights, std::vector<NewFile> files,
                                     Remarks& remarks);

/// The files of `folder` that go with weights which are merged from ranks.
std::vector<NewFile> companions_of_merge(const Storage& storage, const ResolvedEdit& resolved,
                                         const std::string& folder, Remarks& remarks);

void put_into(std::string_view folder, std::vector<NewFile>& files);

}  // namespace ckptscope::pytorch
