
#include <fmt/format.h>

#include <map>

#include "core/base/limits.h"
#include "core/codec/message.h"
#include "core/formats/graphengine/ir.h"
#include "core/formats/graphengine/ir.pb.h"

namespace ckptscope::graphengine {
namespace {

void check(const MessageView& message, const google::protobuf::Descriptor& type, int depth, JobContext& job) {
    if (depth <= 2) {
        job.throw_if_cancelled();
    }
    for (const Field& field : message) {
        const auto* known = field.kind == Field::Kind::Delimited
                                ? type.FindFieldByNumber(static_cast<int>(field.key.number))
                                : nullptr;
        if (known == nullptr || known->message_type() == nullptr) {
            continue;
        }
        if (depth >= limits::kMessageDepth) {
            throw field.file->damage(
                std::to_address(field.whole.begin()),
                fmt::format("messages are nested more than {} deep", limits::kMessageDepth));
        }
        check(field.message(), *known->message_type(), depth + 1, job);
    }
}

/// Describes the first unknown field, such as "field 99 of OpDef".
std::optional<std::string> first_unknown(const MessageView& message,
                                         const google::protobuf::Descriptor& type) {
    for (const Field& field : message) {
        const auto* known = type.FindFieldByNumber(static_cast<int>(field.key.number));
        if (known == nullptr) {
            return fmt::format("field {} of {}", field.key.number, type.name());
        }
        if (known->message_type() != nullptr) {
            if (std::optional<std::string> unknown = first_unknown(field.message(), *known->message_type())) {
                return unknown;
            }
        }
    }
    return std::nullopt;
}

Error refusal(const MessageFile& file, std::string_view why) {
    const bool is_text = file.encoding == Encoding::Text;
    return unsupported(
        file.path,
        fmt::format("it cannot be written as {} without loss: {}", is_text ? "binary" : "text", why),
        fmt::format("A name that ends in {} keeps its encoding, and every field.",
                    is_text ? ".txt" : ".air"));
}

std::string to_binary(const MessageFile& file) {
    wire::ModelDef model;
    google::protobuf::Message* root = &model;
    if (is_bare_graph(file)) {
        root = model.add_graph();
    }
    if (const std::optional<std::string> mistake = parse_text(file.bytes, UnknownFields::Refuse, *root)) {
        throw refusal(file, *mistake);
    }
    return deterministic_bytes_of(model);
}

std::string to_text(const MessageFile& file) {
    if (const std::optional<std::string> unknown =
            first_unknown(file.root(), *wire::ModelDef::descriptor())) {
        throw refusal(file, *unknown + " has no known name");
    }
    wire::ModelDef model;
    if (!parse_binary(file.bytes, model)) {
        throw refusal(file, "it does not fit the known schema");
    }
    const std::size_t with_unknown = model.ByteSizeLong();
    model.DiscardUnknownFields();
    if (model.ByteSizeLong() != with_unknown) {
        throw refusal(file, "a field does not have the type that the schema gives it");
    }
    return text_of(model);
}

}  // namespace

void check_binary(const MessageFile& file, JobContext& job) {
    check(file.root(), *wire::ModelDef::descriptor(), 0, job);
}

std::string transcoded(const MessageFile& file, JobContext& job) {
    if (file.bytes.size() > limits::kMetadataBytes) {
        throw unsupported(file.path,
                          fmt::format("a graph of more than {} can only be written in its own encoding",
                                      byte_text(limits::kMetadataBytes)));
    }
    job.throw_if_cancelled();
    return file.encoding == Encoding::Text ? to_binary(file) : to_text(file);
}

DType dtype_of(const Field& field) {
    static const std::map<int, DType> dtypes = {{wire::DT_FLOAT, DType::Float32},
                                                {wire::DT_FLOAT16, DType::Float16},
                                                {wire::DT_BF16, DType::BFloat16},
                                                {wire::DT_DOUBLE, DType::Float64},
                                                {wire::DT_INT8, DType::Int8},
                                                {wire::DT_INT16, DType::Int16},
                                                {wire::DT_INT32, DType::Int32},
                                                {wire::DT_INT64, DType::Int64},
                                                {wire::DT_UINT8, DType::UInt8},
                                                {wire::DT_UINT16, DType::UInt16},
                                                {wire::DT_UINT32, DType::UInt32},
                                                {wire::DT_UINT64, DType::UInt64},
                                                {wire::DT_BOOL, DType::Bool},
                                                {wire::DT_STRING, DType::String},
                                                {wire::DT_COMPLEX64, DType::Complex64},
                                                {wire::DT_COMPLEX128, DType::Complex128},
                                                {wire::DT_QINT8, DType::QInt8},
                                                {wire::DT_QINT16, DType::QInt16},
                                                {wire::DT_QINT32, DType::QInt32},
                                                {wire::DT_QUINT8, DType::QUInt8},
                                                {wire::DT_QUINT16, DType::QUInt16},
                                                {wire::DT_FLOAT8_E5M2, DType::Float8E5M2},
                                                {wire::DT_FLOAT8_E4M3FN, DType::Float8E4M3FN}};
    wire::DataType named = wire::DT_UNDEFINED;
    wire::DataType_Parse(std::string(field.symbol()), &named);
    const auto found = dtypes.find(field.symbol().empty() ? static_cast<int>(field.integer()) : named);
    return found == dtypes.end() ? DType::Opaque : found->second;
}

}  // namespace ckptscope::graphengine
