#pragma once

#include "core/io/storage.h"
#include "core/model/checkpoint/checkpoint.h"

// The checkpoints that the Trainer, accelerate and FSDP leave beside a model's weights.
namespace ckptscope::pytorch {

/// The relative paths of the files in a model's folder that may belong with its weights. In a save's own
/// folder, that is all files. Elsewhere only subfolders with names that a trainer uses are entered.
std::vector<std::string> files_beside_weights(const Storage& storage, const std::string& folder,
                                              bool is_a_save);

/// Whether one of those files belongs to a part.
bool is_of_a_part(const Storage& storage, const std::string& folder, const std::string& name, bool is_a_save);

/// Whether that file lies in the save of a known trainer, and its name has nothing to do with training.
bool is_a_stray_checkpoint(const Storage& storage, const std::string& folder, const std::string& name);

/// `main` joined with the other checkpoints in `folder`: all of them in a save's own folder, and elsewhere
/// only those with names that a trainer uses.
Checkpoint with_parts_in(const Storage& storage, Checkpoint main, const std::string& folder, JobContext& job);

/// `main` joined with the files beside it that are of the same step, such as a discriminator's.
Checkpoint with_siblings(const Storage& storage, Checkpoint main, JobContext& job);

/// Whether a trainer or a library writes a file at this path within a save's folder.
bool is_written_by_a_trainer(std::string_view name);

/// Whether a trainer keeps its schedule, random state or arguments in a file of this name.
bool is_trainer_state_file(std::string_view name);

/// Problems that stop a trainer from resuming, even if every existing file is intact.
Findings gaps_in_trainer_save(const Storage& storage, const Checkpoint& save);

/// Whether DeepSpeed's `latest` is in a trainer's save, and its ranks' files are not.
bool lacks_its_tag(const Storage& storage, const std::string& folder);
inline constexpr std::string_view kTagIsMissing = "DeepSpeed's folder, which `latest` names, is missing";

/// What holds the float32 masters of the weights in a rank's file, or in one of gathered weights.
std::optional<std::string> masters_beside(const Storage& storage, const std::string& path);

/// Scripts often save one step as several files, whose names differ in one word: `G_800.pth` and `D_800.pth`,
/// or `model_5.pt` and `optimizer_5.pt`.
struct SiblingFile {
    std::string path;
    /// The word that distinguishes it from the main file: "D".
    std::string word;
    SavePart::Role role = SavePart::Role::Model;
};

/// The other files of the save whose main file is at `path`.
std::vector<SiblingFile> siblings_of(const Storage& storage, const std::string& path);

/// Whether the file at `path` is a sibling of another, main file.
bool has_main_sibling(const Storage& storage, const std::string& path);

/// The name that `sibling` has beside a main file called `main`. Nullopt if that name has no such word.
std::optional<std::string> name_beside(const std::string& main, const SiblingFile& sibling);

}  // namespace ckptscope::pytorch
