#include "core/io/open_files.h"

#include <algorithm>

namespace ckptscope {

void OpenFiles::read(const FilePtr& file, std::uint64_t offset, MutableBytes out) {
    if (out.empty()) {
        return;
    }
    if (!fits_within(offset, out.size(), file->size())) {
        require_present({.file = file, .offset = offset, .length = out.size()});
    }
    reader_of(file).read(offset, out);
    if (observer_ != nullptr) {
        observer_->on_read(*file, offset, out);
    }
}

FileReader& OpenFiles::reader_of(const FilePtr& file) {
    constexpr std::size_t kMostOpen = 3;  // Per worker, so that 64 workers stay under a limit of 256.
    const auto found = std::ranges::find(readers_, file, &decltype(readers_)::value_type::first);
    if (found != readers_.end()) {
        std::rotate(readers_.begin(), found, std::next(found));
    } else {
        if (readers_.size() == kMostOpen) {
            readers_.pop_back();
        }
        readers_.emplace(readers_.begin(), file, file->open(job_));
    }
    return *readers_.front().second;
}

}  // namespace ckptscope
