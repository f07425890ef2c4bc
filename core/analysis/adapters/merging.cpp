#include "core/analysis/adapters/merging.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "core/analysis/adapters/lora_layers.h"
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

class Merger {
public:
    Merger(const Checkpoint& base, const Checkpoint& adapter, LoraConfig config)
        : base_(&base),
          adapter_(&adapter),
          config_(std::move(config)),
          layers_(base, adapter, config_),
          ties_(ties_in(base)),
          ties_word_embeddings_(ties_word_embeddings(base)) {}

    Merge merge() && {
        for (const Variable& variable : adapter_->variables) {
            if (!LoraName::parse(variable.name)) {
                replace(variable);
            }
        }
        for (const auto& [module, layer] : layers_.all()) {
            add(module, layer);
        }
        merge_.sums = layers_.all().size();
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
        const Variable* stored = layers_.in_base(name);
        const bool is_own = config_.replaces(module_of(name)) && !config_.keeps_ties;
        if (name.find(".original_module.") != std::string::npos ||
            (stored == nullptr && ties_word_embeddings_ && !is_own && trained.shape.size() == 2 &&
             word_role_of(trained) == WordRole::Output)) {
            return;
        }
        Variable values = stored != nullptr ? *stored : trained;
        values.name = stored != nullptr ? stored->name : name;
        const bool is_a_tied_head =
            stored == nullptr && ties_word_embeddings_ && word_role_of(trained) == WordRole::Output;
        if (!is_a_tied_head && (stored == nullptr || stored->shape != trained.shape)) {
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
        } else if (is_a_tied_head || (is_own && is_tied(*stored))) {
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
        const Variable* stored = layers_.in_base(module + ending);
        if (stored == nullptr && ties_word_embeddings_ && module.ends_with("lm_head")) {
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

    void add(const std::string& module, const LoraLayers::Layer& layer) {
        const Variable& stored = target_of(module, ".weight");
        auto [a, b] = layers_.factors_of(module);
        LoraSum sum{.weight = present(stored), .a = a, .b = b, .scale = config_.scale_of(module)};
        const Shape& shape = sum.weight.shape;
        const std::uint64_t out = b.shape[0];
        const bool is_embedding = layer.contains(LoraName::Kind::EmbeddingA);
        const bool fits =
            !is_embedding && shape.size() >= 2 && shape[0] == out && sum.weight.count() == out * a.shape[1];
        const bool fits_transposed = shape == Shape{a.shape[1], out};
        if (config_.uses_dora) {
            sum.magnitudes = *layer.at(LoraName::Kind::Magnitude);
        }
        if ((!fits && !fits_transposed) || (sum.magnitudes && sum.magnitudes->count() != out)) {
            throw misfit(stored.name, fmt::format("it adapts a layer of {} and {}, and this is {} in {}",
                                                  count_of(a.shape[1], "input"), count_of(out, "output"),
                                                  shape_text(shape), base_->name));
        }
        sum.is_transposed = fits && fits_transposed ? layers_.is_square_transposed(module) : fits_transposed;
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
        if (const auto bias = layer.find(LoraName::Kind::Bias); bias != layer.end()) {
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
    LoraLayers layers_;
    Ties ties_;
    bool ties_word_embeddings_;
    Merge merge_;
};

/// A sharded job's save has the whole model, with the adapter inside it. Nothing for any other checkpoint.
std::optional<Checkpoint> adapter_inside(const Checkpoint& save) {
    if (!save.format.has_fixed_layout || !is_an_adapter(save)) {
        return std::nullopt;
    }
    Checkpoint adapter{
        .format = save.format, .path = save.path, .name = save.name, .findings = save.findings};
    adapter.documents = save.documents;
    for (const Variable& variable : save.variables) {
        if (std::optional<std::string> name = without_adapter_name().apply(variable.name);
            name && variable.role == Role::Weight) {
            adapter.variables.emplace_back(variable).name = *std::move(name);
        }
    }
    std::ranges::sort(adapter.variables, {}, &Variable::name);
    return adapter;
}

}  // namespace

bool is_an_adapter(const Checkpoint& checkpoint) {
    if (checkpoint.format.has_fixed_layout) {
        return std::ranges::count(checkpoint.documents, "adapter_config.json", &File::name) > 0;
    }
    return !checkpoint.shards.empty() && checkpoint.shards[0]->name().starts_with("adapter_model.");
}

Merge merge_of(const Checkpoint& base, const Checkpoint& saved) {
    const std::optional<Checkpoint> inside = adapter_inside(saved);
    const Checkpoint& adapter = inside ? *inside : saved;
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
    merged.has_merged_adapter = true;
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
