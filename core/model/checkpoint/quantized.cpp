#include "core/model/checkpoint/quantized.h"

#include <re2/re2.h>

#include "core/model/checkpoint/grouping.h"

namespace ckptscope {
namespace {

bool may_be_packed(const Variable& variable) {
    const DTypeKind kind = kind_of(variable.dtype);
    const bool is_narrow = kind == DTypeKind::Signed || kind == DTypeKind::Unsigned ||
                           kind == DTypeKind::Opaque ||
                           (kind == DTypeKind::Float && width_of(variable.dtype) == 1);
    return variable.role == Role::Weight && (is_narrow || variable.encoding() != nullptr) &&
           variable.shape.size() > 1;
}

/// Whether `name`, which lies in the weight's module, helps to decode the weight called `leaf` there.
bool decodes(std::string_view name, std::string_view leaf) {
    static const RE2 of_the_module(
        R"(scales?|qzeros|zeros|g_idx|biases|SCB|zero_point|scale_(?:weight|input)|(?:input|output)_(?:global_)?(?:scale|zero_point)|weight_(?:format|shape|g_idx|zero_point|(?:global_)?scale\w*))");
    static const RE2 after_the_name(
        R"([._](?:scale\w*|zero_point|(?:nested_)?(?:absmax|quant_map)|quant_state\..*))");
    const std::string_view stem = leaf.ends_with("_blocks") ? leaf.substr(0, leaf.rfind('_')) : leaf;
    const bool is_the_modules_weight = leaf == "weight" || leaf == "qweight" || leaf == "weight_packed";
    return (is_the_modules_weight && RE2::FullMatch(name, of_the_module)) ||
           (name.starts_with(stem) && RE2::FullMatch(name.substr(stem.size()), after_the_name));
}

bool has_scales(const Checkpoint& checkpoint, std::size_t head) {
    const auto group = std::ranges::lower_bound(checkpoint.groups, head, {}, &Group::head);
    return group != checkpoint.groups.end() && group->head == head &&
           std::ranges::count(group->members, Group::Kind::Scale, &Group::Member::kind) > 0;
}

}  // namespace

void group_scales(Checkpoint& checkpoint) {
    std::vector<Variable>& variables = checkpoint.variables;
    std::ranges::sort(checkpoint.groups, {}, &Group::head);
    for (std::size_t head = 0; head < variables.size(); ++head) {
        if (!may_be_packed(variables[head]) || has_scales(checkpoint, head)) {
            continue;
        }
        const std::string_view name = variables[head].name;
        const std::string_view scope = name.substr(0, name.find_last_of(".:/") + 1);
        const std::string_view leaf = name.substr(scope.size());
        std::vector<Group::Member> scales;
        // A weight outside any module has only the scales that are named after it.
        const std::string_view start = scope.empty() ? leaf.substr(0, leaf.rfind("_blocks")) : scope;
        for (auto other = std::ranges::lower_bound(variables, start, std::less(), &Variable::name);
             other != variables.end() && other->name.starts_with(start); ++other) {
            const auto index = static_cast<std::size_t>(other - variables.begin());
            if (const std::string_view label = std::string_view(other->name).substr(scope.size());
                other->role == Role::Weight && decodes(label, leaf) &&
                !std::ranges::binary_search(checkpoint.groups, index, {}, &Group::head)) {
                other->counts_as_parameters = false;
                scales.push_back(
                    {.variable = index, .label = std::string(label), .kind = Group::Kind::Scale});
            }
        }
        if (!scales.empty()) {
            variables[head].is_packed = variables[head].encoding() == nullptr;
            add_to_group(checkpoint, head, scales);
        }
    }
}

}  // namespace ckptscope
