#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "core/base/natural_order.h"
#include "core/base/path.h"
#include "core/base/text.h"
#include "core/codec/json_text.h"
#include "core/formats/keras/roles.h"
#include "core/model/checkpoint/grouping.h"

namespace ckptscope::keras {
namespace {

using nlohmann::json;
using Names = std::vector<std::string_view>;

/// The attributes under which Keras's own layers keep their sublayers, in the order in which they build them.
constexpr auto kSublayers =
    std::to_array<std::string_view>({"query_dense", "key_dense", "value_dense", "output_dense",
                                     "forward_layer", "backward_layer", "layer", "cell"});

std::string text_in(const json& value) {
    return value.is_string() ? value.get<std::string>() : "";
}

/// The key of a class in a list, as Keras derives it: `MultiHeadAttention` gives `multi_head_attention`.
std::string snake_case(std::string name) {
    static const RE2 package(R"(.*>|\W)", RE2::Latin1);
    static const RE2 word("(.)([A-Z][a-z]+)", RE2::Latin1);
    static const RE2 capital("([a-z])([A-Z])", RE2::Latin1);
    RE2::GlobalReplace(&name, package, "");
    RE2::GlobalReplace(&name, word, R"(\1_\2)");
    RE2::GlobalReplace(&name, capital, R"(\1_\2)");
    return lower_case(name);
}

/// A layer, or a list of layers, on the way down the file.
struct Place {
    std::string path;
    /// The last part of the path: a class with its number in a list, and otherwise an attribute.
    std::string key;
    bool is_in_a_list = false;
    /// The names of the layers around it: "encoder/attention/".
    std::string scope;
    /// Its entry in config.json, or JSON's null.
    const json* config = nullptr;
    bool is_frozen = false;
};

Names names_of_norm(std::string_view hint, std::size_t count, const json& config) {
    Names names = {"gamma", "beta"};
    const bool has_statistics = hint.find("batch_norm") != std::string::npos || count == 4;
    if (has_statistics) {
        names.insert(names.end(), {"moving_mean", "moving_variance"});
    }
    // Without the config, a lone factor may be either.
    if (count + 1 == names.size()) {
        names.erase(names.begin() + (member_of(config, "scale") == false ? 0 : 1));
        names[0] = config.is_null() && hint.find("rms") == std::string::npos ? "" : names[0];
    } else if (count == 2 && has_statistics) {
        names.erase(names.begin(), names.begin() + 2);
    }
    return names;
}

/// What a layer calls its variables. Those of an unknown class keep their numbers.
Names variable_names(const Place& place, const std::string& name, const std::vector<const Shape*>& shapes) {
    const std::string hint =
        place.is_in_a_list ? without_number(place.key) : lower_case(place.key + " " + name);
    const auto has = [&hint](std::string_view word) { return hint.find(word) != std::string::npos; };
    const std::size_t count = shapes.size();
    const std::size_t rank = shapes[0]->size();
    if (hint == "normalization") {
        return {"mean", "variance", "count"};
    }
    if (std::ranges::all_of(shapes, [&](const Shape* shape) { return *shape == *shapes[0]; }) && rank > 0 &&
        ((has("norm") && count <= 4) || (!place.is_in_a_list && count == 4 && rank == 1))) {
        return names_of_norm(hint, count, member_of(*place.config, "config"));
    }
    const bool has_two_kernels = count > 1 && count <= 3 && rank > 1 && shapes[1]->size() == rank;
    if (has_two_kernels && (has("cell") || has("separable"))) {
        return has("cell") ? Names{"kernel", "recurrent_kernel", "bias"}
                           : Names{"depthwise_kernel", "pointwise_kernel", "bias"};
    }
    if (has("embed") && count == 1) {
        return {"embeddings"};
    }
    const bool has_bias = count == 2 && shapes[1]->size() < rank;
    return rank > 1 &&
                   (has("dense") || has("conv") ? count == 1 || has_bias : has_bias && !place.is_in_a_list)
               ? Names{"kernel", "bias"}
               : Names();
}

class LayerWalker {
public:
    LayerWalker(Checkpoint& checkpoint, const json& config) : checkpoint_(&checkpoint), config_(&config) {}

    void assign(const hdf5::Object& root) && {
        Layer model = walk(root, {.config = config_});
        group_slots(*checkpoint_, optimizers_, std::move(model));
    }

private:
    /// In the order of their numbers.
    std::vector<std::size_t> variables_in(const hdf5::Object& vars, const std::string& path) const {
        std::vector<std::size_t> variables;
        for (const auto& [number, child] : vars.children) {
            if (const std::optional<std::size_t> index = checkpoint_->index_of(
                    fmt::format("{}{}vars/{}", path, path.empty() ? "" : "/", number))) {
                variables.push_back(*index);
            }
        }
        sort_naturally(variables, [this](std::size_t index) -> std::string_view {
            return checkpoint_->variables[index].name;
        });
        return variables;
    }

