#pragma once

#include <string>
#include <vector>

#include "core/model/tensor/box.h"

// Quantized models, put together by hand.
namespace ckptscope::test {

struct RawTensor {
    std::string name;
    /// The name in safetensors, such as "I32".
    std::string dtype;
    Shape shape;
    std::string bytes;
};

std::string safetensors_with(const std::vector<RawTensor>& tensors);

/// A weight in one encoding, and the values that it stands for.
struct QuantizedSample {
    std::vector<RawTensor> tensors;
    /// Its `quantization_config`.
    std::string config;
    Shape shape;
    std::vector<double> values;
};

// Each stores `fc.weight`. Another seed gives other codes and scales.

QuantizedSample fp8_sample(unsigned seed = 0);
QuantizedSample int4_sample(unsigned seed = 0);
QuantizedSample mxfp4_sample(unsigned seed = 0);
QuantizedSample nf4_sample(unsigned seed = 0);
QuantizedSample gptq_sample(unsigned bits, bool is_version_2 = false, Shape shape = {32, 64},
                            unsigned seed = 0);
QuantizedSample awq_sample(Shape shape = {16, 64}, unsigned seed = 0);

namespace gg {

struct Tensor {
    std::string name;
    std::uint32_t type = 0;
    Shape shape;
    std::string bytes;
};

std::string text(const std::string& key, const std::string& value);
std::string count(const std::string& key, std::uint32_t value);
std::string file(const std::vector<std::string>& metadata, const std::vector<Tensor>& tensors);

Tensor floats(std::string name, Shape shape, const std::vector<float>& values);
/// Q8_0 with a scale of 0.5, whose values are `first`, `first + 0.5` and so on.
Tensor q8(std::string name, std::uint64_t rows, int first = 0);

}  // namespace gg
}  // namespace ckptscope::test
