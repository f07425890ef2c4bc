#include "core/formats/pytorch/quantized/schemes.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>
#include <set>

#include "core/base/path.h"
#include "core/base/text.h"
#include "core/codec/json_text.h"
#include "core/formats/json_file.h"
#include "core/formats/pytorch/tensor_types.h"
#include "core/formats/pytorch/weights_format.h"

namespace ckptscope::pytorch {
namespace {

/// AutoGPTQ's, AutoAWQ's and ModelOpt's.
constexpr std::array<std::string_view, 3> kQuantizationFiles = {"quantize_config.json", "quant_config.json",
                                                                "hf_quant_config.json"};

bool is_readable_anywhere(const Variable& tensor) {
    const TensorType* type = TensorType::of(tensor);
    return type != nullptr && type->bits >= 8 && !type->is_quantized() && tensor.pieces.size() == 1 &&
           tensor.can_seek() && tensor.count() > 0 && tensor.role == Role::Weight;
}

std::optional<Variable> weight_of(const Candidate& candidate) {
    for (const auto scheme : {bitsandbytes_weight, grouped_weight, mxfp4_weight, scaled_weight}) {
        if (std::optional<Variable> weight = scheme(candidate)) {
            return weight;
        }
    }
    return std::nullopt;
}

/// Whether no other weight has taken the tensors of this one, and no other tensor has its name.
bool claim(const Variable& weight, const Checkpoint& stored, std::set<std::string>& taken) {
    const std::vector<Variable>& tensors = weight.encoding()->tensors;
    const auto is_taken = [&taken](const Variable& tensor) { return taken.contains(tensor.name); };
    if (is_taken(weight) || std::ranges::any_of(tensors, is_taken) ||
        (weight.name != tensors[0].name && stored.index_of(weight.name))) {
        return false;
    }
    taken.insert(weight.name);
    std::ranges::transform(tensors, std::inserter(taken, taken.end()), &Variable::name);
    return true;
}

}  // namespace

const Variable* Candidate::find(const std::string& name) const {
    const std::optional<std::size_t> index = checkpoint->index_of(name);
    return index && is_readable_anywhere(checkpoint->variables[*index]) ? &checkpoint->variables[*index]
                                                                        : nullptr;
}

std::string Candidate::setting(const std::string& key) const {
    const nlohmann::json& value = member_of(*config, key);
    return value.is_null() ? "" : lower_case(value.is_string() ? value.get<std::string>() : value.dump());
}

Error Candidate::undecodable(std::string why) const {
    return unsupported(checkpoint->path, std::move(why));
}

nlohmann::json quantization_config_in(const Storage& storage, const std::string& folder) {
    const nlohmann::json model = read_json_file(storage, join_path(folder, "config.json"));
    for (const nlohmann::json* scope : {&model, &member_of(model, "text_config")}) {
        for (const std::string_view key : kQuantizationKeys) {
            if (const nlohmann::json& config = member_of(*scope, std::string(key)); config.is_object()) {
                return config;
            }
        }
    }
    // Before transformers knew these methods, each had a file of its own.
    if (nlohmann::json gptq = read_json_file(storage, join_path(folder, kQuantizationFiles[0]));
        gptq.contains("bits")) {
        gptq.emplace("quant_method", "gptq");
        return gptq;
    }
    if (const nlohmann::json awq = read_json_file(storage, join_path(folder, kQuantizationFiles[1]));
        awq.contains("w_bit")) {
        return {{"quant_method", "awq"},
                {"bits", awq["w_bit"]},
                {"group_size", member_of(awq, "q_group_size")},
                {"version", member_of(awq, "version")}};
    }
    return nullptr;
}

bool is_quantization_config(std::string_view name) {
    return std::ranges::count(kQuantizationFiles, base_name(name)) > 0;
}

Checkpoint WeightsFormat::decoded(const Storage& storage, Checkpoint stored, JobContext& job) const {
    const auto is_a_sign = [](const Variable& tensor) {
        return tensor.is_packed || tensor.name.ends_with(".quant_map");
    };
    if (std::ranges::none_of(stored.variables, is_a_sign)) {
        return stored;
    }
    nlohmann::json config;
    std::string flaw_in_config;
    try {
        config = quantization_config_in(
            storage, parent_path(dynamic_cast<const WeightsOrigin&>(*stored.origin).weights));
    } catch (const Error& error) {
        stored.findings.push_back(Finding::warning(error.problem()));
        flaw_in_config =
            fmt::format("{} cannot be used ({})", base_name(error.problem().file), error.problem().cause);
    }
    std::vector<Variable> weights;
    std::set<std::string> taken;
    std::map<std::string, std::vector<std::string>> undecoded;
    for (Variable& tensor : stored.variables) {
        job.throw_if_cancelled();
        try {
            std::optional<Variable> weight =
                is_readable_anywhere(tensor) ? weight_of({&stored, &tensor, &config}) : std::nullopt;
            if (weight && claim(*weight, stored, taken)) {
                weight->counts_as_parameters = tensor.counts_as_parameters;
                weights.push_back(*std::move(weight));
            } else if (const std::string method = Candidate{.config = &config}.setting("quant_method");
                       tensor.is_packed) {
                undecoded[fmt::format("ckptscope cannot decode {}", method.empty()
                                                                        ? "this kind of quantization"
                                                                        : "this kind of " + method)]
                    .push_back(tensor.name);
            }
        } catch (const Error& error) {
            undecoded[error.problem().cause].push_back(tensor.name);
            tensor.is_packed = true;
        }
    }
    for (const auto& [why, names] : undecoded) {
        add_warning(stored.findings, stored.path,
                    fmt::format("{}, so the stored values are shown for {}",
                                flaw_in_config.empty() ? why : flaw_in_config, listed(names)));
    }
    return with_decoded_weights(std::move(stored), std::move(weights));
}

}  // namespace ckptscope::pytorch