    static bool is_an_optimizer(const hdf5::Object& vars, const Place& place) {
        static const RE2 known(
            "(?i)(?:ada(?:m[wa]?x?|grad|delta|factor)|sgd|rm_?sprop|nadam|lion|lamb|ftrl|muon)(?:_\\d+)?",
            RE2::Latin1);
        const hdf5::Object* first = vars.child("0");
        if (first == nullptr) {  // `--strip-optimizer` leaves the moving averages, without the counters.
            return base_name(place.path).ends_with("optimizer") && !vars.children.empty();
        }
        return first->dataset && first->dataset->shape.empty() &&
               (place.path.find("optimizer") != std::string::npos ||
                RE2::FullMatch(vars.text("name"), known));
    }

    void add_optimizer(const hdf5::Object& object, const hdf5::Object& vars, const Place& place) {
        // A LossScaleOptimizer repeats the variables of the optimizer that it wraps.
        const hdf5::Object* inner = object.child("inner_optimizer");
        const hdf5::Object* inner_vars = inner != nullptr ? inner->child("vars") : nullptr;
        const json* entry = place.path.starts_with("optimizer")
                                ? &member_of(member_of(*config_, "compile_config"), "optimizer")
                                : &none_;
        if (const json& wrapped = member_of(member_of(*entry, "config"), "inner_optimizer");
            wrapped.is_object()) {
            entry = &wrapped;
        }
        // Keras 2 stores just the name that `compile` was given.
        std::string kind = text_in(entry->is_object() ? member_of(*entry, "class_name") : *entry);
        if (kind.empty()) {
            kind = (inner_vars != nullptr ? *inner_vars : vars).text("name");
        }
        kind = without_number(lower_case(kind.substr(kind.find('>') + 1)));
        std::erase(kind, '_');  // RMSprop names itself rm_sprop.
        optimizers_.push_back({.path = place.path,
                               .kind = std::move(kind),
                               .variables = variables_in(vars, place.path),
                               .config = &member_of(*entry, "config")});
        if (inner_vars != nullptr) {
            add_optimizer(*inner, *inner_vars, {.path = join_path(place.path, "inner_optimizer")});
        }
    }

    /// After `model.quantize`, a layer has integers, perhaps a bias, and then what decodes the integers. GPTQ
    /// and AWQ put the bias first. Returns their names, or none for any other layer.
    Names group_quantized(const std::vector<std::size_t>& variables, const std::string& hint) {
        const auto codes = std::ranges::find_if(variables, [this](std::size_t index) {
            const Variable& variable = checkpoint_->variables[index];
            return (variable.dtype == DType::Int8 || variable.dtype == DType::UInt8) &&
                   variable.shape.size() > 1;
        });
        if (codes == variables.end() || codes + 1 == variables.end() || codes - variables.begin() > 1) {
            return {};
        }
        Names names = {"kernel"};
        if (codes != variables.begin()) {
            names = {"bias", "kernel"};
        } else if (lower_case(hint).find("emb") != std::string::npos) {
            names = {"embeddings"};
        } else if (variables.size() % 2 == 1) {
            names = {"kernel", "bias"};
        }
        std::vector<Group::Member> scales;
        for (const std::size_t index : variables | std::views::drop(names.size())) {
            checkpoint_->variables[index].counts_as_parameters = false;
            scales.push_back({.variable = index, .label = "scale", .kind = Group::Kind::Scale});
        }
        if (scales.empty()) {
            return {};
        }
        checkpoint_->variables[*codes].is_packed = true;
        add_to_group(*checkpoint_, *codes, scales);
        return names;
    }

    /// Names a layer's own variables, and returns the trainable ones.
    std::vector<std::size_t> name_variables(const hdf5::Object& vars, const Place& place,
                                            const std::string& name, const std::string& scope) {
        const std::vector<std::size_t> variables = variables_in(vars, place.path);
        std::vector<const Shape*> shapes;
        std::ranges::transform(variables, std::back_inserter(shapes),
                               [this](std::size_t index) { return &checkpoint_->variables[index].shape; });
        Names names = group_quantized(variables, place.key + " " + name);
        if (names.empty() && !shapes.empty()) {
            names = variable_names(place, name, shapes);
        }
        const bool is_a_metric = RE2::PartialMatch(place.path, metrics_);
        std::vector<std::size_t> trainable;
        for (std::size_t number = 0; number < variables.size(); ++number) {
            Variable& variable = checkpoint_->variables[variables[number]];
            const std::string_view own = number < names.size() ? names[number] : "";
            variable.friendly_name = scope + std::string(own.empty() ? base_name(variable.name) : own);
            variable.is_named_by_position = true;
            variable.counts_as_parameters =
                variable.counts_as_parameters && (names.empty() || names[0] != "mean");
            variable.role = is_a_metric ? Role::Bookkeeping : variable.role;
            if (is_float_parameter(variable) && !place.is_frozen) {
                trainable.push_back(variables[number]);
            }
        }
        return trainable;
    }

