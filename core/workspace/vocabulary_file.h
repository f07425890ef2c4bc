#pragma once

#include "core/io/storage.h"
#include "core/model/checkpoint/checkpoint.h"
#include "core/model/checkpoint/vocabulary.h"

namespace ckptscope {

/// Reads one word a line, a `vocab.json` or a `tokenizer.json`.
Vocabulary read_vocabulary(const Storage& storage, const std::string& path, JobContext& job);

/// The path of a vocabulary in the checkpoint's folder or the one above. Empty if there is none.
std::string vocabulary_beside(const Storage& storage, const Checkpoint& checkpoint);

}  // namespace ckptscope
