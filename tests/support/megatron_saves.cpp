#include "tests/support/megatron_saves.h"

#include <fmt/format.h>

#include <numeric>
#include <optional>
#include <ranges>

namespace ckptscope::test::sharded {
namespace {

using Optimizer = MegatronJob::Optimizer;

constexpr std::string_view kLayerScope = "decoder.layers.";

std::optional<std::uint64_t> layer_of(const Weight& weight) {
    return weight.name.starts_with(kLayerScope)
               ? std::optional(std::stoul(weight.name.substr(kLayerScope.size())))
               : std::nullopt;
}

/// Example: ".mlp.linear_fc1.weight"
std::string name_in_layer(const Weight& weight) {
    return weight.name.substr(weight.name.find('.', kLayerScope.size()));
}

/// What a tensor rank holds of a weight, in the order of its rows.
std::vector<Box> boxes_on(const MegatronJob& job, const Weight& weight, std::uint64_t rank) {
    const auto is = [&weight](std::initializer_list<std::string_view> endings) {
        return std::ranges::any_of(endings,
                                   [&](std::string_view each) { return weight.name.ends_with(each); });
    };
    const auto share = [&weight](std::size_t axis, std::uint64_t number, std::uint64_t count) {
        Box box = Box::whole(weight.shape);
        box.shape[axis] /= count;
        box.start[axis] = number * box.shape[axis];
        return box;
    };
    const std::uint64_t ranks = job.tensor_ranks;
    if (job.is_gated && is({"fc1.weight", "fc1.bias"})) {
        return {share(0, rank, 2 * ranks), share(0, ranks + rank, 2 * ranks)};
    }
    if (is({"word_embeddings.weight", "output_layer.weight", "qkv.weight", "qkv.bias", "fc1.weight",
            "fc1.bias", "query_key_value.weight"})) {
        return {share(0, rank, ranks)};
    }
    return {is({"proj.weight", "fc2.weight"}) ? share(1, rank, ranks) : Box::whole(weight.shape)};
}

Weight local_of(const MegatronJob& job, const Weight& weight, std::uint64_t rank) {
    const std::vector<Box> boxes = boxes_on(job, weight, rank);
    Weight local{.name = weight.name, .shape = boxes[0].shape};
    local.shape[0] *= boxes.size();
    for (const auto home : {&Weight::master, &Weight::copy, &Weight::exp_avg, &Weight::exp_avg_sq}) {
        for (const Box& box : boxes) {
            append(local.*home, cut(weight.*home, weight.shape, box));
        }
    }
    return local;
}

/// The weights of chunk number `place`, whose layers count from 0.
std::vector<Weight> chunk_of(const MegatronJob& job, const Model& model, std::size_t place) {
    const std::span before = std::span(job.chunks).first(place);
    const std::uint64_t first = std::accumulate(before.begin(), before.end(), std::uint64_t{0});
    const bool is_last = place + 1 == job.chunks.size();
    std::vector<Weight> weights;
    for (const Weight& weight : model.weights) {
        const std::optional<std::uint64_t> layer = layer_of(weight);
        if (layer && *layer - first < job.chunks[place]) {
            weights.emplace_back(weight).name =
                fmt::format("{}{}{}", kLayerScope, *layer - first, name_in_layer(weight));
        } else if (!layer && (weight.name.starts_with("embedding.") ? place == 0 : is_last)) {
            weights.push_back(weight);
        }
    }
    if (const Weight& words = model.weights[0]; is_last && job.stages > 1 && !words.alias.empty()) {
        weights.emplace_back(words).name = words.alias;
    }
    return weights;
}

pt::Pairs common_state(const MegatronJob& job, const Model& model) {
    const std::uint64_t layers = std::accumulate(job.chunks.begin(), job.chunks.end(), std::uint64_t{0});
    pt::Pairs arguments = {{"tensor_model_parallel_size", pt::number(job.tensor_ranks)},
                           {"pipeline_model_parallel_size", pt::number(job.stages)},
                           {"data_parallel_size", pt::number(job.data_ranks)},
                           {"num_layers", pt::number(layers)},
                           {"swiglu", boolean(job.is_gated)},
                           {"untie_embeddings_and_output_weights", boolean(model.weights[0].alias.empty())},
                           {"use_distributed_optimizer", boolean(job.optimizer > Optimizer::Plain)},
                           {"consumed_train_samples", pt::number(8 * model.updates)}};
    arguments.insert(arguments.end(), job.more_arguments.begin(), job.more_arguments.end());
    return {{"args", pt::object("argparse", "Namespace", arguments)},
            {"checkpoint_version", real(job.checkpoint_version)},
            {"iteration", pt::number(model.step)},
            {"opt_param_scheduler", pickled_dict({{"num_steps", pt::number(8 * model.updates)}})}};
}

/// The order of its two groups differs between stages.
std::string optimizer_of(const MegatronJob& job, TorchSave& file, const std::vector<Weight>& weights,
                         std::uint64_t stage) {
    std::vector<std::string> groups;
    std::vector<std::string> states;
    std::vector<std::string> masters;
    for (const bool decays : {stage % 2 == 0, stage % 2 != 0}) {
        std::vector<std::string> keys;
        std::vector<std::string> own;
        for (const Weight& weight : weights) {
            const auto tensor = [&](const Numbers& values) {
                return file.tensor(DType::Float32, weight.shape, values);
            };
            if (job.optimizer == Optimizer::Plain && decays == (weight.shape.size() > 1)) {
                keys.push_back(pt::number(states.size()));
                own.push_back(tensor(weight.master));
                states.push_back(pickled_dict(
                    {{"exp_avg", tensor(weight.exp_avg)}, {"exp_avg_sq", tensor(weight.exp_avg_sq)}}));
            }
        }
        groups.push_back(pickled_dict({{"wd_mult", real(decays ? 1 : 0)}, {"params", pt::list(keys)}}));
        masters.push_back(pt::list(own));
    }
    if (job.optimizer != Optimizer::Plain) {
        return pickled_dict({{"optimizer", pickled_dict({{"param_groups", pt::list(groups)}})}});
    }
    return pickled_dict(
        {{"optimizer", pickled_dict({{"state", by_position(states)}, {"param_groups", pt::list(groups)}})},
         {"fp32_from_fp16_params", pt::list(masters)}});
}

/// The parameters in reverse, each starting at a multiple of 64.
struct Bucket {
    Numbers values;
    /// Where each parameter and each gap ends.
    std::set<std::uint64_t> ends;

