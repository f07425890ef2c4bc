#include "core/analysis/adapters/lora_config.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <cmath>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/codec/json_text.h"
#include "core/codec/text_file.h"

namespace ckptscope {

namespace {

bool is_set(const nlohmann::json& value) {
    return value.is_boolean() ? value.get<bool>() : !value.empty();
}

std::string text_in(const nlohmann::json& value) {
    return value.is_string() ? value.get<std::string>() : "";
}

std::string why_unmergeable(const nlohmann::json& config) {
    constexpr auto kOptions = std::to_array<std::pair<const char*, const char*>>(
        {{"alora_invocation_tokens", "activated LoRA (aLoRA), which applies only after certain tokens"},
         {"arrow_config", "Arrow, which chooses among adapters for each token"},
         {"use_qalora", "QA-LoRA, which pools its inputs"},
         {"use_bdlora", "block-diagonal LoRA"},
         {"layer_replication", "layer_replication, which adds layers to the model"},
         {"target_parameters", "target_parameters, whose factors are stacked by expert"},
         {"trainable_token_indices", "trainable_token_indices"},
         {"megatron_config", "Megatron's parallel layers"}});
    if (const std::string type = text_in(member_of(config, "peft_type")); type != "LORA") {
        return type.empty()
                   ? "it names no peft_type"
                   : fmt::format("its peft_type is {}, and only LORA can be merged", printable(type));
    }
    for (const auto& [key, name] : kOptions) {
        if (is_set(member_of(config, key))) {
            return fmt::format("it uses {}, and cannot be merged", name);
        }
    }
    // PEFT rewrites this to true when it converts such an adapter to a plain one.
    const std::string start = text_in(member_of(config, "init_lora_weights"));
    static const RE2 leaves_the_base("(?i)|gaussian|eva|orthogonal");
    return RE2::FullMatch(start, leaves_the_base)
               ? ""
               : fmt::format(
                     "it was initialized with {}, which also changes the base's weights, so it "
                     "cannot be added to the original ones",
                     printable(start));
}

}  // namespace

std::string_view without_peft_prefix(std::string_view name) {
    constexpr std::string_view kPrefix = "base_model.model.";
    return name.substr(name.starts_with(kPrefix) ? kPrefix.size() : 0);
}

std::optional<LoraConfig> LoraConfig::of(const Checkpoint& adapter) {
    const auto file = std::ranges::find(adapter.documents, "adapter_config.json", &File::name);
    if (file == adapter.documents.end()) {
        return std::nullopt;
    }
    LoraConfig config;
    config.path = (*file)->path();
    config.text = decode_text(read_bytes(Extent::whole(*file), limits::kTextBytes)).text;
    const nlohmann::json json = parse_json_object(config.text, config.path);
    if (!json.is_object()) {
        throw damaged(config.path, "it is not a valid JSON object");
    }
    config.base_model = text_in(member_of(json, "base_model_name_or_path"));
    config.unmergeable = why_unmergeable(json);
    config.uses_dora = is_set(member_of(json, "use_dora"));
    config.is_fan_in_fan_out = is_set(member_of(json, "fan_in_fan_out"));
    config.keeps_ties = is_set(member_of(json, "ensure_weight_tying"));
    config.uses_rslora_ = is_set(member_of(json, "use_rslora"));
    std::ranges::transform(member_of(json, "modules_to_save"), std::back_inserter(config.modules_to_save_),
                           text_in);
    if (text_in(member_of(json, "peft_type")) == "LORA") {
        config.ranks_ = config.read_setting("r", "rank_pattern");
        config.alphas_ = config.read_setting("lora_alpha", "alpha_pattern");
    }
    return config;
}

LoraConfig::Setting LoraConfig::read_setting(const std::string& key, const std::string& patterns_key) const {
    // The first pattern that matches wins, so their order matters.
    const auto json = nlohmann::ordered_json::parse(text, nullptr, false);
    const auto number = [this](const nlohmann::ordered_json& value, const std::string& name) {
        if (!value.is_number()) {
            throw damaged(path, fmt::format("its {} is not a number", printable(name)));
        }
        return value.get<double>();
    };
    if (!json.is_object()) {
        throw damaged(path, "it holds NaN or Infinity");
    }
    Setting setting;
    setting.usual = json.contains(key) ? number(json[key], key) : setting.usual;
    const nlohmann::ordered_json patterns = json.value(patterns_key, nlohmann::ordered_json());
    for (const auto& [pattern, value] : patterns.items()) {
        const auto regex = std::make_shared<const RE2>(fmt::format(R"((.*\.)?({}))", pattern), RE2::Quiet);
        if (!regex->ok()) {
            throw unsupported(path, fmt::format("its {} has \"{}\", a pattern that ckptscope cannot apply",
                                                patterns_key, printable(pattern)));
        }
        setting.patterns.emplace_back(regex, number(value, patterns_key));
    }
    return setting;
}

double LoraConfig::value_for(const Setting& setting, std::string_view module) {
    const auto found = std::ranges::find_if(
        setting.patterns, [module](const auto& entry) { return RE2::FullMatch(module, *entry.first); });
    return found != setting.patterns.end() ? found->second : setting.usual;
}

double LoraConfig::scale_of(std::string_view module) const {
    const double rank = rank_of(module);
    return value_for(alphas_, module) / (uses_rslora_ ? std::sqrt(rank) : rank);
}

bool LoraConfig::replaces(std::string_view module) const {
    return std::ranges::any_of(modules_to_save_,
                               [module](const std::string& name) { return module.ends_with(name); });
}

}  // namespace ckptscope
