#include "core/analysis/adapters/merging.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <set>

#include "core/analysis/adapters/lora_config.h"
#include "core/analysis/adapters/lora_source.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/codec/json_text.h"
#include "core/codec/text_file.h"
#include "core/model/checkpoint/lora_names.h"
#include "core/model/checkpoint/vocabulary.h"
#include "core/model/source/computed_sources.h"

namespace ckptscope {

namespace {

using LoraKind = LoraName::Kind;
/// The tensors of one adapted layer.
using LoraLayer = std::map<LoraKind, const Variable*>;

std::string_view last_scope(std::string_view module) {
    return module.substr(module.rfind('.') + 1);
}

std::string_view module_of(std::string_view name) {
    return name.substr(0, name.rfind('.'));
}

/// Whether the model's output layer uses the word embedding, which a safetensors file then stores once.
bool ties_word_embeddings(const Checkpoint& base) {
    const auto file = std::ranges::find(base.documents, "config.json", &File::name);
    if (file == base.documents.end()) {
        return false;
    }
    const nlohmann::json config = parse_json_object(
        decode_text(read_bytes(Extent::whole(*file), limits::kTextBytes)).text, (*file)->path());
    static const RE2 has_a_head("LM|Generation|PreTraining");
    const auto is_a_head = [](const Variable& variable) {
        return variable.shape.size() == 2 && word_role_of(variable) == WordRole::Output &&
               variable.name.find("transform.") == std::string::npos;
    };
    // A config leaves out what its class has by default.
    const nlohmann::json& ties = member_of(config, "tie_word_embeddings");
    return RE2::PartialMatch(member_of(config, "architectures").dump(), has_a_head) &&
           (ties.is_boolean() ? ties.get<bool>() : std::ranges::none_of(base.variables, is_a_head));
}

/// `from_pretrained` adds or strips one scope, such as `transformer.`, so a file's names may differ by it.
class BaseNames {
public:
    BaseNames(const Checkpoint& base, const std::map<std::string, LoraLayer>& layers) : base_(&base) {
        std::set<std::pair<std::string, std::string>> rules;
        for (const Variable& variable : base.variables) {
            rules.emplace("", first_scope(variable.name));
        }
        for (const auto& [module, layer] : layers) {
            rules.emplace(first_scope(module), "");
        }
        const auto count_found = [&] {
            return std::ranges::count_if(
                layers, [this](const auto& entry) { return find(entry.first + ".weight") != nullptr; });
        };
        std::pair<std::string, std::string> best;
        for (std::ptrdiff_t most = count_found(); const auto& rule : rules) {
            rule_ = rule;
            if (const std::ptrdiff_t found = most < std::ssize(layers) ? count_found() : 0; found > most) {
                best = rule;
                most = found;
            }
        }
        rule_ = best;
    }

    /// Null if the base has no such variable.
    const Variable* find(const std::string& name) const {
        std::optional<std::size_t> index;
        if (name.starts_with(rule_.first)) {
            index = base_->index_of(rule_.second + name.substr(rule_.first.size()));
        }
        index = index ? index : base_->index_of(name);
        return index ? &base_->variables[*index] : nullptr;
    }

private:
    static std::string first_scope(const std::string& name) { return name.substr(0, name.find('.') + 1); }

    const Checkpoint* base_;
    /// A prefix of the adapter's names, and what the base has in its place.
    std::pair<std::string, std::string> rule_;
};

std::map<std::string, LoraLayer> layers_of(const Checkpoint& adapter) {
    std::map<std::string, LoraLayer> layers;
    for (const Variable& variable : adapter.variables) {
        const std::optional<LoraName> name = LoraName::parse(without_peft_prefix(variable.name));
        if (name && name->adapter.empty() && kind_of(variable.dtype) == DTypeKind::Float) {
            layers[name->module][name->kind] = &variable;
        } else if (name || variable.name.find("lora_") != std::string::npos) {
            throw unsupported(adapter.path, "this tensor is of no kind that can be merged")
                .in_variable(variable.name);
        }
    }
    if (layers.empty()) {
        throw bad_request_for(adapter.path, "it has no LoRA weights");
    }
    return layers;
}

class Merger {
public:
    Merger(const Checkpoint& base, const Checkpoint& adapter, LoraConfig config)
        : base_(&base),
          adapter_(&adapter),
          config_(std::move(config)),
          layers_(layers_of(adapter)),
          names_(base, layers_),
          ties_(ties_in(base)),
          ties_word_embeddings_(ties_word_embeddings(base)) {}

