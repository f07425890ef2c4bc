#include "core/formats/paddle/fluid_tensor.h"

#include <algorithm>
#include <array>

#include "core/codec/byte_cursor.h"
#include "core/codec/message.h"
#include "core/formats/paddle/program.pb.h"

namespace ckptscope::paddle {
namespace {

struct FluidType {
    int code;
    std::string_view pir_name;
    DType dtype;
};

constexpr std::array<FluidType, 16> kTypes = {{
    {0, "bool", DType::Bool},
    {1, "i16", DType::Int16},
    {2, "i32", DType::Int32},
    {3, "i64", DType::Int64},
    {4, "f16", DType::Float16},
    {5, "f32", DType::Float32},
    {6, "f64", DType::Float64},
    {20, "ui8", DType::UInt8},
    {21, "i8", DType::Int8},
    {22, "bf16", DType::BFloat16},
    {23, "c64", DType::Complex64},
    {24, "c128", DType::Complex128},
    {32, "f8e4m3fn", DType::Float8E4M3FN},
    {33, "f8e5m2", DType::Float8E5M2},
    {37, "ui32", DType::UInt32},
    {38, "ui64", DType::UInt64},
}};

enum class Layout : std::uint8_t { Dense, SelectedRows, Of2017 };

void require(bool holds, const ByteCursor& cursor) {
    if (!holds) {
        throw cursor.damage("this is not a tensor");
    }
}

void skip_sequence_offsets(ByteCursor& cursor) {
    constexpr std::uint64_t kMostLevels = 16;
    const auto levels = cursor.read_fixed<std::uint64_t>();
    require(levels <= kMostLevels, cursor);
    for (std::uint64_t level = 0; level < levels; ++level) {
        cursor.skip(cursor.read_fixed<std::uint64_t>());
    }
}

void skip_row_ids(ByteCursor& cursor) {
    const auto rows = cursor.read_fixed<std::uint64_t>();
    require(rows < cursor.remaining(), cursor);
    cursor.skip((rows + 1) * sizeof(std::int64_t));  // The table's height follows.
}

StoredTensor read_description(ByteCursor& cursor) {
    constexpr std::uint32_t kLongest = 4096;
    require(cursor.read_fixed<std::uint32_t>() == 0, cursor);
    const auto length = cursor.read_fixed<std::uint32_t>();
    wire::TensorDesc description;
    require(length <= kLongest && parse_binary(cursor.read_string(length), description), cursor);
    const std::optional<DType> dtype = fluid_dtype(description.data_type());
    const Shape shape(description.dims().begin(), description.dims().end());
    require(description.has_data_type() && dtype && is_possible(shape), cursor);
    return {.dtype = *dtype, .shape = shape};
}

StoredTensor read_as(Layout layout, ByteCursor& cursor, const Extent& bytes) {
    cursor.seek(bytes.offset);
    if (layout != Layout::Of2017) {
        require(cursor.read_fixed<std::uint32_t>() == 0, cursor);
        layout == Layout::Dense ? skip_sequence_offsets(cursor) : skip_row_ids(cursor);
    }
    StoredTensor tensor = read_description(cursor);
    tensor.is_selected_rows = layout == Layout::SelectedRows;
    tensor.head = bytes.part(0, cursor.position() - bytes.offset);
    tensor.values = bytes.part(tensor.head.length, element_count(tensor.shape) * width_of(tensor.dtype));
    tensor.tail = {.file = bytes.file, .offset = tensor.values.end()};
    if (layout == Layout::Of2017) {
        // A pass parameter can start the same way, so this counts only if it ends where the file does.
        cursor.skip(tensor.values.length);
        skip_sequence_offsets(cursor);
        require(cursor.at_end(), cursor);
        tensor.tail.length = cursor.position() - tensor.tail.offset;
    }
    return tensor;
}

template <typename T>
std::optional<DType> dtype_where(T FluidType::* column, T value) {
    const auto* const found = std::ranges::find(kTypes, value, column);
    return found != kTypes.end() ? std::optional(found->dtype) : std::nullopt;
}

}  // namespace

std::optional<DType> fluid_dtype(int code) {
    return dtype_where(&FluidType::code, code);
}

std::optional<DType> pir_dtype(std::string_view name) {
    return dtype_where(&FluidType::pir_name, name);
}

std::optional<StoredTensor> StoredTensor::read(const Extent& bytes) {
    constexpr std::uint64_t kShortest = 16;
    if (bytes.present() < kShortest) {
        return std::nullopt;
    }
    OpenFiles files;
    ByteCursor cursor(files, bytes);
    if (cursor.read_fixed<std::uint32_t>() != 0) {
        return std::nullopt;
    }
    for (const Layout layout : {Layout::Dense, Layout::SelectedRows, Layout::Of2017}) {
        try {
            return read_as(layout, cursor, bytes);
        } catch (const Error& error) {
            if (error.kind() != Error::Kind::Damaged) {
                throw;
            }
        }
    }
    return std::nullopt;
}

std::string StoredTensor::head_for(DType dtype, const Shape& shape) {
    constexpr std::size_t kVersionsAndLevels = 16;
    wire::TensorDesc description;
    description.set_data_type(std::ranges::find(kTypes, dtype, &FluidType::dtype)->code);
    description.mutable_dims()->Add(shape.begin(), shape.end());
    const std::string bytes = description.SerializeAsString();
    return std::string(kVersionsAndLevels, '\0')
        .append(chars_of(bytes_of(static_cast<std::uint32_t>(bytes.size()))))
        .append(bytes);
}

}  // namespace ckptscope::paddle
