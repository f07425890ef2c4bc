#include "core/analysis/adapters/lora_layers.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <set>

#include "core/base/text.h"

namespace ckptscope {

namespace {

std::string_view last_scope(std::string_view module) {
    return module.substr(module.rfind('.') + 1);
}

std::string first_scope(const std::string& name) {
    return name.substr(0, name.find('.') + 1);
}

}  // namespace

LoraLayers::LoraLayers(const Checkpoint& base, const Checkpoint& adapter, const LoraConfig& config)
    : base_(&base), adapter_(&adapter), config_(&config) {
    for (const Variable& variable : adapter.variables) {
        const std::optional<LoraName> name = LoraName::parse(without_peft_prefix(variable.name));
        if (name && name->adapter.empty() && kind_of(variable.dtype) == DTypeKind::Float) {
            layers_[name->module][name->kind] = &variable;
        } else if (name || variable.name.find("lora_") != std::string::npos) {
            throw unsupported(adapter.path, "this tensor is of no kind that can be merged")
                .in_variable(variable.name);
        }
    }
    if (layers_.empty()) {
        throw bad_request_for(adapter.path, "it has no LoRA weights");
    }
    choose_prefix();
}

/// `from_pretrained` adds or strips one scope, such as `transformer.`, so a file's names may differ by it.
void LoraLayers::choose_prefix() {
    std::set<std::pair<std::string, std::string>> candidates = {{}};
    for (const Variable& variable : base_->variables) {
        candidates.emplace("", first_scope(variable.name));
    }
    for (const auto& [module, layer] : layers_) {
        candidates.emplace(first_scope(module), "");
    }
    std::pair<std::string, std::string> best;
    for (std::ptrdiff_t most = 0; const auto& candidate : candidates) {
        prefix_ = candidate;
        const std::ptrdiff_t found = std::ranges::count_if(
            layers_, [this](const auto& entry) { return in_base(entry.first + ".weight") != nullptr; });
        if (found > most) {
            best = candidate;
            most = found;
        }
    }
    prefix_ = best;
}

const Variable* LoraLayers::in_base(const std::string& name) const {
    std::optional<std::size_t> index;
    if (name.starts_with(prefix_.first)) {
        index = base_->index_of(prefix_.second + name.substr(prefix_.first.size()));
    }
    index = index ? index : base_->index_of(name);
    return index ? &base_->variables[*index] : nullptr;
}

std::pair<Variable, Variable> LoraLayers::factors_of(const std::string& module) const {
    const Layer& layer = layers_.at(module);
    const bool is_embedding = layer.contains(LoraName::Kind::EmbeddingA);
    const auto a = layer.find(is_embedding ? LoraName::Kind::EmbeddingA : LoraName::Kind::A);
    const auto b = layer.find(is_embedding ? LoraName::Kind::EmbeddingB : LoraName::Kind::B);
    if (a == layer.end() || b == layer.end() ||
        layer.contains(LoraName::Kind::Magnitude) != config_->uses_dora) {
        throw damaged(adapter_->path, "this layer's tensors are not those that its config asks for")
            .in_variable(module);
    }
    const Shape& of_a = a->second->shape;
    const Shape& of_b = b->second->shape;
    if (of_a.size() < 2 || of_b.size() < 2 || a->second->count() == 0 || b->second->count() == 0 ||
        b->second->count() != of_b[0] * of_a[0] || static_cast<double>(of_a[0]) != config_->rank_of(module)) {
        throw damaged(adapter_->path,
                      fmt::format("its A is {} and its B is {}, which does not fit the rank {} in its config",
                                  shape_text(of_a), shape_text(of_b), config_->rank_of(module)))
            .in_variable(module);
    }
    return {reshaped(*a->second, {of_a[0], a->second->count() / of_a[0]}),
            reshaped(*b->second, {of_b[0], of_a[0]})};
}

bool LoraLayers::is_square_transposed(const std::string& module) const {
    static const RE2 of_gpt2("c_attn|c_proj|c_fc|q_attn");
    const bool is_of_gpt2 = RE2::FullMatch(last_scope(module), of_gpt2);
    // That layer always has more outputs than inputs.
    if (const Variable* wide = in_base(module.substr(0, module.rfind('.')) + ".c_attn.weight");
        is_of_gpt2 && wide != nullptr && wide->shape.size() == 2 && wide->shape[0] != wide->shape[1]) {
        return wide->shape[1] > wide->shape[0];
    }
    const auto contradicts = [&](const auto& entry) {
        const Variable* weight = in_base(entry.first + ".weight");
        const auto a = entry.second.find(LoraName::Kind::A);
        if (weight == nullptr || a == entry.second.end() || weight->shape.size() != 2) {
            return false;
        }
        return (config_->is_fan_in_fan_out &&
                RE2::FullMatch(last_scope(entry.first), of_gpt2) != is_of_gpt2) ||
               (weight->shape[0] != weight->shape[1] &&
                (weight->shape[0] == a->second->shape.back()) != config_->is_fan_in_fan_out);
    };
    if (std::ranges::any_of(layers_, contradicts)) {
        throw unsupported(adapter_->path,
                          "it adapts both Linear and Conv1D layers, and nothing shows which of the two "
                          "this square weight is")
            .in_variable(module);
    }
    return config_->is_fan_in_fan_out;
}

}  // namespace ckptscope
