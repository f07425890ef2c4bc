#include "core/codec/byte_cursor.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.h"

namespace ckptscope {
namespace {

constexpr std::uint64_t kLeastBufferBytes = 512;
constexpr std::uint64_t kMostBufferBytes = std::uint64_t{64} * 1024;

}  // namespace

ByteCursor::ByteCursor(OpenFiles& files, Extent extent)
    : files_(&files), extent_(std::move(extent)), position_(extent_.offset) {}

void ByteCursor::seek(std::uint64_t position) {
    if (position < extent_.offset || position > extent_.end()) {
        throw damage("an offset points outside its data");
    }
    position_ = position;
}

Extent ByteCursor::skip(std::uint64_t length) {
    require(length);
    position_ += length;
    return {.file = extent_.file, .offset = position_ - length, .length = length};
}

void ByteCursor::read(MutableBytes out) {
    require(out.size());
    if (out.size() >= kMostBufferBytes) {
        files_->read(extent_.file, position_, out);
        position_ += out.size();
        return;
    }
    while (!out.empty()) {
        const Bytes available = buffered();
        const std::size_t count = std::min(available.size(), out.size());
        std::memcpy(out.data(), available.data(), count);
        position_ += count;
        out = out.subspan(count);
    }
}

std::string ByteCursor::read_string(std::uint64_t length) {
    require(length);
    if (!fits_within(position_, length, extent_.file->size())) {
        require_present({.file = extent_.file, .offset = position_, .length = length});
    }
    std::string bytes(length, '\0');
    read(std::as_writable_bytes(std::span(bytes)));
    return bytes;
}

std::uint64_t ByteCursor::read_varint() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        require(1);
        const auto byte = std::to_integer<std::uint64_t>(buffered().front());
        ++position_;
        value |= (byte & 0x7FU) << shift;
        if (byte < 0x80) {
            return value;
        }
    }
    throw damage("a number is longer than ten bytes");
}

Error ByteCursor::damage(std::string_view cause) const {
    return {Error::Kind::Damaged,
            {.file = extent_.file->path(),
             .offset = position_,
             .cause = fmt::format("{}, at offset {}", cause, grouped(position_))}};
}

void ByteCursor::require(std::uint64_t length) const {
    if (length > remaining()) {
        throw damage(fmt::format("the data ends {} too soon", count_of(length - remaining(), "byte")));
    }
}

Bytes ByteCursor::buffered() {
    if (position_ < buffer_start_ || position_ - buffer_start_ >= buffer_.size()) {
        // Read little after a seek and more while reading sequentially, so skipping between headers is cheap.
        const bool reading_on = position_ == buffer_start_ + buffer_.size();
        const std::uint64_t wanted = std::clamp<std::uint64_t>(reading_on ? 4 * buffer_.size() : 0,
                                                               kLeastBufferBytes, kMostBufferBytes);
        const Extent next{.file = extent_.file, .offset = position_, .length = std::min(wanted, remaining())};
        std::string filled(std::max<std::uint64_t>(next.present(), 1), '\0');
        files_->read(extent_.file, position_, std::as_writable_bytes(std::span(filled)));
        buffer_ = std::move(filled);
        buffer_start_ = position_;
    }
    return bytes_of(buffer_).subspan(position_ - buffer_start_);
}

}  // namespace ckptscope
