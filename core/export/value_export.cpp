#include "core/export/value_export.h"

#include <fmt/format.h>

#include <cmath>

#include "core/base/error.h"
#include "core/base/text.h"

namespace ckptscope {
namespace {

bool numpy_lacks(DType dtype) {
    return dtype == DType::BFloat16 || (kind_of(dtype) == DTypeKind::Float && width_of(dtype) == 1);
}

char numpy_kind(DType dtype) {
    switch (kind_of(dtype)) {
        case DTypeKind::Bool: return 'b';
        case DTypeKind::Signed: return 'i';
        case DTypeKind::Unsigned: return 'u';
        case DTypeKind::Complex: return 'c';
        default: return 'f';
    }
}

std::string npy_header(DType dtype, const Shape& shape) {
    constexpr std::string_view kMagicAndVersion("\x93NUMPY\x01\x00", 8);
    constexpr std::size_t kNpyAlignment = 64;
    std::string text = fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                   width_of(dtype) == 1 ? '|' : '<', numpy_kind(dtype), width_of(dtype),
                                   fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
    const std::size_t unpadded = kMagicAndVersion.size() + sizeof(std::uint16_t) + text.size();
    text.append(kNpyAlignment - 1 - (unpadded % kNpyAlignment), ' ').append("\n");
    const auto length = static_cast<std::uint16_t>(text.size());
    return std::string(kMagicAndVersion).append(chars_of(bytes_of(length))).append(text);
}

void write_json_element(const Values& values, std::size_t index, JsonWriter& json) {
    if (values.dtype() == DType::String) {
        json.value(values.string(index));
    } else if (kind_of(values.dtype()) == DTypeKind::Complex) {
        json.value(std::vector{values.component(index, 0), values.component(index, 1)});
    } else {
        json.literal(std::isfinite(values.number(index)) ? values.text(index) : "null");
    }
}

}  // namespace

void write_raw(const ValueStream& stream, const Sink& sink) {
    stream.read([&sink](const Values& values) {
        sink(chars_of(values.bytes()));
        for (std::size_t index = 0; values.dtype() == DType::String && index < values.size(); ++index) {
            sink(chars_of(bytes_of(std::uint64_t{values.string(index).size()})));
            sink(values.string(index));
        }
    });
}

void write_npy(const ValueStream& stream, const Sink& sink) {
    if (stream.dtype == DType::String) {
        throw bad_request("strings have no .npy form that keeps their bytes", "Export them as CSV or raw.")
            .in_variable(stream.variable);
    }
    sink(npy_header(numpy_lacks(stream.dtype) ? DType::Float32 : stream.dtype, stream.shape));
    if (!numpy_lacks(stream.dtype)) {
        write_raw(stream, sink);
        return;
    }
    std::vector<float> widened;
    stream.read([&](const Values& values) {
        widened.resize(values.size());
        for (std::size_t index = 0; index < values.size(); ++index) {
            widened[index] = static_cast<float>(values.number(index));
        }
        sink(chars_of(std::as_bytes(std::span(widened))));
    });
}

void write_csv(const ValueStream& stream, const Sink& sink) {
    const std::uint64_t columns = stream.shape.size() < 2 ? 1 : stream.shape.back();
    std::uint64_t written = 0;
    stream.read([&](const Values& values) {
        std::string lines;
        for (std::size_t index = 0; index < values.size(); ++index) {
            lines += values.dtype() == DType::String ? csv_text(values.string(index)) : values.text(index);
            lines += ++written % columns == 0 ? '\n' : ',';
        }
        sink(lines);
    });
}

void write_json(const ValueStream& stream, JsonWriter& json) {
    if (element_count(stream.shape) == 0) {
        json.literal("[]");
        return;
    }
    Index index(stream.shape.size());
    std::size_t closed_axes = index.size();
    stream.read([&](const Values& values) {
        for (std::size_t element = 0; element < values.size(); ++element) {
            for (; closed_axes > 0; --closed_axes) {
                json.begin_array();
            }
            write_json_element(values, element, json);
            for (std::size_t axis = index.size(); axis-- > 0 && ++index[axis] == stream.shape[axis];
                 ++closed_axes) {
                index[axis] = 0;
                json.end_array();
            }
        }
    });
}

std::string csv_text(std::string_view text) {
    // Tabs and newlines are kept, and quoted. Other control characters are escaped to protect terminals.
    std::string cell;
    for (std::size_t end = 0; !text.empty(); text.remove_prefix(std::min(end + 1, text.size()))) {
        end = std::min(text.find_first_of("\t\n"), text.size());
        cell.append(printable(text.substr(0, end))).append(text.substr(end, 1));
    }
    const bool starts_formula = cell.find_first_of("=+-@\t") == 0 && !parse_number<double>(cell);
    if (starts_formula) {
        cell.insert(0, 1, '\'');
    }
    if (!cell.empty() && cell.find_first_of(",;\t\"\n") == std::string::npos) {
        return cell;
    }
    std::string quoted = "\"";
    for (const char character : cell) {
        quoted.append(character == '"' ? 2 : 1, character);
    }
    return quoted + '"';
}

}  // namespace ckptscope
