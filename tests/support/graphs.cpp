#include "tests/support/graphs.h"

#include <fmt/format.h>

#include "core/base/text.h"

namespace ckptscope::test {
namespace {

std::string fields(std::string_view name, const std::vector<std::string>& values) {
    std::string text;
    for (const std::string& value : values) {
        text += fmt::format("{}: \"{}\"\n", name, value);
    }
    return text;
}

}  // namespace

std::string block(const std::string& name, const std::string& body) {
    std::string text = name + " {\n";
    for (const std::string_view line : split(body, '\n')) {
        text += line.empty() ? "" : fmt::format("  {}\n", line);
    }
    return text + "}\n";
}

std::string attr(const std::string& key, const std::string& value) {
    return block("attr", fields("key", {key}) + block("value", value));
}

std::string ge::op(const std::string& name, const std::string& type, const std::vector<std::string>& inputs,
                   const std::string& more) {
    return block("op", fields("name", {name}) + fields("type", {type}) + fields("input", inputs) + more);
}

std::string ge::variable(const std::string& name, bool is_marked) {
    return op(name, "Variable", {""},
              attr("_a", "b: true") + (is_marked ? attr("_var_is_save", "s: \"save_checkpoint\"") : "") +
                  attr("index", "i: 0") +
                  block("output_desc", "dtype: DT_FLOAT\n" + block("shape", "dim: 4\ndim: 2")));
}

std::string ge::graph(const std::string& name, const std::string& ops,
                      const std::vector<std::string>& outputs) {
    return block("graph", fields("name", {name}) + fields("output", outputs) + ops);
}

std::string tf::node(const std::string& name, const std::string& op, const std::vector<std::string>& inputs,
                     const std::string& more) {
    return block("node", fields("name", {name}) + fields("op", {op}) + fields("input", inputs) + more);
}

std::string tf::variable(const std::string& name, const std::vector<int>& shape, const std::string& device,
                         const std::string& op) {
    std::string dims;
    for (const int length : shape) {
        dims += block("dim", fmt::format("size: {}", length));
    }
    return node(
        name, op, {},
        fields("device", {device}) + attr("dtype", "type: DT_FLOAT") + attr("shape", block("shape", dims)));
}

std::string tf::strings(const std::string& name, const std::vector<std::string>& values) {
    const std::string shape = block("tensor_shape", block("dim", fmt::format("size: {}", values.size())));
    return node(name, "Const", {}, attr("value", block("tensor", shape + fields("string_val", values))));
}

std::string tf::saver(const std::string& scope, const std::vector<std::string>& values, bool is_sharded) {
    std::vector<std::string> inputs = {scope + "/file", scope + "/names", scope + "/slices"};
    inputs.insert(inputs.end(), values.begin(), values.end());
    return node(inputs[0], is_sharded ? "ShardedFilename" : "Const") + strings(inputs[1], values) +
           strings(inputs[2], std::vector<std::string>(values.size())) +
           node(scope + "/SaveV2", "SaveV2", inputs);
}

std::string tf::function(const std::string& name, const std::vector<std::string>& arguments,
                         std::string nodes, const std::string& result) {
    std::string signature = fields("name", {name}) + block("output_arg", "name: \"out\"");
    for (const std::string& argument : arguments) {
        signature += block("input_arg", fields("name", {argument}));
    }
    for (std::size_t at = 0; (at = nodes.find("node {", at)) != std::string::npos;) {
        nodes.insert(at + 4, "_def");
    }
    return block("function", block("signature", signature) + nodes +
                                 block("ret", fields("key", {"out"}) + fields("value", {result})));
}

}  // namespace ckptscope::test
