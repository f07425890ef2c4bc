// Scripts often save one step as several files, whose names differ in one word: `G_800.pth` and `D_800.pth`,
// or `model_5.pt` and `optimizer_5.pt`.
#pragma once

#include "core/io/storage.h"
#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope::pytorch {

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

/// The name that `sibling` has beside a main file called `main`. Nothing if that name has no such word.
std::optional<std::string> name_beside(const std::string& main, const SiblingFile& sibling);

}  // namespace ckptscope::pytorch
