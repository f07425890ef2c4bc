#pragma once

#include "core/formats/tensorflow/formats.h"

namespace ckptscope::deeprec {

/// TensorFlow's bundle, plus any keyed tables that DeepRec put in it. The two formats differ in nothing else,
/// so this class reads both. An increment's path followed by `+base` opens it replayed on its base.
class BundleFormat final : public tensorflow::V2Format {
public:
    std::optional<std::string> locate(const Storage& storage, const std::string& path) const override;
    Checkpoint open(const Storage& storage, const std::string& path, JobContext& job) const override;

private:
    Checkpoint open_replayed(const Storage& storage, const std::string& increment, JobContext& job) const;
};

/// The model that DeepRec would restore from a full checkpoint and one increment. It reads the keys of the
/// tables that the increment touches, and no values.
Checkpoint replay(const Checkpoint& base, const Checkpoint& increment, JobContext& job);

}  // namespace ckptscope::deeprec