    Layer walk(const hdf5::Object& object, Place place) {
        const hdf5::Object* vars = object.child("vars");
        if (vars != nullptr && !place.path.empty() && is_an_optimizer(*vars, place)) {
            add_optimizer(object, *vars, place);
            return {};
        }
        const json& settings = member_of(*place.config, "config");
        place.is_frozen = place.is_frozen || member_of(settings, "trainable") == false;
        Layer layer{.name = vars != nullptr && !vars->text("name").empty()
                                ? std::string(vars->text("name"))
                                : text_in(member_of(settings, "name"))};
        layer.name = layer.name.empty() ? place.key : layer.name;
        const std::string scope = place.path.empty() ? "" : place.scope + layer.name + "/";
        if (vars != nullptr) {
            layer.weights = name_variables(*vars, place, layer.name, scope);
        }
        std::vector<Layer> known(kSublayers.size());
        for (const auto& [key, child] : object.children) {
            if (key == "vars" || child.dataset) {
                continue;
            }
            Place inner{.path = place.path.empty() ? key : join_path(place.path, key),
                        .key = key,
                        .scope = scope,
                        .config = &none_,
                        .is_frozen = place.is_frozen};
            const auto* const usual =
                std::ranges::find(kSublayers, std::string_view(key).substr(key.starts_with('_') ? 1 : 0));
            if (child.child("vars") == nullptr) {
                inner.config = key == "layers" || key == "_layer_checkpoint_dependencies"
                                   ? &member_of(settings, "layers")
                                   : &none_;
                walk_list(child, inner, layer);
            } else if (usual != kSublayers.end()) {
                known.at(static_cast<std::size_t>(usual - kSublayers.begin())) = walk(child, inner);
            } else {
                layer.sublayers.push_back({walk(child, inner)});
            }
        }
        layer.sublayers.push_back(std::move(known));
        return layer;
    }

    /// A key's number gives the order within a class. Only the config gives the order of all.
    void walk_list(const hdf5::Object& list, const Place& place, Layer& owner) {
        std::map<std::string, std::pair<std::size_t, const json*>> listed;
        std::map<std::string, std::size_t> counts;
        for (const json& layer : place.config->is_array() ? *place.config : none_) {
            const std::string kind = snake_case(text_in(member_of(layer, "class_name")));
            const std::size_t number = counts[kind]++;
            listed.try_emplace(number > 0 ? fmt::format("{}_{}", kind, number) : kind, listed.size(), &layer);
        }
        // Classes by name, and then their layers by number. The config's layers come under no name.
        std::map<std::string, std::multimap<std::size_t, Layer>> by_class;
        for (const auto& [key, child] : list.children) {
            const auto entry = listed.find(key);
            const hdf5::Object* vars = child.child("vars");
            const std::string name =
                entry != listed.end() ? text_in(member_of(member_of(*entry->second.second, "config"), "name"))
                                      : "";
            const bool is_listed = entry != listed.end() && vars != nullptr &&
                                   (name.empty() || vars->text("name").empty() || name == vars->text("name"));
            const Place inner{.path = join_path(place.path, key),
                              .key = key,
                              .is_in_a_list = true,
                              .scope = place.scope,
                              .config = is_listed ? entry->second.second : &none_,
                              .is_frozen = place.is_frozen};
            if (vars == nullptr) {
                walk_list(child, inner, owner);
                continue;
            }
            const std::string kind = without_number(key);
            const std::size_t number =
                is_listed ? entry->second.first
                          : parse_number<std::size_t>(key.substr(std::min(key.size(), kind.size() + 1)))
                                .value_or(0);
            by_class[is_listed ? "" : kind].emplace(number, walk(child, inner));
        }
        for (auto& [kind, layers] : by_class) {
            std::ranges::move(layers | std::views::values,
                              std::back_inserter(owner.sublayers.emplace_back()));
        }
    }

    Checkpoint* checkpoint_;
    const json* config_;
    json none_;
    RE2 metrics_{R"((?:^|/)_?(?:metrics|compile_metrics|\w*tracker)(?:/|$))", RE2::Latin1};
    std::vector<OptimizerVariables> optimizers_;
};

}  // namespace

std::string without_number(std::string key) {
    static const RE2 number(R"(_\d+$)", RE2::Latin1);
    RE2::Replace(&key, number, "");
    return key;
}

void assign_roles(Checkpoint& checkpoint, const hdf5::Object& root, const json& config) {
    LayerWalker(checkpoint, config).assign(root);
}

}  // namespace ckptscope::keras
