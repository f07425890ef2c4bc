#include "tests/support/deepspeed_saves.h"

#include <fmt/format.h>

namespace ckptscope::test::sharded {
namespace {

using Parameters = std::vector<Weight>;
using enum Weight::Kind;

bool is_a_tied_layer(const Weight& weight) {
    return weight.name.starts_with("tied_modules.");
}

std::vector<Parameters> groups_of(const ZeroJob& job, const Model& model, std::uint64_t stage) {
    std::vector<Parameters> groups(2);
    for (const Weight& weight : model.weights) {
        if (weight.kind == Trained &&
            (!job.is_pipeline || is_a_tied_layer(weight) || std::stoul(weight.name) / 2 == stage)) {
            groups[weight.shape.size() == 2 ? 0 : 1].push_back(weight);
        }
    }
    std::erase_if(groups, [](const Parameters& group) { return group.empty(); });
    return groups;
}

Numbers end_to_end(const Parameters& group, Numbers Weight::* home) {
    Numbers all;
    for (const Weight& weight : group) {
        append(all, weight.*home);
    }
    return all;
}

Numbers piece_of_parameter(const ZeroJob& job, const Numbers& values, std::uint64_t rank) {
    const std::uint64_t share = (values.size() + job.ranks - 1) / job.ranks;
    return padded(values, rank * share, share);
}

std::uint64_t partition_length(const ZeroJob& job, std::uint64_t total) {
    return 2 * ((total + (2 * job.ranks) - 1) / (2 * job.ranks));
}

/// A rank's flat tensor of one group.
std::string partition(const ZeroJob& job, TorchSave& file, const Parameters& group, Numbers Weight::* home,
                      std::uint64_t rank) {
    if (job.stage == 3) {
        Numbers pieces;
        for (const Weight& weight : group) {
            append(pieces, piece_of_parameter(job, weight.*home, rank));
        }
        return file.floats(pieces);
    }
    const Numbers all = end_to_end(group, home);
    const std::uint64_t length = partition_length(job, all.size());
    const std::uint64_t used = std::min(length, all.size() - std::min(all.size(), rank * length));
    const bool shows_padding = home == &Weight::master ? job.pads_masters : !job.is_elastic;
    return file.tensor(DType::Float32, {shows_padding ? length : used}, padded(all, rank * length, length));
}

std::string optimizer_file(const ZeroJob& job, const Model& model, std::uint64_t stage, std::uint64_t rank) {
    TorchSave file;
    std::vector<std::string> masters;
    std::vector<std::string> states;
    for (const Parameters& group : groups_of(job, model, stage)) {
        masters.push_back(partition(job, file, group, &Weight::master, rank));
        states.push_back(
            pickled_dict({{"step", file.scalar(static_cast<float>(model.updates))},
                          {"exp_avg", partition(job, file, group, &Weight::exp_avg, rank)},
                          {"exp_avg_sq", partition(job, file, group, &Weight::exp_avg_sq, rank)}}));
    }
    const std::string inner =
        job.is_elastic ? pt::list(states) : pickled_dict({{"state", by_position(states)}});
    const std::string count = pt::number(job.ranks);
    pt::Pairs state = job.stage == 3
                          ? pt::Pairs{{"fp32_flat_groups", pt::list(masters)},
                                      {"optimizer_state_dict", inner},
                                      {"partition_count", count}}
                          : pt::Pairs{{"single_partition_of_fp32_groups", pt::list(masters)},
                                      {"base_optimizer_state", inner},
                                      {"partition_count", pt::list(std::vector(masters.size(), count))}};
    state.emplace_back("loss_scaler", pt::object("deepspeed.runtime.fp16.loss_scaler", "LossScaler",
                                                 {{"cur_scale", real(1)}}));
    if (!job.pads_masters) {
        state.emplace_back("zero_stage", "cdeepspeed.runtime.zero.config\nZeroStageEnum\n" +
                                             pt::number(static_cast<std::uint64_t>(job.stage)) + "\x85R");
    }
    return file.with_root(pickled_dict({{"optimizer_state_dict", pickled_dict(state)}}));
}

/// By name. In stages 1 and 2 the trained ones are views of one storage for each group.
std::map<std::string, std::string> module_tensors(const ZeroJob& job, TorchSave& file, const Model& model) {
    std::map<std::string, std::string> tensors;
    for (const Parameters& group : job.stage < 3 ? groups_of(job, model, 0) : std::vector<Parameters>()) {
        const Numbers all = end_to_end(group, &Weight::copy);
        const std::string storage =
            file.storage(DType::BFloat16, padded(all, 0, job.ranks * partition_length(job, all.size())));
        for (std::uint64_t offset = 0; const Weight& weight : group) {
            tensors[weight.name] = TorchSave::view(storage, weight.shape, offset);
            offset += weight.copy.size();
        }
    }
    for (const Weight& weight : model.weights) {
        if (weight.kind == Buffer) {
            tensors[weight.name] = file.tensor(DType::Float32, weight.shape, weight.master);
        } else if (job.stage == 3) {
            tensors[weight.name] = file.tensor(DType::BFloat16, {0}, {});
        } else if (weight.kind == Frozen) {
            tensors[weight.name] = file.tensor(DType::BFloat16, weight.shape, weight.copy);
        }
    }
    return tensors;
}

std::string shapes_of(const Parameters& weights) {
    pt::Pairs shapes;
    for (const Weight& weight : weights) {
        shapes.emplace_back(weight.name, torch_size(weight.shape));
    }
    return ordered_dict(shapes);
}

/// The keys of the model states that have to do with `module`.
std::map<std::string, std::string> module_states(const ZeroJob& job, TorchSave& file, const Model& model,
                                                 std::uint64_t rank) {
    const std::map<std::string, std::string> tensors = module_tensors(job, file, model);
    pt::Pairs module(tensors.begin(), tensors.end());
    pt::Pairs ties;
    pt::Pairs fragments;
    Parameters frozen;
    std::vector<std::string> buffers;
    for (const Weight& weight : model.weights) {
        if (!weight.alias.empty()) {
            module.emplace_back(weight.alias, tensors.at(weight.name));
            ties.emplace_back(weight.alias, pickled_text(weight.name));
        }
        if (weight.kind == Frozen) {
            const Numbers piece = piece_of_parameter(job, weight.copy, rank);
            frozen.push_back(weight);
            fragments.emplace_back(weight.name, job.stage == 3
                                                    ? file.tensor(DType::BFloat16, {piece.size()}, piece)
                                                    : tensors.at(weight.name));
        } else if (weight.kind == Buffer) {
            buffers.push_back(pickled_text(weight.name));
        }
    }
    return {{"module", ordered_dict(module)},
            {"buffer_names", pt::list(buffers)},
            {"shared_params", pickled_dict(rank == 0 ? ties : pt::Pairs())},
            {"frozen_param_shapes", job.stage > 1 ? shapes_of(frozen) : "N"},
            {"frozen_param_fragments", job.stage > 1 ? ordered_dict(fragments) : "N"}};
}

std::string model_states_file(const ZeroJob& job, const Model& model, std::uint64_t stage,
                              std::uint64_t rank) {
    TorchSave file;
    std::map<std::string, std::string> state = job.is_pipeline
                                                   ? std::map<std::string, std::string>{{"module", "N"}}
                                                   : module_states(job, file, model, rank);
    std::vector<std::string> shapes;
    std::ranges::transform(groups_of(job, model, stage), std::back_inserter(shapes), shapes_of);
    state.insert({{"param_shapes", pt::list(shapes)},
                  {"global_steps", pt::number(model.step)},
                  {"global_samples", pt::number(24 * model.updates)},
                  {"skipped_steps", pt::number(0)},
                  {"dp_world_size", pt::number(job.ranks)},
                  {"mp_world_size", pt::number(job.is_pipeline ? 2 : 1)},
                  {"ds_config", pickled_dict({{"bf16", pickled_dict({{"enabled", boolean(true)}})}})}});
    for (const auto& [key, value] : job.client_state) {
        state[key] = value;
    }
    return file.with_root(pickled_dict({state.begin(), state.end()}));
}

Tree layer_files(const Model& model) {
    Tree files;
    for (const std::uint64_t layer : {0U, 1U, 2U, 3U}) {
        TorchSave file;
        pt::Pairs tensors;
        for (const Weight& weight : model.weights) {
            if (is_a_tied_layer(weight) ? layer % 3 == 0 : std::stoul(weight.name) == layer) {
                tensors.emplace_back(weight.name.substr(weight.name.rfind('.') + 1),
                                     file.tensor(DType::BFloat16, weight.shape, weight.copy));
            }
        }
        files[fmt::format("layer_{:02}-model_states.pt", layer)] = file.with_root(ordered_dict(tensors));
    }
    return files;
}

Parameters adapter_of(Parameters weights) {
    std::erase_if(weights, [](const Weight& weight) { return weight.kind != Trained; });
    for (Weight& weight : weights) {
        for (const std::string_view scope : {".modules_to_save", ".default"}) {
            if (const std::size_t at = weight.name.find(scope); at != std::string::npos) {
                weight.name.erase(at, scope.size());
            }
        }
    }
    return weights;
}

}  // namespace

Model zero_model(std::uint64_t step) {
    return {step,
            {{"gain", {}},
             {"embed.weight", {7, 3}, Trained, "head.weight"},
             {"frozen.weight", {2, 5}, Frozen},
             {"up.weight", {4, 3}},
             {"up.bias", {4}},
             {"down.weight", {6, 4}},
             {"scales", {3}, Buffer}}};
}

Model pipeline_model(std::uint64_t step) {
    return {
        step,
        {{"tied_modules.embed.weight", {7, 3}}, {"1.weight", {5, 3}}, {"1.bias", {5}}, {"2.weight", {3, 5}}}};
}

Model peft_model(std::uint64_t step) {
    return {step,
            {{"base_model.model.q.base_layer.weight", {7, 3}, Frozen},
             {"base_model.model.q.lora_A.default.weight", {2, 3}},
             {"base_model.model.q.lora_B.default.weight", {7, 2}},
             {"base_model.model.score.modules_to_save.default.weight", {7, 3}}}};
}

std::string optimizer_states(std::uint64_t rank, std::uint64_t stage) {
    return fmt::format("bf16_zero_pp_rank_{}_mp_rank_{:02}_optim_states.pt", rank, stage);
}

Tree ZeroJob::tag(const Model& model) const {
    Tree files = is_pipeline ? layer_files(model) : Tree();
    for (std::uint64_t part = 0; part < (is_pipeline ? 2U : 1U); ++part) {
        for (std::uint64_t rank = 0; rank < ranks; ++rank) {
            files[optimizer_states(rank, part)] = optimizer_file(*this, model, part, rank);
            if (stage == 3 || rank == 0) {
                files[fmt::format("{}mp_rank_{:02}_model_states.pt",
                                  stage == 3 ? fmt::format("zero_pp_rank_{}_", rank) : "", part)] =
                    model_states_file(*this, model, part, rank);
            }
        }
    }
    return files;
}

Tree ZeroJob::universal_tag(const Model& model) const {
    Tree files = tag(model);
    std::erase_if(files, [](const auto& file) { return file.first.ends_with("optim_states.pt"); });
    files["zero/optimizer_state.pt"] = TorchSave().with_root(pickled_dict({{"overflow", boolean(false)}}));
    for (const Weight& weight : model.weights) {
        for (const auto& [name, values] : {std::pair("fp32", weight.master),
                                           {"exp_avg", weight.exp_avg},
                                           {"exp_avg_sq", weight.exp_avg_sq}}) {
            if (TorchSave file; weight.kind == Trained) {
                files[fmt::format("zero/{}/{}.pt", weight.name, name)] = file.with_root(
                    stage == 3
                        ? file.floats(values)
                        : pickled_dict({{"param", file.tensor(DType::Float32, weight.shape, values)}}));
            }
        }
    }
    return files;
}

Tree ZeroJob::trainer_save(const Model& model, std::uint64_t lag) const {
    Model inner = model;
    inner.step -= lag;
    const std::string name = fmt::format("global_step{}", inner.step);
    Tree files = below(name, tag(inner));
    files["latest"] = name;
    files["trainer_state.json"] = fmt::format(R"({{"global_step": {}, "log_history": []}})", model.step);
    files["training_args.bin"] = TorchSave().with_root(pt::object("transformers", "TrainingArguments", {}));
    files["scheduler.pt"] = TorchSave().with_root(pickled_dict({{"last_epoch", pt::number(model.updates)}}));
    const bool is_peft = model.weights[0].name.starts_with("base_model.");
    if (is_peft) {
        files["adapter_config.json"] = R"({"peft_type": "LORA", "r": 2, "lora_alpha": 4})";
        files["adapter_model.safetensors"] = safetensors_of(adapter_of(model.weights));
    } else {
        files["config.json"] = R"({"model_type": "tiny", "tie_word_embeddings": true})";
    }
    if (!is_peft && stage < 3) {
        files["model.safetensors"] = safetensors_of(model.weights);
    }
    return files;
}

Tree ZeroJob::lightning_save(const Model& model) const {
    ZeroJob job = *this;
    job.client_state = {{"epoch", pt::number(0)},
                        {"global_step", pt::number(model.step)},
                        {"pytorch-lightning_version", pickled_text("2.6.0")}};
    Tree files = below("checkpoint", job.tag(model));
    files["latest"] = "checkpoint";
    return files;
}

Contents ZeroJob::contents(const Model& model) {
    Contents all;
    for (const Weight& weight : model.weights) {
        all[weight.name] = weight.kind == Frozen ? described(DType::BFloat16, weight.shape, weight.copy)
                                                 : described(DType::Float32, weight.shape, weight.master);
        if (!weight.alias.empty()) {
            all[weight.alias] = all[weight.name];
        }
        if (weight.kind == Trained) {
            add_moments(all, weight.name, weight);
        }
    }
    return all;
}

}  // namespace ckptscope::test::sharded
