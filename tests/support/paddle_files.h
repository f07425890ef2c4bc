#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/model/tensor/box.h"

// The bytes of Paddle's later formats, put together as Paddle and Python do and without our own writers.
namespace ckptscope::test {

struct Floats {
    std::string name;
    Shape shape;
    std::vector<float> values;
};

/// Without the closing blocks, as Paddle leaves them.
std::string tar_of(const std::vector<std::pair<std::string, std::string>>& members);
std::string v2_tar(const std::vector<Floats>& parameters);
std::string gzipped(const std::string& bytes);

std::string fluid_tensor(const Floats& tensor);
std::string fluid_program(const std::vector<Floats>& parameters);

/// The opcodes of one value each.
std::string pickled_text(const std::string& text);
std::string pickled_array(const Shape& shape, const std::vector<float>& values);
std::string pickled_dict(const std::vector<std::pair<std::string, std::string>>& entries);
/// A whole stream of protocol 4.
std::string pickle_of(const std::string& value);
std::string state_dict(const std::vector<Floats>& arrays);

}  // namespace ckptscope::test
