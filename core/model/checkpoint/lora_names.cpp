#include "core/model/checkpoint/lora_names.h"

#include <re2/re2.h>

namespace ckptscope {

std::optional<LoraName> LoraName::parse(std::string_view name) {
    static const RE2 pattern(
        R"((.+)\.lora[_.](A|down|B|up|embedding_A|embedding_B|magnitude_vector)(?:\.([^.]+))??(?:\.(weight|bias))?)",
        RE2::Latin1);
    static const std::map<std::string, Kind> kinds = {{"A", Kind::A},
                                                      {"down", Kind::A},
                                                      {"B", Kind::B},
                                                      {"up", Kind::B},
                                                      {"embedding_A", Kind::EmbeddingA},
                                                      {"embedding_B", Kind::EmbeddingB},
                                                      {"magnitude_vector", Kind::Magnitude}};
    LoraName parsed;
    std::string kind;
    std::string ending;
    if (name.find(".lora") == std::string_view::npos ||
        !RE2::FullMatch(name, pattern, &parsed.module, &kind, &parsed.adapter, &ending)) {
        return std::nullopt;
    }
    parsed.kind = ending == "bias" ? Kind::Bias : kinds.at(kind);
    return parsed;
}

const Rename& without_adapter_name() {
    static const Rename rule = Rename::parse_regex(R"((?:\.modules_to_save)?\.default(\.|$)=\1)");
    return rule;
}

Ties lora_layers_in(const Checkpoint& checkpoint) {
    std::map<std::pair<std::string, std::string>, std::shared_ptr<std::vector<std::size_t>>> by_module;
    Ties layers;
    for (std::size_t index = 0; index < checkpoint.variables.size(); ++index) {
        const Variable& variable = checkpoint.variables[index];
        if (const std::optional<LoraName> name = LoraName::parse(variable.name);
            name && variable.role == Role::Weight) {
            std::shared_ptr<std::vector<std::size_t>>& layer = by_module[{name->module, name->adapter}];
            layer = layer ? layer : std::make_shared<std::vector<std::size_t>>();
            layer->push_back(index);
            layers.emplace(index, layer);
        }
    }
    return layers;
}

}  // namespace ckptscope
