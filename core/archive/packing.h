#pragma once

#include "core/archive/index.h"
#include "core/archive/tensor_map.h"
#include "core/base/bytes.h"

namespace ckptscope::archive {

struct Item {
    /// The member, before any chunks are assigned to it.
    Member member;
    /// Null for a folder or a link.
    FilePtr file;
};

/// An archive before it is written: its files split into chunks, each paired with the same piece of the
/// previous save. Holds no tensor data, and is thread-safe.
class Packing {
public:
    /// `items` must list the root first, each folder before its contents, and saves in training order.
    Packing(std::vector<Item> items, const TensorMap& tensors);

    const Index& catalog() const { return catalog_; }

    /// Estimates the archive's size by compressing a few MiB sampled from all its files.
    std::uint64_t estimate(const JobContext& job) const;
    void write(const Sink& sink) const;

private:
    class Lane;

    Index catalog_;
    /// One for each member.
    std::vector<FilePtr> files_;
};

}  // namespace ckptscope::archive
