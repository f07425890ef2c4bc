#pragma once

#include <functional>

#include "core/model/checkpoint/checkpoint.h"

// Quantized weights, as variables that read as their real values.
namespace ckptscope {

/// Opens a reader of the real values. It throws if the tensors make no sense.
using OpenDecoder = std::function<std::unique_ptr<ElementReader>(const StoredEncoding&, ReadContext&)>;

/// A float32 variable of one piece. Without `open`, it is opaque.
Variable decoded_weight(std::string name, const Shape& shape, StoredEncoding encoding, OpenDecoder open);

/// `stored`, with `weights` in place of the tensors that they are stored as. Findings are renamed to match.
Checkpoint with_decoded_weights(Checkpoint stored, std::vector<Variable> weights);

/// Reads float32 values that can be decoded a stretch of a row at a time.
class RowDecoder : public ElementReader {
public:
    explicit RowDecoder(std::uint64_t row_length) : row_length_(row_length) {}

    void read(std::uint64_t first, std::size_t count, Values& out, std::size_t at) final;

private:
    virtual void decode(std::uint64_t row, std::uint64_t column, std::span<float> out) = 0;
    std::uint64_t row_length_;
};

}  // namespace ckptscope
