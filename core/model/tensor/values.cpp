#include "core/model/tensor/values.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/model/tensor/small_floats.h"

namespace ckptscope {
namespace {

std::uint64_t unsigned_from(Bytes element) {
    std::uint64_t value = 0;
    std::memcpy(&value, element.data(), element.size());
    return value;
}

std::int64_t signed_from(Bytes element) {
    const std::uint64_t sign = std::uint64_t{1} << ((8 * element.size()) - 1);
    return static_cast<std::int64_t>((unsigned_from(element) ^ sign) - sign);
}

double float_from(DType dtype, Bytes element) {
    switch (dtype) {
        case DType::Float8E4M3FN: return widen_float8_e4m3fn(load<std::uint8_t>(element));
        case DType::Float8E5M2: return widen_float8_e5m2(load<std::uint8_t>(element));
        case DType::Float8E4M3FNUZ: return widen_float8_e4m3fnuz(load<std::uint8_t>(element));
        case DType::Float8E5M2FNUZ: return widen_float8_e5m2fnuz(load<std::uint8_t>(element));
        case DType::Float16: return widen_float16(load<std::uint16_t>(element));
        case DType::BFloat16: return widen_bfloat16(load<std::uint16_t>(element));
        default: return element.size() == sizeof(float) ? load<float>(element) : load<double>(element);
    }
}

/// `digits` of 0 asks for the shortest text that reads back the same.
std::string float_text(double value, DType dtype, int digits) {
    if (std::isnan(value)) {
        return "nan";
    }
    if (digits != 0) {
        return fmt::format("{:.{}g}", value, digits);
    }
    const bool is_double = dtype == DType::Float64 || dtype == DType::Complex128;
    return is_double ? fmt::format("{}", value) : fmt::format("{}", static_cast<float>(value));
}

}  // namespace

void Values::resize(std::size_t count) {
    size_ = count;
    if (dtype_ == DType::String) {
        strings_.resize(count);
    } else {
        bytes_.resize(std::max(bytes_.size(), count * width_of(dtype_)));
    }
}

void Values::copy(std::size_t to, const Values& source, std::size_t from, std::size_t count) {
    if (dtype_ == DType::String) {
        std::ranges::copy(std::span(source.strings_).subspan(from, count),
                          std::span(strings_).subspan(to).begin());
    } else {
        const std::size_t width = width_of(dtype_);
        std::ranges::copy(source.bytes().subspan(from * width, count * width), bytes(to, count).begin());
    }
}

double Values::component(std::size_t index, std::size_t part) const {
    const std::size_t half = width_of(dtype_) / 2;
    return float_from(dtype_, element(index).subspan(part * half, half));
}

double Values::number(std::size_t index) const {
    switch (kind_of(dtype_)) {
        case DTypeKind::Bool: return unsigned_from(element(index)) != 0 ? 1 : 0;
        case DTypeKind::Signed: return static_cast<double>(signed_from(element(index)));
        case DTypeKind::Unsigned: return static_cast<double>(unsigned_from(element(index)));
        case DTypeKind::Float: return float_from(dtype_, element(index));
        case DTypeKind::Complex: return std::hypot(component(index, 0), component(index, 1));
        default: return std::numeric_limits<double>::quiet_NaN();
    }
}

std::string Values::text(std::size_t index) const {
    return rounded_text(index, 0);
}

std::string Values::rounded_text(std::size_t index, int digits) const {
    switch (kind_of(dtype_)) {
        case DTypeKind::Bool: return number(index) != 0 ? "true" : "false";
        case DTypeKind::Signed: return std::to_string(signed_from(element(index)));
        case DTypeKind::Unsigned: return std::to_string(unsigned_from(element(index)));
        case DTypeKind::Float: return float_text(number(index), dtype_, digits);
        case DTypeKind::Complex: {
            const std::string imaginary = float_text(component(index, 1), dtype_, digits);
            return fmt::format("{}{}{}j", float_text(component(index, 0), dtype_, digits),
                               imaginary.starts_with('-') ? "" : "+", imaginary);
        }
        default: return string(index);
    }
}

}  // namespace ckptscope
