#pragma once

#include <span>

#include "core/model/edit/new_file.h"

namespace ckptscope {

/// Appends a new file's bytes, but reflinks the whole blocks of its copied ranges where the file system can.
class SharingWriter {
public:
    /// Both must outlive it.
    SharingWriter(FileWriter& out, std::span<const CopiedRange> copied) : out_(&out), copied_(copied) {}

    void append(std::string_view bytes);

private:
    /// The whole blocks of the next range that can be shared. Empty and at the very end if there is none.
    CopiedRange next_blocks();

    FileWriter* out_;
    std::span<const CopiedRange> copied_;
    std::uint64_t position_ = 0;
    /// The file already has its bytes up to here.
    std::uint64_t shared_up_to_ = 0;
    /// A source on another file system, or on one without reflinks.
    const File* refused_ = nullptr;
};

}  // namespace ckptscope
