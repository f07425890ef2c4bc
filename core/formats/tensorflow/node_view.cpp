#include "core/formats/tensorflow/node_view.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "core/base/text.h"
#include "core/formats/tensorflow/tensor_wire.h"
#include "core/model/graph/graph.h"

namespace ckptscope::tensorflow {
namespace {

constexpr FieldKey kAttr{5, "attr"};
constexpr FieldKey kList{1, "list"};
constexpr FieldKey kText{2, "s"};
constexpr FieldKey kFlag{5, "b"};
constexpr FieldKey kType{6, "type"};
constexpr FieldKey kShape{7, "shape"};
constexpr FieldKey kTensor{8, "tensor"};
constexpr FieldKey kFunctionValue{10, "func"};
constexpr FieldKey kListedFunction{9, "func"};
constexpr FieldKey kFunctionName{1, "name"};
constexpr FieldKey kDim{2, "dim"};
constexpr FieldKey kSize{1, "size"};
constexpr FieldKey kUnknownRank{3, "unknown_rank"};
constexpr FieldKey kTensorShape{2, "tensor_shape"};
constexpr FieldKey kIntegers{7, "int_val"};
constexpr FieldKey kStrings{8, "string_val"};

/// In the order of their numbers.
constexpr std::array<std::string_view, 26> kTypeNames = {
    "DT_INVALID",     "DT_FLOAT",        "DT_DOUBLE",    "DT_INT32",   "DT_UINT8",   "DT_INT16",
    "DT_INT8",        "DT_STRING",       "DT_COMPLEX64", "DT_INT64",   "DT_BOOL",    "DT_QINT8",
    "DT_QUINT8",      "DT_QINT32",       "DT_BFLOAT16",  "DT_QINT16",  "DT_QUINT16", "DT_UINT16",
    "DT_COMPLEX128",  "DT_HALF",         "DT_RESOURCE",  "DT_VARIANT", "DT_UINT32",  "DT_UINT64",
    "DT_FLOAT8_E5M2", "DT_FLOAT8_E4M3FN"};

std::optional<Shape> shape_in(const MessageView& message) {
    std::vector<std::int64_t> lengths;
    for (const MessageView& dim : message.messages(kDim)) {
        lengths.push_back(dim.integer(kSize));
    }
    return message.integer(kUnknownRank) != 0 ? std::nullopt : known_shape(lengths);
}

}  // namespace

MessageView NodeView::value_of(std::string_view attribute) const {
    return message_.lookup(kAttr, attribute).value_or(MessageView());
}

bool NodeView::has(std::string_view attribute) const {
    return message_.lookup(kAttr, attribute).has_value();
}

bool NodeView::flag(std::string_view attribute) const {
    return value_of(attribute).integer(kFlag) != 0;
}

std::string NodeView::text(std::string_view attribute) const {
    return value_of(attribute).bytes(kText);
}

DType NodeView::dtype() const {
    const std::optional<Field> type = value_of("dtype").find(kType);
    if (!type) {
        return DType::Opaque;
    }
    return dtype_from(static_cast<int>(
        type->symbol().empty() ? type->integer()
                               : std::ranges::find(kTypeNames, type->symbol()) - kTypeNames.begin()));
}

std::optional<Shape> NodeView::shape() const {
    const std::optional<Field> shape = value_of("shape").find(kShape);
    return shape ? shape_in(shape->message()) : std::nullopt;
}

std::vector<std::string> NodeView::functions(std::string_view attribute) const {
    const MessageView value = value_of(attribute);
    std::vector<std::string> names;
    for (const auto& group :
         {value.messages(kFunctionValue), value.message(kList).messages(kListedFunction)}) {
        for (const MessageView& function : group) {
            names.push_back(function.bytes(kFunctionName));
        }
    }
    return names;
}

std::vector<std::string> NodeView::strings(std::size_t most) const {
    const MessageView tensor = value_of("value").message(kTensor);
    std::vector<std::string> values = tensor.strings(kStrings);
    // The last stored value repeats to fill the rest.
    const std::string last = values.empty() ? "" : values.back();
    const std::uint64_t count = element_count(shape_in(tensor.message(kTensorShape)).value_or(Shape{0}));
    values.resize(std::min<std::uint64_t>(count, most), last);
    return values;
}

std::int64_t NodeView::integer() const {
    const std::vector<std::int64_t> values = value_of("value").message(kTensor).integers(kIntegers);
    return values.empty() ? 0 : values[0];
}

std::string canonical_device(std::string_view device) {
    std::string canonical;
    for (const std::string_view part : split(device, '/')) {
        std::string text(part);
        if (const std::string lower = lower_case(part);
            lower.starts_with("cpu") || lower.starts_with("gpu")) {
            text.insert(0, "device:");
        }
        if (constexpr std::string_view kPrefix = "device:"; text.starts_with(kPrefix)) {
            const std::span type = std::span(text).subspan(kPrefix.size());
            std::ranges::transform(type, type.begin(), [](unsigned char letter) {
                return static_cast<char>(std::toupper(letter));
            });
        }
        canonical += text.empty() ? "" : "/" + text;
    }
    return canonical;
}

}  // namespace ckptscope::tensorflow
