#pragma once

#include "core/formats/tensorflow/v2_format.h"

namespace ckptscope::deeprec {

/// TensorFlow's bundle, with the keyed tables that DeepRec may have put in it. Nothing else tells the two
/// apart, so this stands for both. An increment's path with `+base` after it opens it replayed on its base.
class BundleFormat final : public tensorflow::V2Format {
public:
    std::optional<std::string> locate(const Storage& storage, const std::string& path) const override;
    Checkpoint open(const Storage& storage, const std::string& path, JobContext& job) const override;

private:
    Checkpoint open_replayed(const Storage& storage, const std::string& increment, JobContext& job) const;
};

}  // namespace ckptscope::deeprec
