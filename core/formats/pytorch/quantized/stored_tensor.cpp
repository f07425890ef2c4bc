#include "core/formats/pytorch/quantized/stored_tensor.h"

#include <cmath>

#include "core/formats/pytorch/tensor_types.h"

namespace ckptscope::pytorch {

StoredTensor::StoredTensor(const Variable& tensor, ReadContext& context)
    : flat_(reshaped(as_copy_dtype(tensor), {tensor.count()})),
      reader_(flat_, Box::whole(flat_.shape), context),
      window_(flat_.dtype) {}

void StoredTensor::cover(std::uint64_t first, std::uint64_t end) {
    constexpr std::uint64_t kLeastBytes = std::uint64_t{64} * 1024;
    if (first < first_ || end > first_ + window_.size()) {
        const std::uint64_t count =
            std::max(end - first, std::min(kLeastBytes / width_of(flat_.dtype), flat_.count() - first));
        first_ = flat_.count();  // In case the read fails.
        reader_.read({.start = {first}, .shape = {count}}, window_);
        first_ = first;
    }
}

std::span<const std::uint8_t> StoredTensor::bytes(std::uint64_t offset, std::uint64_t length) {
    const std::size_t width = width_of(flat_.dtype);
    cover(offset / width, divide_rounding_up(offset + length, width));
    const Bytes part = window_.bytes().subspan(offset - (first_ * width), length);
    return {reinterpret_cast<const std::uint8_t*>(part.data()), part.size()};
}

float StoredTensor::scale(std::uint64_t position) {
    if (flat_.dtype == DType::UInt8) {
        return power_of_two(bytes(position, 1)[0]);
    }
    cover(position, position + 1);
    return static_cast<float>(window_.number(position - first_));
}

float power_of_two(std::uint8_t exponent) {
    return std::ldexp(1.0F, exponent - 127);
}

}  // namespace ckptscope::pytorch