    Merge merge() && {
        for (const Variable& variable : adapter_->variables) {
            if (!LoraName::parse(variable.name)) {
                replace(variable);
            }
        }
        for (const auto& [module, layer] : layers_) {
            add(module, layer);
        }
        merge_.sums = layers_.size();
        merge_.config_text = config_.text;
        merge_.base_model = config_.base_model;
        return std::move(merge_);
    }

private:
    Error misfit(const std::string& variable, const std::string& cause) const {
        return bad_request_for(adapter_->path, cause,
                               config_.base_model.empty()
                                   ? ""
                                   : fmt::format("It was trained on {}.", printable(config_.base_model)))
            .in_variable(variable);
    }

    void obstruct(Error error) {
        if (!merge_.obstacle || merge_.obstacle->kind() == Error::Kind::NeedsForce) {
            merge_.obstacle = std::move(error);
        }
    }

    const Variable& present(const Variable& stored) const {
        const auto changed = merge_.variables.find(stored.name);
        return changed != merge_.variables.end() ? changed->second : stored;
    }

    std::vector<std::size_t> tied_with(const Variable& stored) const {
        const auto tie = ties_.find(base_->index_of(stored.name).value());
        return tie != ties_.end() ? *tie->second : std::vector<std::size_t>();
    }

    bool is_tied(const Variable& stored) const {
        return !tied_with(stored).empty() || (ties_word_embeddings_ && stored.shape.size() == 2 &&
                                              word_role_of(stored) == WordRole::Embedding);
    }

    void set(const Variable& stored, const Variable& values) {
        merge_.variables[stored.name] = values;
        for (const std::size_t index : tied_with(stored)) {
            Variable& twin = merge_.variables[base_->variables[index].name] = base_->variables[index];
            twin.shape = values.shape;
            twin.pieces = values.pieces;
        }
    }

    void require_floats(const Variable& stored) const {
        if (kind_of(stored.dtype) != DTypeKind::Float || stored.is_packed || width_of(stored.dtype) == 1) {
            throw unsupported(base_->path, "it is quantized, so an adapter cannot be merged into it",
                              "Merge it into the model from before it was quantized.")
                .in_variable(stored.name);
        }
    }

    /// For a trained bias, a module of `modules_to_save`, or an embedding that was saved with its adapter.
    void replace(const Variable& trained) {
        static const RE2 wrapper(R"(\.(?:base_layer|modules_to_save)\.)");
        std::string name(without_peft_prefix(trained.name));
        RE2::Replace(&name, wrapper, ".");
        const Variable* stored = names_.find(name);
        const bool is_own = config_.replaces(module_of(name)) && !config_.keeps_ties;
        if (name.find(".original_module.") != std::string::npos ||
            (stored == nullptr && ties_word_embeddings_ && !is_own && trained.shape.size() == 2 &&
             word_role_of(trained) == WordRole::Output)) {
            return;
        }
        Variable values = stored != nullptr ? *stored : trained;
        values.name = stored != nullptr ? stored->name : name;
        if (stored == nullptr || stored->shape != trained.shape) {
            obstruct(unsupported(adapter_->path,
                                 stored == nullptr
                                     ? fmt::format("it adds this variable, which {} lacks", base_->name)
                                     : fmt::format("it resizes this variable from {} to {}",
                                                   shape_text(stored->shape), shape_text(trained.shape)),
                                 "That needs another config. Merge it into the model as it was set up for "
                                 "training, with its new head or tokens.")
                         .in_variable(values.name));
            values.shape = trained.shape;
            values.pieces = trained.pieces;
        } else if (is_own && is_tied(*stored)) {
            obstruct(unsupported(adapter_->path,
                                 "it has trained its own copy of this weight, which the base ties to another",
                                 "Merge it into a base that has tie_word_embeddings off.")
                         .in_variable(values.name));
        }
        if (trained.dtype != values.dtype) {
            require_floats(values);
        }
        const auto input = std::make_shared<const Blend>(Blend{trained});
        const auto transfer =
            std::make_shared<const Transfer>(Transfer{.from = trained, .shape = trained.shape});
        for (Piece& piece : values.pieces) {
            piece = {.box = piece.box,
                     .source = trained.dtype != values.dtype ? blend_source(input, piece.box)
                                                             : transfer_source(transfer, piece.box)};
        }
        stored != nullptr ? set(*stored, values) : void(merge_.variables[name] = values);
    }