    Bucket(const std::vector<Weight>& weights, Numbers Weight::* home) {
        for (std::size_t index = weights.size(); index-- > 0;) {
            values = padded(values, 0, (values.size() + 63) / 64 * 64);
            ends.insert(values.size());
            append(values, weights[index].*home);
            ends.insert(values.size());
        }
    }
};

constexpr std::array<std::pair<const char*, Numbers Weight::*>, 3> kDistributedStates = {
    {{"param", &Weight::master}, {"exp_avg", &Weight::exp_avg}, {"exp_avg_sq", &Weight::exp_avg_sq}}};

std::string distributed_optimizer_file(const std::vector<Weight>& weights) {
    TorchSave file;
    pt::Pairs states;
    for (const auto& [name, home] : kDistributedStates) {
        states.emplace_back(name, file.floats(Bucket(weights, home).values));
    }
    return file.with_root(by_position({fmt::format("}}{}{}\x86{}s", torch_dtype(DType::BFloat16),
                                                   torch_dtype(DType::Float32), pickled_dict(states))}));
}

Tree files_of_rank(const MegatronJob& job, const Model& model, std::uint64_t stage, std::uint64_t rank) {
    TorchSave file;
    pt::Pairs state = common_state(job, model);
    std::vector<Weight> all;
    for (std::size_t place = stage; place < job.chunks.size(); place += job.stages) {
        pt::Pairs tensors = {{"decoder.final_layernorm._extra_state", "N"}};
        for (const Weight& weight : chunk_of(job, model, place)) {
            const Weight& local = all.emplace_back(local_of(job, weight, rank));
            tensors.emplace_back(local.name, file.tensor(DType::BFloat16, local.shape, local.copy));
        }
        state.emplace_back(
            job.chunks.size() > job.stages ? fmt::format("model{}", place / job.stages) : "model",
            ordered_dict(tensors));
    }
    if (job.optimizer != Optimizer::None) {
        state.emplace_back("optimizer", optimizer_of(job, file, all, stage));
    }
    Tree files = {{"model_optim_rng.pt", file.with_root(pickled_dict(state))}};
    if (job.optimizer == Optimizer::Distributed) {
        files["distrib_optim.pt"] = distributed_optimizer_file(all);
    }
    return files;
}

class TorchDist {
public:
    TorchDist(const MegatronJob& job, const Model& model) : job_(&job), model_(&model) {}

    /// Stacks the layers. Replicas are written by the first tensor rank.
    void add_by_name(const std::string& scope, Numbers Weight::* home) {
        const bool is_flattened = !scope.empty() && job_->optimizer == Optimizer::FlattenedRanges;
        for (const Weight& weight : model_->weights) {
            for (std::uint64_t rank = 0; rank < job_->tensor_ranks; ++rank) {
                for (const Box& box : boxes_on(*job_, weight, rank)) {
                    if (rank == 0 || box.shape != weight.shape) {
                        add_share(scope, weight, box, cut(weight.*home, weight.shape, box), rank,
                                  is_flattened);
                    }
                }
            }
        }
    }

