#include "core/base/text.h"
#include "core/codec/zip.h"
#include "core/codec/zip_records.h"

namespace ckptscope {
namespace {

using namespace zip;

constexpr std::uint16_t kWideVersion = 45;

std::string u16(std::uint64_t number) {
    return std::string(chars_of(bytes_of(static_cast<std::uint16_t>(std::min(number, kMost16)))));
}

std::string u32(std::uint64_t number) {
    return std::string(chars_of(bytes_of(static_cast<std::uint32_t>(std::min(number, kMost32)))));
}

std::string u64(std::uint64_t number) {
    return std::string(chars_of(bytes_of(number)));
}

std::string extra_field(std::uint16_t id, const std::string& body) {
    return u16(id) + u16(body.size()) + body;
}

std::string local_extra(std::uint64_t size, std::uint64_t padding) {
    constexpr std::uint16_t kPaddingField = 0x4246;
    return (size >= kMost32 ? extra_field(kWideField, u64(0) + u64(0)) : "") +
           extra_field(kPaddingField, std::string(padding, 'Z'));
}

/// The version that is needed, the flags, the method, the time and the date.
std::string common_fields(const std::string& name) {
    constexpr std::uint16_t kFirstDay = 0x21;  // 1 January 1980.
    return u16(kWideVersion) + u16(kHasDescriptor | (valid_utf8(name) == name ? kUtf8 : 0U)) + u16(kStored) +
           u16(0) + u16(kFirstDay);
}

}  // namespace

std::uint64_t ZipFraming::start_of(const std::string& name, std::uint64_t size) const {
    const std::uint64_t unpadded = position_ + kLocalBytes + name.size() + local_extra(size, 0).size();
    return unpadded + (-unpadded % kAlignment);
}

std::string ZipFraming::before_member(const std::string& name, std::uint64_t size, std::uint64_t padding) {
    const std::uint64_t unpadded = position_ + kLocalBytes + name.size() + local_extra(size, 0).size();
    const std::string extra = local_extra(size, start_of(name, size) + padding - unpadded);
    std::string header = std::string(kLocal) + common_fields(name) + u32(0) + u32(0) + u32(0) +
                         u16(name.size()) + u16(extra.size()) + name + extra;
    name_ = name;
    size_ = size;
    start_ = position_;
    position_ += header.size() + size;
    return header;
}

std::string ZipFraming::after_member(std::uint32_t crc) {
    std::string wide;
    for (const std::uint64_t number : {size_, size_, start_}) {
        wide += number >= kMost32 ? u64(number) : "";
    }
    const std::string extra = wide.empty() ? "" : extra_field(kWideField, wide);
    directory_ += std::string(kListed) + u16(kWideVersion) + common_fields(name_) + u32(crc) + u32(size_) +
                  u32(size_) + u16(name_.size()) + u16(extra.size()) + u16(0) + u16(0) + u16(0) + u32(0) +
                  u32(start_) + name_ + extra;
    const std::string size = size_ >= kMost32 ? u64(size_) : u32(size_);
    std::string descriptor = std::string(kDescriptor) + u32(crc) + size + size;
    position_ += descriptor.size();
    ++count_;
    return descriptor;
}

std::string ZipFraming::ending() const {
    const std::uint64_t size = directory_.size();
    return directory_ + std::string(kWideEnd) + u64(kWideEndBytes - 12) + u16(kWideVersion) +
           u16(kWideVersion) + u32(0) + u32(0) + u64(count_) + u64(count_) + u64(size) + u64(position_) +
           std::string(kLocator) + u32(0) + u64(position_ + size) + u32(1) + std::string(kEnd) + u16(0) +
           u16(0) + u16(count_) + u16(count_) + u32(size) + u32(position_) + u16(0);
}

}  // namespace ckptscope
