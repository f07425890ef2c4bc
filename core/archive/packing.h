#pragma once

#include "core/archive/index.h"
#include "core/archive/tensor_map.h"
#include "core/base/bytes.h"

namespace ckptscope::archive {

/// What is to be packed.
struct Item {
    /// Without chunks.
    Member member;
    /// Null for a folder or a link.
    FilePtr file;
};

/// An archive that is yet to be written: its files cut into chunks, each paired with the same piece of the
/// save before. It holds no values, and any thread may use it.
class Packing {
public:
    /// The root comes first, a folder before what lies in it, and saves in training order.
    Packing(std::vector<Item> items, const TensorMap& tensors);

    const Index& catalog() const { return catalog_; }

    /// The archive's size, from compressing a few MiB that are spread over all its bytes.
    std::uint64_t estimate(const JobContext& job) const;
    void write(const Sink& sink) const;

private:
    class Lane;

    Index catalog_;
    /// One for each member.
    std::vector<FilePtr> files_;
};

}  // namespace ckptscope::archive
