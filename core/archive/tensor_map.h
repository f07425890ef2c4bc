#pragma once

#include <map>

#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope::archive {

/// A range of a file whose bytes are all of one kind.
struct Span {
    std::uint64_t offset = 0;
    std::uint64_t length = 0;
    /// Bytes per value; 1 for non-numeric bytes.
    std::uint32_t width = 1;
    /// Equal for the same piece in another save.
    std::uint64_t key = 0;

    std::uint64_t end() const { return offset + length; }
};

/// Where the tensors of checkpoints are in their files. This is only a compression hint: every byte is packed
/// even if the map is wrong.
class TensorMap {
public:
    /// Files that are known already stay as they are.
    void learn(const Checkpoint& checkpoint);
    bool knows(const std::string& path) const { return tensors_.contains(path); }

    /// Spans that cover the file exactly, in order.
    std::vector<Span> spans_of(const File& file) const;

private:
    /// Keyed by path. They are in order, and do not overlap.
    std::map<std::string, std::vector<Span>> tensors_;
};

/// Derives the key of one part from the `key` of the whole.
std::uint64_t key_of(std::uint64_t key, std::uint64_t part);

}  // namespace ckptscope::archive