    const Variable& target_of(const std::string& module, const std::string& ending) const {
        const Variable* stored = names_.find(module + ending);
        if (stored == nullptr && ties_word_embeddings_ && last_scope(module) == "lm_head") {
            throw unsupported(adapter_->path,
                              "it adapts lm_head, which the base ties to the embedding and does not store",
                              "Merge it into a base that has tie_word_embeddings off.");
        }
        if (stored == nullptr) {
            throw misfit(module + ending,
                         fmt::format("it adapts this variable, which {} lacks", base_->name));
        }
        require_floats(*stored);
        return *stored;
    }

    /// A and B as matrices. A convolution's have further axes, like its weight.
    std::pair<Variable, Variable> factors_of(const std::string& module, const LoraLayer& layer) const {
        const bool is_embedding = layer.contains(LoraKind::EmbeddingA);
        const auto a = layer.find(is_embedding ? LoraKind::EmbeddingA : LoraKind::A);
        const auto b = layer.find(is_embedding ? LoraKind::EmbeddingB : LoraKind::B);
        if (a == layer.end() || b == layer.end() ||
            layer.contains(LoraKind::Magnitude) != config_.uses_dora) {
            throw damaged(adapter_->path, "this layer's tensors are not those that its config asks for")
                .in_variable(module);
        }
        const Shape& of_a = a->second->shape;
        const Shape& of_b = b->second->shape;
        if (of_a.size() < 2 || of_b.size() < 2 || a->second->count() == 0 || b->second->count() == 0 ||
            b->second->count() != of_b[0] * of_a[0] ||
            static_cast<double>(of_a[0]) != config_.rank_of(module)) {
            throw damaged(
                adapter_->path,
                fmt::format("its A is {} and its B is {}, which does not fit the rank {} in its config",
                            shape_text(of_a), shape_text(of_b), config_.rank_of(module)))
                .in_variable(module);
        }
        return {reshaped(*a->second, {of_a[0], a->second->count() / of_a[0]}),
                reshaped(*b->second, {of_b[0], of_a[0]})};
    }

    /// Whether a square weight is stored as [in, out]. The config says so only for the last layer.
    bool is_square_transposed(const std::string& module) const {
        static const RE2 of_gpt2("c_attn|c_proj|c_fc|q_attn");
        const bool is_of_gpt2 = RE2::FullMatch(last_scope(module), of_gpt2);
        // That layer always has more outputs than inputs.
        if (const Variable* wide = names_.find(std::string(module_of(module)) + ".c_attn.weight");
            is_of_gpt2 && wide != nullptr && wide->shape.size() == 2 && wide->shape[0] != wide->shape[1]) {
            return wide->shape[1] > wide->shape[0];
        }
        const auto contradicts = [&](const auto& entry) {
            const Variable* weight = names_.find(entry.first + ".weight");
            const auto a = entry.second.find(LoraKind::A);
            if (weight == nullptr || a == entry.second.end() || weight->shape.size() != 2) {
                return false;
            }
            return (config_.is_fan_in_fan_out &&
                    RE2::FullMatch(last_scope(entry.first), of_gpt2) != is_of_gpt2) ||
                   (weight->shape[0] != weight->shape[1] &&
                    (weight->shape[0] == a->second->shape.back()) != config_.is_fan_in_fan_out);
        };
        if (std::ranges::any_of(layers_, contradicts)) {
            throw unsupported(adapter_->path,
                              "it adapts both Linear and Conv1D layers, and nothing shows which of the two "
                              "this square weight is")
                .in_variable(module);
        }
        return config_.is_fan_in_fan_out;
    }

