#pragma once

#include <algorithm>

#include "core/base/text.h"
#include "core/codec/message_view.h"
#include "core/model/tensor/box.h"
#include "core/model/tensor/dtype.h"

namespace ckptscope::tensorflow {

/// The attributes of a graph's node. One that is absent has its type's default.
class NodeView {
public:
    NodeView() = default;
    explicit NodeView(const MessageView& message) : message_(message) {}

    bool has(std::string_view attribute) const;
    bool flag(std::string_view attribute) const;
    std::string text(std::string_view attribute) const;
    DType dtype() const;
    /// Nullopt unless every length is known.
    std::optional<Shape> shape() const;
    /// The functions that an attribute names, by itself or in a list.
    std::vector<std::string> functions(std::string_view attribute) const;

    /// For a Const: its strings, but no more than `most`.
    std::vector<std::string> strings(std::size_t most) const;
    /// For a Const: its single number.
    std::int64_t integer() const;

private:
    MessageView value_of(std::string_view attribute) const;

    MessageView message_;
};

/// One spelling for a device: "/cpu:0" is "/device:CPU:0".
std::string canonical_device(std::string_view device);

/// `node`, `node:3` or `^node`, and in a function `node:output_name:3`. It points into the parsed text.
struct Input {
    std::string_view node;
    std::string_view output_name;
    std::size_t output = 0;
    bool is_control = false;

    static Input parse(std::string_view text) {
        const bool is_control = text.starts_with('^');
        text.remove_prefix(is_control ? 1 : 0);
        const std::size_t first = text.find(':');
        if (first == std::string_view::npos) {
            return {.node = text, .is_control = is_control};
        }
        const std::size_t last = text.rfind(':');
        return {.node = text.substr(0, first),
                .output_name = text.substr(first + 1, std::max(last, first + 1) - first - 1),
                .output = parse_number<std::size_t>(text.substr(last + 1)).value_or(0),
                .is_control = is_control};
    }
};

}  // namespace ckptscope::tensorflow
