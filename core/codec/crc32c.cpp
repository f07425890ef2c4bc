#include "core/codec/crc32c.h"

#include <isa-l/crc.h>

#include <algorithm>

namespace ckptscope {
namespace {

// Polynomials are reflected: the top bit is the coefficient of x^0.
constexpr std::uint32_t kPolynomial = 0x82F63B78;
constexpr std::uint32_t kOne = 0x80000000;

std::uint32_t multiply(std::uint32_t a, std::uint32_t b) {
    std::uint32_t product = 0;
    for (std::uint32_t term = kOne; term != 0; term >>= 1U) {
        product ^= (a & term) != 0 ? b : 0;
        b = (b >> 1U) ^ ((b & 1U) != 0 ? kPolynomial : 0);
    }
    return product;
}

}  // namespace

std::uint32_t crc32c(Bytes bytes, std::uint32_t so_far) {
    constexpr std::size_t kMostAtOnce = std::size_t{1} << 30U;  // ISA-L takes the length as an int.
    std::uint32_t state = ~so_far;
    while (!bytes.empty()) {
        const std::size_t count = std::min(bytes.size(), kMostAtOnce);
        // ISA-L does not write to its buffer; its signature only lacks the const.
        auto* data = const_cast<unsigned char*>(reinterpret_cast<const unsigned char*>(bytes.data()));
        state = crc32_iscsi(data, static_cast<int>(count), state);
        bytes = bytes.subspan(count);
    }
    return ~state;
}

std::uint32_t crc32c_join(std::uint32_t first, std::uint32_t second, std::uint64_t second_length) {
    // Appending n bytes multiplies the first CRC by x^(8n).
    for (std::uint32_t power = kOne >> 8U; first != 0 && second_length != 0; second_length >>= 1U) {
        if ((second_length & 1U) != 0) {
            first = multiply(first, power);
        }
        power = multiply(power, power);
    }
    return first ^ second;
}

}  // namespace ckptscope
