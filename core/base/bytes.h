#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>

namespace ckptscope {

static_assert(std::endian::native == std::endian::little, "values are handled in little-endian form");

using Bytes = std::span<const std::byte>;
using MutableBytes = std::span<std::byte>;

/// Receives output in chunks, and throws if it cannot write them.
using Sink = std::function<void(std::string_view)>;

inline Bytes bytes_of(std::string_view text) {
    return std::as_bytes(std::span(text));
}

template <typename T>
    requires std::is_arithmetic_v<T>
Bytes bytes_of(const T& number) {
    return std::as_bytes(std::span(&number, 1));
}

inline std::string_view chars_of(Bytes bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Reads the little-endian number at `offset`. The caller must check that it lies inside `bytes`.
template <typename T>
T load(Bytes bytes, std::size_t offset = 0) {
    T value{};
    std::memcpy(&value, bytes.subspan(offset, sizeof(T)).data(), sizeof(T));
    return value;
}

inline std::optional<std::uint64_t> checked_product(std::uint64_t a, std::uint64_t b) {
    std::uint64_t product = 0;
    return __builtin_mul_overflow(a, b, &product) ? std::nullopt : std::optional(product);
}

constexpr std::uint64_t divide_rounding_up(std::uint64_t count, std::uint64_t unit) {
    return (count / unit) + (count % unit > 0 ? 1 : 0);
}

/// Whether `offset + length <= size`. It subtracts, because the sum may overflow in a damaged file.
constexpr bool fits_within(std::uint64_t offset, std::uint64_t length, std::uint64_t size) {
    return offset <= size && length <= size - offset;
}

}  // namespace ckptscope
