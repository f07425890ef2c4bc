#include <algorithm>
#include <array>

#include "core/formats/keras/hdf5.h"

namespace ckptscope::hdf5 {
namespace {

using namespace std::string_view_literals;

enum class TypeClass : std::uint8_t {
    Integer,
    Float,
    Time,
    String,
    Bits,
    Opaque,
    Compound,
    Reference,
    Enum,
    Variable
};

TypeClass class_of(const Datatype& type) {
    return static_cast<TypeClass>(load<std::uint8_t>(bytes_of(type.message)) & 15U);
}

unsigned flags_of(const Datatype& type) {
    return load<std::uint8_t>(bytes_of(type.message), 1);
}

/// h5py's messages. The floats give their sign bit, precision, exponent, mantissa and bias. It stores
/// bfloat16 as two opaque bytes.
constexpr auto kFloatMessages = std::to_array<std::pair<DType, std::string_view>>({
    {DType::Float16, "\x11\x20\x0F\0\2\0\0\0\0\0\x10\0\x0A\5\0\x0A\x0F\0\0\0"sv},
    {DType::Float32, "\x11\x20\x1F\0\4\0\0\0\0\0\x20\0\x17\x08\0\x17\x7F\0\0\0"sv},
    {DType::Float64, "\x11\x20\x3F\0\x08\0\0\0\0\0\x40\0\x34\x0B\0\x34\xFF\3\0\0"sv},
    {DType::BFloat16, "\x15\0\0\0\2\0\0\0"sv},
});

DType float_type_of(const Datatype& type) {
    // The first two bytes are the version and the byte order.
    const auto* const found = std::ranges::find_if(kFloatMessages, [&type](const auto& known) {
        return known.first != DType::BFloat16 &&
               std::string_view(type.message).substr(2).starts_with(known.second.substr(2));
    });
    return found != kFloatMessages.end() ? found->first : DType::Opaque;
}

DType integer_type_of(const Datatype& type) {
    constexpr std::array kSigned = {DType::Int8, DType::Int16, DType::Int32, DType::Int64};
    constexpr std::array kUnsigned = {DType::UInt8, DType::UInt16, DType::UInt32, DType::UInt64};
    const auto& types = (flags_of(type) & 8U) != 0 ? kSigned : kUnsigned;
    const auto* const found = std::ranges::find(types, type.width(), width_of);
    return found != types.end() ? *found : DType::Opaque;
}

}  // namespace

std::optional<Datatype> Datatype::of_float(DType dtype) {
    const auto* const found =
        std::ranges::find(kFloatMessages, dtype, &std::pair<DType, std::string_view>::first);
    return found != kFloatMessages.end() ? std::optional(Datatype{std::string(found->second)}) : std::nullopt;
}

std::uint64_t Datatype::width() const {
    return load<std::uint32_t>(bytes_of(message), 4);
}

DType Datatype::dtype() const {
    switch (class_of(*this)) {
        case TypeClass::Integer: return integer_type_of(*this);
        case TypeClass::Float: return float_type_of(*this);
        case TypeClass::Opaque: return width() == 2 ? DType::BFloat16 : DType::Opaque;
        case TypeClass::Enum: return width() == 1 && flags_of(*this) == 2 ? DType::Bool : DType::Opaque;
        default: return DType::Opaque;
    }
}

std::endian Datatype::order() const {
    return class_of(*this) <= TypeClass::Float && (flags_of(*this) & 1U) != 0 ? std::endian::big
                                                                              : std::endian::little;
}

bool Datatype::is_variable_string() const {
    return class_of(*this) == TypeClass::Variable && (flags_of(*this) & 15U) == 1 && width() == 16;
}

bool Datatype::is_fixed_string() const {
    return class_of(*this) == TypeClass::String;
}

bool Datatype::is_portable() const {
    return class_of(*this) <= TypeClass::Opaque || class_of(*this) == TypeClass::Enum;
}

Attribute Attribute::of_text(std::string text) {
    // One UTF-8 string of variable length, whose elements are bytes.
    return {.type = {std::string("\x19\1\1\0\x10\0\0\0\x10\0\0\0\1\0\0\0\0\0\x08\0"sv)},
            .space = std::string("\1\0\0\0\0\0\0\0"sv),
            .strings = {std::move(text)}};
}

const Object* Object::child(const std::string& name) const {
    const auto found = children.find(name);
    return found != children.end() ? &found->second : nullptr;
}

std::string_view Object::text(const std::string& attribute) const {
    const auto found = attributes.find(attribute);
    return found != attributes.end() && found->second.strings.size() == 1
               ? std::string_view(found->second.strings[0])
               : std::string_view();
}

}  // namespace ckptscope::hdf5
