#pragma once

#include "core/model/checkpoint/checkpoint.h"

namespace re2 {
class RE2;
}

namespace ckptscope {

/// A PEFT adapter's `adapter_config.json`.
class LoraConfig {
public:
    /// Nullopt if the checkpoint has no such file. Throws if the file is not a valid config.
    static std::optional<LoraConfig> of(const Checkpoint& adapter);

    /// `module` is a layer's name in the base model.
    double rank_of(std::string_view module) const { return value_for(ranks_, module); }
    /// The factor of B·A.
    double scale_of(std::string_view module) const;
    /// Whether the adapter has trained its own copy of the module, as `modules_to_save` asks.
    bool replaces(std::string_view module) const;

    std::string path;
    std::string text;
    /// What it was trained on, as the trainer named that. It may be empty.
    std::string base_model;
    /// Why it is no plain sum that can be added to the base's weights, as a phrase. Empty if it is one.
    std::string unmergeable;
    bool uses_dora = false;
    /// The last layer that PEFT adapted stores its weight as [in, out].
    bool is_fan_in_fan_out = false;
    /// Its copy of an embedding is the output layer's too.
    bool keeps_ties = false;

private:
    /// The default, and the patterns that override it, in the file's order.
    struct Setting {
        double usual = 8;
        std::vector<std::pair<std::shared_ptr<const re2::RE2>, double>> patterns;
    };

    static double value_for(const Setting& setting, std::string_view module);
    Setting read_setting(const std::string& key, const std::string& patterns_key) const;

    Setting ranks_;
    Setting alphas_;
    bool uses_rslora_ = false;
    std::vector<std::string> modules_to_save_;
};

/// The name of an adapter's module or tensor in the base model, without PEFT's prefix.
std::string_view without_peft_prefix(std::string_view name);

}  // namespace ckptscope
