#pragma once

#include "core/model/source/variable_reader.h"

namespace ckptscope::pytorch {

/// Reads the blocks or the scales of a quantized weight for its decoder, through a window that it keeps.
class StoredTensor {
public:
    /// `context` must outlive it.
    StoredTensor(const Variable& tensor, ReadContext& context);
    StoredTensor(const StoredTensor&) = delete;
    StoredTensor& operator=(const StoredTensor&) = delete;

    /// Valid until the next call.
    std::span<const std::uint8_t> bytes(std::uint64_t offset, std::uint64_t length);
    /// The element at a row-major position. A one-byte integer n is the exponent of 2^(n - 127).
    float scale(std::uint64_t position);

private:
    void cover(std::uint64_t first, std::uint64_t end);

    Variable flat_;
    VariableReader reader_;
    Values window_;
    std::uint64_t first_ = 0;
};

/// 2^(exponent - 127), as float8_e8m0 has it.
float power_of_two(std::uint8_t exponent);

}  // namespace ckptscope::pytorch
