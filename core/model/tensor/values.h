#pragma once

#include <string>
#include <vector>

#include "core/base/buffer.h"
#include "core/base/bytes.h"
#include "core/model/tensor/dtype.h"

namespace ckptscope {

/// Elements in memory, row-major. Numbers keep their exact little-endian bytes, NaN payloads included.
class Values {
public:
    explicit Values(DType dtype, std::size_t count = 0) : dtype_(dtype) { resize(count); }

    DType dtype() const { return dtype_; }
    std::size_t size() const { return size_; }
    /// Keeps its memory, so one `Values` can serve chunk after chunk.
    void resize(std::size_t count);

    Bytes bytes() const { return Bytes(bytes_).first(size_ * width_of(dtype_)); }
    MutableBytes bytes(std::size_t first, std::size_t count) {
        return MutableBytes(bytes_).subspan(first * width_of(dtype_), count * width_of(dtype_));
    }
    const std::string& string(std::size_t index) const { return strings_.at(index); }
    std::string& string(std::size_t index) { return strings_.at(index); }

    void copy(std::size_t to, const Values& source, std::size_t from, std::size_t count);

    /// A numeric element, widened; a complex one by its magnitude.
    double number(std::size_t index) const;
    /// The shortest text that reads back as the same value; a string's own bytes.
    std::string text(std::size_t index) const;
    /// As `text`, with floats rounded to `digits` significant digits.
    std::string rounded_text(std::size_t index, int digits) const;
    /// The real (0) or imaginary (1) part of a complex element.
    double component(std::size_t index, std::size_t part) const;

private:
    Bytes element(std::size_t index) const {
        return bytes().subspan(index * width_of(dtype_), width_of(dtype_));
    }

    DType dtype_;
    std::size_t size_ = 0;
    Buffer<> bytes_;
    std::vector<std::string> strings_;
};

}  // namespace ckptscope
