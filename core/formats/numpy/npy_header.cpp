#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/codec/byte_cursor.h"
#include "core/formats/numpy/npy_array.h"

namespace ckptscope::numpy {
namespace {

struct Type {
    std::string_view code;
    DType dtype;
};

constexpr std::array<Type, 14> kTypes = {{
    {"b1", DType::Bool},
    {"i1", DType::Int8},
    {"i2", DType::Int16},
    {"i4", DType::Int32},
    {"i8", DType::Int64},
    {"u1", DType::UInt8},
    {"u2", DType::UInt16},
    {"u4", DType::UInt32},
    {"u8", DType::UInt64},
    {"f2", DType::Float16},
    {"f4", DType::Float32},
    {"f8", DType::Float64},
    {"c8", DType::Complex64},
    {"c16", DType::Complex128},
}};

std::optional<Shape> shape_in(std::string_view lengths) {
    Shape shape;
    for (const std::string_view part : split(lengths, ',')) {
        const std::string_view digits = trimmed(part.substr(0, part.find('L')));  // Python 2 wrote `2L`.
        if (const std::optional<std::uint64_t> length = parse_number<std::uint64_t>(digits)) {
            shape.push_back(*length);
        } else if (!digits.empty()) {
            return std::nullopt;
        }
    }
    return is_possible(shape) ? std::optional(shape) : std::nullopt;
}

}  // namespace

DType dtype_of(std::string_view code) {
    const auto* const found = std::ranges::find(kTypes, code, &Type::code);
    return found != kTypes.end() ? found->dtype : DType::Opaque;
}

std::string_view code_of(DType dtype) {
    const auto* const found = std::ranges::find(kTypes, dtype, &Type::dtype);
    return found != kTypes.end() ? found->code : std::string_view();
}

Header Header::read(const Extent& array) {
    static const RE2 descr(R"(['"]descr['"]\s*:\s*(?:\[|['"]([<>|=]?)([^'"]+)['"]))", RE2::Latin1);
    static const RE2 order(R"(['"]fortran_order['"]\s*:\s*(True|False))", RE2::Latin1);
    static const RE2 shape(R"(['"]shape['"]\s*:\s*\(([^)]*)\))", RE2::Latin1);
    OpenFiles files;
    ByteCursor cursor(files, array);
    if (cursor.read_string(kMagic.size()) != kMagic) {
        throw cursor.damage("this does not start like a NumPy array");
    }
    const bool is_first_version = cursor.read_string(2)[0] == 1;
    const std::uint64_t length =
        is_first_version ? cursor.read_fixed<std::uint16_t>() : cursor.read_fixed<std::uint32_t>();
    const std::string text = read_bytes(cursor.skip(length), limits::kTextBytes);
    Header header{.bytes = cursor.position() - array.offset};
    std::string byte_order;
    std::string is_fortran;
    std::string lengths;
    if (!RE2::PartialMatch(text, descr, &byte_order, &header.code) ||
        !RE2::PartialMatch(text, order, &is_fortran) || !RE2::PartialMatch(text, shape, &lengths) ||
        !shape_in(lengths)) {
        throw cursor.damage("the array's header does not parse");
    }
    header.is_big_endian = byte_order == ">";
    header.is_column_major = is_fortran == "True";
    header.shape = *shape_in(lengths);
    return header;
}

std::string header_for(std::string_view code, const Shape& shape) {
    constexpr std::size_t kAlignment = 64;
    constexpr std::size_t kLeadBytes = kMagic.size() + 4;
    const bool has_order = code[0] != 'S' && code.substr(1) != "1";
    std::string text =
        fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}", has_order ? '<' : '|',
                    code, fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
    text.append(-(kLeadBytes + text.size() + 1) % kAlignment, ' ').append("\n");
    return fmt::format("{}\x01{}{}{}", kMagic, '\0',
                       chars_of(bytes_of(static_cast<std::uint16_t>(text.size()))), text);
}

}  // namespace ckptscope::numpy
