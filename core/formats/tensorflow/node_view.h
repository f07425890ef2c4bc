#pragma once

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
    /// Nothing unless every length is known.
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

}  // namespace ckptscope::tensorflow
