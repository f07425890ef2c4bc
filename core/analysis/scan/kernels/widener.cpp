#include "core/analysis/scan/kernels/widener.h"

#include <algorithm>

#include "core/analysis/scan/kernels/kernels.h"
#include "core/model/tensor/small_floats.h"

namespace ckptscope {
namespace {

template <typename T, typename Wide>
void cast_into(Buffer<Wide>& out, const Values& values, std::size_t first) {
    std::ranges::transform(typed<T>(values, first, out.size()), out.begin(),
                           [](T value) { return static_cast<Wide>(value); });
}

}  // namespace

bool fits_float(DType dtype) {
    return dtype == DType::Float32 || (is_numeric(dtype) && width_of(dtype) <= 2);
}

bool fits_double(DType dtype) {
    return dtype == DType::Float64 || (is_numeric(dtype) && width_of(dtype) <= 4);
}

std::complex<long double> exact_number(const Values& values, std::size_t index) {
    switch (values.dtype()) {
        case DType::Int64: return static_cast<long double>(typed<std::int64_t>(values, index, 1)[0]);
        case DType::UInt64: return static_cast<long double>(typed<std::uint64_t>(values, index, 1)[0]);
        case DType::Complex64:
        case DType::Complex128: return {values.component(index, 0), values.component(index, 1)};
        default: return values.number(index);
    }
}

std::span<const float> Widener::floats(const Values& values, std::size_t first, std::size_t count) {
    if (values.dtype() == DType::Float32) {
        return typed<float>(values, first, count);
    }
    floats_.resize(count);
    const auto convert_bytes = [&](const auto& widen) {
        std::ranges::transform(typed<std::uint8_t>(values, first, count), floats_.begin(), widen);
    };
    switch (values.dtype()) {
        case DType::BFloat16:
            kernels::widen_bfloat16s(typed<std::uint16_t>(values, first, count), floats_);
            break;
        case DType::Float16:
            kernels::widen_float16s(typed<std::uint16_t>(values, first, count), floats_);
            break;
        case DType::Float8E4M3FN:
            convert_bytes([](std::uint8_t bits) { return widen_float8_e4m3fn(bits); });
            break;
        case DType::Float8E5M2:
            convert_bytes([](std::uint8_t bits) { return widen_float8_e5m2(bits); });
            break;
        case DType::Float8E4M3FNUZ:
            convert_bytes([](std::uint8_t bits) { return widen_float8_e4m3fnuz(bits); });
            break;
        case DType::Float8E5M2FNUZ:
            convert_bytes([](std::uint8_t bits) { return widen_float8_e5m2fnuz(bits); });
            break;
        case DType::Bool: convert_bytes([](std::uint8_t bits) { return bits != 0 ? 1.0F : 0.0F; }); break;
        case DType::Int8:
        case DType::QInt8: cast_into<std::int8_t>(floats_, values, first); break;
        case DType::Int16:
        case DType::QInt16: cast_into<std::int16_t>(floats_, values, first); break;
        case DType::UInt16:
        case DType::QUInt16: cast_into<std::uint16_t>(floats_, values, first); break;
        default: cast_into<std::uint8_t>(floats_, values, first);
    }
    return floats_;
}

std::span<const double> Widener::doubles(const Values& values, std::size_t first, std::size_t count) {
    if (values.dtype() == DType::Float64) {
        return typed<double>(values, first, count);
    }
    doubles_.resize(count);
    switch (values.dtype()) {
        case DType::Int32:
        case DType::QInt32: cast_into<std::int32_t>(doubles_, values, first); break;
        case DType::UInt32: cast_into<std::uint32_t>(doubles_, values, first); break;
        case DType::Int64: cast_into<std::int64_t>(doubles_, values, first); break;
        case DType::UInt64: cast_into<std::uint64_t>(doubles_, values, first); break;
        case DType::Complex64:
        case DType::Complex128:
            for (std::size_t index = 0; index < count; ++index) {
                doubles_[index] = values.number(first + index);
            }
            break;
        default: kernels::widen_floats(floats(values, first, count), doubles_);
    }
    return doubles_;
}

}  // namespace ckptscope