    void add(const std::string& module, const LoraLayer& layer) {
        const Variable& stored = target_of(module, ".weight");
        auto [a, b] = factors_of(module, layer);
        LoraSum sum{.weight = present(stored), .a = a, .b = b, .scale = config_.scale_of(module)};
        const Shape& shape = sum.weight.shape;
        const std::uint64_t out = b.shape[0];
        const bool is_embedding = layer.contains(LoraKind::EmbeddingA);
        const bool fits =
            !is_embedding && shape.size() >= 2 && shape[0] == out && sum.weight.count() == out * a.shape[1];
        const bool fits_transposed = shape == Shape{a.shape[1], out};
        if (config_.uses_dora) {
            sum.magnitudes = *layer.at(LoraKind::Magnitude);
        }
        if ((!fits && !fits_transposed) || (sum.magnitudes && sum.magnitudes->count() != out)) {
            throw misfit(stored.name, fmt::format("it adapts a layer of {} and {}, and this is {} in {}",
                                                  count_of(a.shape[1], "input"), count_of(out, "output"),
                                                  shape_text(shape), base_->name));
        }
        sum.is_transposed = fits && fits_transposed ? is_square_transposed(module) : fits_transposed;
        if (is_tied(stored)) {
            obstruct(needs_force(adapter_->path,
                                 "the base ties this weight to another, which merging would change too. The "
                                 "merged model would not compute what was trained",
                                 "Merge it into a base that has tie_word_embeddings off." +
                                     Hint(Remedy::Force, "merges it as PEFT does"))
                         .in_variable(stored.name));
        }
        const double scale = sum.scale;
        set(stored, summed(std::move(sum)));
        if (const auto bias = layer.find(LoraKind::Bias); bias != layer.end()) {
            add_bias(target_of(module, ".bias"), *bias->second, scale);
        }
    }

    /// A bias is a sum of rank 1, whose A is the number 1.
    void add_bias(const Variable& stored, const Variable& bias, double scale) {
        if (stored.shape != Shape{bias.count()}) {
            throw misfit(stored.name, fmt::format("it has {} values here, and the adapter has {}",
                                                  grouped(stored.count()), grouped(bias.count())));
        }
        const Variable one{.dtype = DType::Float64,
                           .shape = {1, 1},
                           .pieces = {{.box = Box::whole({1, 1}), .source = constant_source(1)}}};
        set(stored, summed({.weight = present(stored),
                            .a = one,
                            .b = reshaped(bias, {bias.count(), 1}),
                            .scale = scale}));
    }

    const Checkpoint* base_;
    const Checkpoint* adapter_;
    LoraConfig config_;
    std::map<std::string, LoraLayer> layers_;
    BaseNames names_;
    Ties ties_;
    bool ties_word_embeddings_;
    Merge merge_;
};

}  // namespace

bool is_an_adapter(const Checkpoint& checkpoint) {
    return !checkpoint.shards.empty() && checkpoint.shards[0]->name().starts_with("adapter_model.");
}

Merge merge_of(const Checkpoint& base, const Checkpoint& adapter) {
    if (is_an_adapter(base)) {
        throw bad_request_for(base.path, "this is an adapter, and not a model to merge one into");
    }
    std::optional<LoraConfig> config = is_an_adapter(adapter) ? LoraConfig::of(adapter) : std::nullopt;
    if (!config) {
        throw bad_request_for(
            adapter.path,
            is_an_adapter(adapter) ? "its adapter_config.json is missing, so the adapter's scale is unknown"
                                   : "this is not a PEFT adapter",
            "An adapter is a folder with adapter_config.json and adapter_model.safetensors.");
    }
    if (!config->unmergeable.empty()) {
        throw unsupported(adapter.path, config->unmergeable);
    }
    if (const auto damage = std::ranges::find_if(adapter.findings, &Finding::is_error);
        damage != adapter.findings.end()) {
        throw Error(Error::Kind::Damaged, *damage);
    }
    return Merger(base, adapter, *std::move(config)).merge();
}

Checkpoint merged_model(const Checkpoint& base, const Checkpoint& adapter) {
    Merge merge = merge_of(base, adapter);
    Checkpoint merged{.format = base.format,
                      .path = adapter.path,
                      .name = adapter.name + " (merged)",
                      .facts = base.facts,
                      .findings = base.findings};
    merged.shards = base.shards;
    merged.documents = base.documents;
    merged.computed_with = std::move(merge.config_text);
    std::ranges::copy(adapter.shards, std::back_inserter(merged.shards));
    for (const Variable& variable : base.variables) {
        merge.variables.try_emplace(variable.name, variable);
    }
    for (auto& [name, variable] : merge.variables) {
        merged.variables.push_back(std::move(variable));
    }
    return merged;
}

}  // namespace ckptscope
