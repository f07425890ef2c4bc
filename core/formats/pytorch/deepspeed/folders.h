#pragma once

#include "core/io/storage.h"

// DeepSpeed calls the folder of one save a tag.
namespace ckptscope::pytorch::deepspeed {

/// The file in a run that names the tag to resume from.
inline constexpr std::string_view kLatestName = "latest";
inline constexpr std::string_view kLatestUniversal = "latest_universal";
inline constexpr std::string_view kConverterName = "zero_to_fp32.py";

/// Whether the folder has any of the files that DeepSpeed's ranks write.
bool is_a_tag(const Storage& storage, const std::string& folder);

/// The path of the tag in a folder, which is the one that `latest` names if it has several.
std::optional<std::string> tag_in(const Storage& storage, const std::string& folder);

/// The Trainer, Lightning and accelerate make each save a DeepSpeed run of its own, with one tag. Returns
/// that tag's path if the folder is such a save.
std::optional<std::string> tag_of_trainer_save(const Storage& storage, const std::string& folder);

/// What the folder's `latest`, or another such file, holds. Empty if there is none.
std::string tag_named_in(const Storage& storage, const std::string& folder,
                         std::string_view pointer = kLatestName);

}  // namespace ckptscope::pytorch::deepspeed
