#pragma once

#include "core/base/text.h"
#include "core/codec/message_view.h"
#include "core/model/tensor/dtype.h"

// The fields and names of GraphEngine's graphs that reading and the save pass share.
namespace ckptscope::graphengine {

inline constexpr FieldKey kGraph{7, "graph"};
inline constexpr FieldKey kName{1, "name"};
inline constexpr FieldKey kGraphInput{4, "input"};
inline constexpr FieldKey kGraphOutput{5, "output"};
inline constexpr FieldKey kOp{6, "op"};
inline constexpr FieldKey kType{2, "type"};
inline constexpr FieldKey kInput{5, "input"};
inline constexpr FieldKey kAttr{10, "attr"};
inline constexpr FieldKey kString{2, "s"};

inline constexpr std::string_view kSaveType = "Save";
inline constexpr std::string_view kVariableType = "Variable";
inline constexpr std::string_view kSavedMark = "_var_is_save";

/// `node:0` for data, `node:-1` for control, or anything else for an unconnected input.
struct Edge {
    std::string_view node;
    std::optional<std::int64_t> output;

    static Edge parse(std::string_view text) {
        const std::size_t colon = text.rfind(':');
        return colon == std::string_view::npos
                   ? Edge()
                   : Edge{text.substr(0, colon), parse_number<std::int64_t>(text.substr(colon + 1))};
    }

    bool is_data() const { return output >= 0; }
    bool is_control() const { return output && *output < 0; }
};

/// TorchAir prints one graph without the model around it.
inline bool is_bare_graph(const MessageFile& file) {
    if (file.encoding == Encoding::Text) {
        for (const Field& field : file.root()) {
            if (field.is(kOp) || field.is(kGraph)) {
                return field.is(kOp);
            }
        }
    }
    return false;
}

// These need GraphEngine's full schema.

/// Throws unless every known message of a binary model is well formed, and nested within the limit.
void check_binary(const MessageFile& file, JobContext& job);

/// Converts the model to the other encoding. Throws on a field or a value that the schema does not know,
/// since its name or its number would be missing.
std::string transcoded(const MessageFile& file, JobContext& job);

DType dtype_of(const Field& field);

}  // namespace ckptscope::graphengine
