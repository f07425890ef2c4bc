#include "core/edit/commit/sharing_writer.h"

namespace ckptscope {

CopiedRange SharingWriter::next_blocks() {
    for (; !copied_.empty(); copied_ = copied_.subspan(1)) {
        const auto& [offset, source] = copied_.front();
        const std::uint64_t skip = -offset % kReflinkBlockBytes;
        if (source.file.get() != refused_ && source.file->is_on_disk() && source.is_present() &&
            (source.offset + skip) % kReflinkBlockBytes == 0 && source.length >= skip + kReflinkBlockBytes &&
            offset + skip >= position_) {
            return {.offset = offset + skip,
                    .source =
                        source.part(skip, (source.length - skip) / kReflinkBlockBytes * kReflinkBlockBytes)};
        }
    }
    return {.offset = std::numeric_limits<std::uint64_t>::max()};
}

void SharingWriter::append(std::string_view bytes) {
    while (!bytes.empty()) {
        std::uint64_t count = 0;
        if (position_ < shared_up_to_) {
            count = std::min(bytes.size(), shared_up_to_ - position_);
        } else if (const auto [offset, blocks] = next_blocks(); position_ < offset) {
            count = std::min(bytes.size(), offset - position_);
            out_->append(bytes.substr(0, count));
        } else if (out_->clone_range(blocks.file->path(), blocks.offset, blocks.length)) {
            shared_up_to_ = position_ + blocks.length;
        } else {
            refused_ = blocks.file.get();
        }
        position_ += count;
        bytes.remove_prefix(count);
    }
}

}  // namespace ckptscope