    /// The data ranks share a bucket evenly, after padding its end, which is not stored.
    void add_bucket(const std::string& state, Numbers Weight::* home, std::uint64_t rank) {
        std::vector<Weight> locals;
        std::ranges::transform(model_->weights, std::back_inserter(locals),
                               [&](const Weight& weight) { return local_of(*job_, weight, rank); });
        Bucket bucket(locals, home);
        const std::uint64_t length = bucket.values.size();
        const std::uint64_t unit = std::lcm(job_->data_ranks, std::uint64_t{128});
        const std::uint64_t share = (length + unit - 1) / unit * unit / job_->data_ranks;
        for (std::uint64_t end = share; end < length; end += share) {
            bucket.ends.insert(end);
        }
        const std::string key = fmt::format(
            "optimizer.distributed.dp_group_idx_{}.gbuf_idx_0.dtype_(torch.bfloat16, "
            "torch.float32).bucket_idx_0.{}",
            rank, state);
        for (std::uint64_t start = 0; const std::uint64_t end : bucket.ends | std::views::drop(1)) {
            add_chunk(key, {length}, {{start}, {end - start}}, padded(bucket.values, start, end - start),
                      (start / share * job_->tensor_ranks) + rank);
            start = end;
        }
    }

    void add_item(const std::string& key, const std::string& value) {
        store(key, "N", TorchSave().with_root(pt::list({value})), 0);
        items_.emplace_back(key, record("BytesStorageMetadata", {}));
    }

    Tree files() && {
        for (const auto& [key, tensor] : tensors_) {
            items_.emplace_back(
                key,
                record("TensorStorageMetadata",
                       {{"properties", record("TensorProperties", {{"dtype", torch_dtype(dtype_of(key))}})},
                        {"size", torch_size(tensor.first)},
                        {"chunks", pt::list(tensor.second)}}));
        }
        files_[".metadata"] = pickle_of(
            record("Metadata", {{"state_dict_metadata", pickled_dict(items_)},
                                {"storage_data", "}(" + places_ + "u"},
                                {"mcore_data", pickled_dict({true_shapes_.begin(), true_shapes_.end()})}}));
        files_["metadata.json"] = R"({"sharded_backend": "torch_dist", "sharded_backend_version": 1})";
        return std::move(files_);
    }

private:
    static std::string record(const std::string& name, const pt::Pairs& attributes) {
        return pt::object("torch.distributed.checkpoint.metadata", name, attributes);
    }
    static DType dtype_of(const std::string& key) {
        return key.starts_with("optimizer.") ? DType::Float32 : DType::BFloat16;
    }

    void add_share(const std::string& scope, const Weight& weight, Box box, const Numbers& values,
                   std::uint64_t rank, bool is_flattened) {
        Shape shape = weight.shape;
        const std::optional<std::uint64_t> layer = layer_of(weight);
        const std::string key = scope + (layer ? "decoder.layers" + name_in_layer(weight) : weight.name);
        if (layer) {
            shape.insert(shape.begin(), job_->chunks[0]);
            box.start.insert(box.start.begin(), *layer);
            box.shape.insert(box.shape.begin(), 1);
        }
        if (!is_flattened) {
            add_chunk(key, shape, box, values, rank);
            return;
        }
        true_shapes_[key] = pickled_dict({{"nd_reformulated_orig_global_shape", pt::numbers(shape)}});
        Box range{box.start, Shape(shape.size(), 1)};
        for (std::size_t axis = 0; axis < shape.size(); ++axis) {
            shape[axis] /= box.shape[axis];
            range.start[axis] /= box.shape[axis];
        }
        shape.push_back(values.size());
        range.start.push_back(0);
        range.shape.push_back(0);
        const std::uint64_t share = (values.size() / job_->data_ranks) + 1;
        for (std::uint64_t start = 0; start < values.size(); start += share, rank += job_->tensor_ranks) {
            range.start.back() = start;
            range.shape.back() = std::min(share, values.size() - start);
            add_chunk(key, shape, range, padded(values, start, range.shape.back()), rank);
        }
    }

    void add_chunk(const std::string& key, const Shape& shape, const Box& box, const Numbers& values,
                   std::uint64_t rank) {
        TorchSave item;
        store(key, torch_size(box.start), item.with_root(item.tensor(dtype_of(key), box.shape, values)),
              rank);
        tensors_[key].first = shape;
        tensors_[key].second.push_back(record(
            "ChunkStorageMetadata", {{"offsets", torch_size(box.start)}, {"sizes", torch_size(box.shape)}}));
    }

