#pragma once

#include <cstdint>
#include <string_view>

// The signatures and fixed lengths of a zip's records. "Wide" is zip64.
namespace ckptscope::zip {

inline constexpr std::string_view kLocal = "PK\x03\x04";
inline constexpr std::string_view kDescriptor = "PK\x07\x08";
inline constexpr std::string_view kListed = "PK\x01\x02";
inline constexpr std::string_view kWideEnd = "PK\x06\x06";
inline constexpr std::string_view kLocator = "PK\x06\x07";
inline constexpr std::string_view kEnd = "PK\x05\x06";

inline constexpr std::uint64_t kLocalBytes = 30;
inline constexpr std::uint64_t kListedBytes = 46;
inline constexpr std::uint64_t kWideEndBytes = 56;
inline constexpr std::uint64_t kLocatorBytes = 20;
inline constexpr std::uint64_t kEndBytes = 22;

/// A field with this maximum value has its real value in a zip64 field.
inline constexpr std::uint64_t kMost16 = 0xFFFF;
inline constexpr std::uint64_t kMost32 = 0xFFFFFFFF;
inline constexpr std::uint16_t kWideField = 1;

inline constexpr std::uint16_t kStored = 0;
inline constexpr std::uint16_t kDeflated = 8;

inline constexpr std::uint16_t kEncrypted = 0x0001;
inline constexpr std::uint16_t kHasDescriptor = 0x0008;
inline constexpr std::uint16_t kUtf8 = 0x0800;

}  // namespace ckptscope::zip
