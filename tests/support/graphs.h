#pragma once

#include <string>
#include <vector>

// Graphs as text, laid out as protobuf prints them.
namespace ckptscope::test {

std::string block(const std::string& name, const std::string& body);
/// `attr { key: ... value { ... } }`
std::string attr(const std::string& key, const std::string& value);

namespace ge {

std::string op(const std::string& name, const std::string& type, const std::vector<std::string>& inputs = {},
               const std::string& more = {});
/// Of 4 × 2 floats.
std::string variable(const std::string& name, bool is_marked = false);
std::string graph(const std::string& name, const std::string& ops,
                  const std::vector<std::string>& outputs = {});

}  // namespace ge

namespace tf {

std::string node(const std::string& name, const std::string& op, const std::vector<std::string>& inputs = {},
                 const std::string& more = {});
std::string variable(const std::string& name, const std::vector<int>& shape, const std::string& device = {},
                     const std::string& op = "VariableV2");
std::string strings(const std::string& name, const std::vector<std::string>& values);
/// `scope/SaveV2` and its constants. Each value is saved under its own name.
std::string saver(const std::string& scope, const std::vector<std::string>& values, bool is_sharded = false);
/// `nodes` are as `node` makes them. It returns `result` as its one output.
std::string function(const std::string& name, const std::vector<std::string>& arguments, std::string nodes,
                     const std::string& result = {});

}  // namespace tf

}  // namespace ckptscope::test