    void store(const std::string& key, const std::string& start, const std::string& item,
               std::uint64_t rank) {
        const std::string file = fmt::format("__{}_0.distcp", rank);
        places_ += record("MetadataIndex", {{"fqn", pickled_text(key)}, {"offset", start}}) +
                   pt::object("torch.distributed.checkpoint.filesystem", "_StorageInfo",
                              {{"relative_path", pickled_text(file)},
                               {"offset", pt::number(files_[file].size())},
                               {"length", pt::number(item.size())}});
        files_[file] += item;
    }

    const MegatronJob* job_;
    const Model* model_;
    Tree files_;
    std::string places_;
    pt::Pairs items_;
    /// Their shapes and chunks.
    std::map<std::string, std::pair<Shape, std::vector<std::string>>> tensors_;
    std::map<std::string, std::string> true_shapes_;
};

}  // namespace

Model gpt_model(std::uint64_t step, std::uint64_t layers, bool is_tied) {
    std::vector<Weight> weights = {
        {.name = kWords, .shape = {18, 4}, .alias = is_tied ? "output_layer.weight" : ""}};
    for (std::uint64_t layer = 0; layer < layers; ++layer) {
        for (const auto& [name, shape] : {std::pair("self_attention.linear_proj.weight", Shape{4, 6}),
                                          {"self_attention.linear_qkv.layer_norm_weight", {4}},
                                          {"self_attention.linear_qkv.weight", {18, 4}},
                                          {"mlp.linear_fc1.layer_norm_weight", {4}},
                                          {"mlp.linear_fc1.weight", {12, 4}},
                                          {"mlp.linear_fc1.bias", {12}},
                                          {"mlp.linear_fc2.weight", {4, 6}},
                                          {"mlp.linear_fc2.bias", {4}}}) {
            weights.push_back({fmt::format("{}{}.{}", kLayerScope, layer, name), shape});
        }
    }
    weights.push_back({"decoder.final_layernorm.weight", {4}});
    if (!is_tied) {
        weights.push_back({"output_layer.weight", {18, 4}});
    }
    return {step, weights};
}

Tree MegatronJob::rank_files(const Model& model) const {
    Tree files;
    for (std::uint64_t stage = 0; stage < stages; ++stage) {
        for (std::uint64_t rank = 0; rank < tensor_ranks; ++rank) {
            files.merge(
                below(fmt::format("mp_rank_{:02}{}", rank, stages > 1 ? fmt::format("_{:03}", stage) : ""),
                      files_of_rank(*this, model, stage, rank)));
        }
    }
    return files;
}

Tree MegatronJob::torch_dist(const Model& model) const {
    TorchDist save(*this, model);
    const std::string common = pickled_dict(common_state(*this, model));
    if (!has_common_file) {
        save.add_item("common_state/shard_0_1", common);
    }
    save.add_item("rng_state/shard_0.0_1.1", pickled_dict({{"seed", pt::number(model.updates)}}));
    save.add_by_name("", &Weight::copy);
    for (const auto& [state, home] : kDistributedStates) {
        for (std::uint64_t rank = 0; optimizer == Optimizer::Buckets && rank < tensor_ranks; ++rank) {
            save.add_bucket(state, home, rank);
        }
        if (optimizer != Optimizer::None && optimizer != Optimizer::Buckets) {
            const bool is_fp32_param = home == &Weight::master && optimizer != Optimizer::Distributed;
            save.add_by_name(fmt::format("optimizer.state.{}.", is_fp32_param ? "fp32_param" : state), home);
        }
    }
    Tree files = std::move(save).files();
    if (has_common_file) {
        files["common.pt"] = TorchSave().with_root(common);
    }
    return files;
}

Contents MegatronJob::contents(const Model& model) const {
    Contents all;
    const auto add = [&](const std::string& name, const Weight& weight) {
        all[name] = described(DType::BFloat16, weight.shape, weight.copy);
        if (optimizer != Optimizer::None && optimizer != Optimizer::Buckets) {
            all["optimizer.state." + name + ".fp32_param"] =
                described(DType::Float32, weight.shape, weight.master);
            add_moments(all, name, weight);
        }
    };
    for (const Weight& weight : model.weights) {
        add(weight.name, weight);
        if (stages > 1 && !weight.alias.empty()) {
            add(weight.alias, weight);
        }
    }
    return all;
}

}  // namespace ckptscope::test::sharded
