#include "tests/support/verl_saves.h"

#include <fmt/format.h>

#include "tests/support/builders.h"

namespace ckptscope::test::sharded {
namespace {

class VerlRank {
public:
    VerlRank(const VerlJob& job, std::uint64_t rank) : job_(&job), rank_(rank), place_(job.mesh.size()) {
        for (std::size_t axis = place_.size(); axis-- > 0; rank /= job.mesh[axis]) {
            place_[axis] = rank % job.mesh[axis];
        }
    }

    std::string model_file(const Model& model) && {
        pt::Pairs tensors;
        pt::Pairs aliases;
        for (const Weight& weight : model.weights) {
            tensors.emplace_back(weight.name, weight.kind == Weight::Kind::Buffer
                                                  ? file_.floats(weight.master)
                                                  : dtensor(weight.shape, weight.master));
            if (!weight.alias.empty()) {
                aliases.emplace_back(weight.alias, tensors.back().second);
            }
        }
        tensors.insert(tensors.end(), aliases.begin(), aliases.end());
        return file_.with_root(ordered_dict(tensors));
    }

    std::string optimizer_file(const Model& model) && {
        std::vector<std::string> states;
        std::vector<std::string> keys;
        for (const Weight& weight : model.weights) {
            const auto slot = [&](const Numbers& values) {
                const std::uint64_t share = (values.size() + job_->mesh[0] - 1) / job_->mesh[0];
                return job_->is_fsdp1 ? file_.floats(cut(values, {values.size()}, {{rank_ * share}, {share}}))
                                      : dtensor(weight.shape, values);
            };
            if (weight.kind == Weight::Kind::Trained) {
                keys.push_back(pt::number(states.size()));
                states.push_back(pickled_dict({{"step", file_.scalar(weight.step)},
                                               {"exp_avg", slot(weight.exp_avg)},
                                               {"exp_avg_sq", slot(weight.exp_avg_sq)}}));
            }
        }
        return file_.with_root(pickled_dict(
            {{"state", by_position(states)},
             {"param_groups", pt::list({pickled_dict({{"lr", real(0.01)}, {"params", pt::list(keys)}})})}}));
    }

private:
    std::string mesh() {
        const std::string module = "torch.distributed.device_mesh";
        const Numbers ranks = counting(element_count(job_->mesh));
        std::vector<std::string> axes;
        std::vector<std::string> place;
        for (std::size_t axis = 0; axis < place_.size(); ++axis) {
            axes.push_back(pt::object(module, "_FlatLayout", {{"shape", pt::numbers({job_->mesh[axis]})}}));
            place.push_back(pt::number(place_[axis]));
        }
        if (job_->has_old_mesh) {
            return pt::object(module, "DeviceMesh",
                              {{"mesh", file_.tensor(DType::Float32, job_->mesh, ranks)},
                               {"_coordinate_on_dim", pt::list(place)}});
        }
        return pt::object(module, "DeviceMesh",
                          {{"_layout", pt::object(module, "_MeshLayout", {{"axes", pt::list(axes)}})},
                           {"_rank_map", file_.floats(ranks)},
                           {"_coordinate_on_dim", pt::numbers(place_)}});
    }

    std::string dtensor(const Shape& shape, const Numbers& values) {
        const std::size_t dim = job_->dim < shape.size() ? job_->dim : 0;
        Box box = Box::whole(shape);
        std::vector<std::string> placements;
        for (std::size_t axis = 0; axis < place_.size(); ++axis) {
            const bool cuts = job_->placements[axis] != "Replicate";
            placements.push_back(pt::object("torch.distributed.tensor.placement_types",
                                            job_->placements[axis],
                                            cuts ? pt::Pairs{{"dim", pt::number(dim)}} : pt::Pairs()));
            if (cuts) {
                const std::uint64_t share = (box.shape[dim] + job_->mesh[axis] - 1) / job_->mesh[axis];
                const std::uint64_t first = std::min(place_[axis] * share, box.shape[dim]);
                box.start[dim] += first;
                box.shape[dim] = std::min(share, box.shape[dim] - first);
            }
        }
        mesh_ = mesh_.empty() ? mesh() : mesh_;
        const std::string local =
            file_.tensor(DType::Float32, box.shape, padded(cut(values, shape, box), 0, box.count() + 2));
        const std::string spec = pt::object("torch.distributed.tensor._dtensor_spec", "DTensorSpec",
                                            {{"mesh", mesh_}, {"placements", pt::list(placements)}});
        return fmt::format(
            "ctorch._tensor\n_rebuild_from_type_v2\n(ctorch._utils\n_rebuild_wrapper_subclass\n{0}"
            "({0}{1}{2}{3}{4}t(N{5}ttR",
            "ctorch.distributed.tensor\nDTensor\n", torch_dtype(DType::Float32), torch_size(shape),
            pt::numbers(shape.size() == 2 ? Index{shape[1], 1} : Index{1}), pt::number(0),
            pickled_dict({{"_local_tensor", local}, {"_spec", spec}}));
    }

    const VerlJob* job_;
    std::uint64_t rank_;
    Index place_;
    TorchSave file_;
    std::string mesh_;
};

}  // namespace

Model llama_model(std::uint64_t step) {
    return {step,
            {{.name = "model.embed_tokens.weight", .shape = {7, 3}, .alias = "lm_head.weight"},
             {"model.inv_freq", {3}, Weight::Kind::Buffer},
             {"model.q_proj.weight", {4, 5}},
             {"model.k_proj.weight", {4, 5}},
             {"model.norm.weight", {2}}}};
}

Tree VerlJob::role(const Model& model) const {
    const std::uint64_t world = element_count(mesh);
    Tree files = {{"fsdp_config.json",
                   fmt::format(R"({{"FSDP_version": {}, "world_size": {}}})", is_fsdp1 ? 1 : 2, world)},
                  {"huggingface/config.json", R"({"model_type": "llama", "tie_word_embeddings": true})"}};
    for (std::uint64_t rank = 0; rank < world; ++rank) {
        const std::string ending = fmt::format("_world_size_{}_rank_{}.pt", world, rank);
        files["model" + ending] = VerlRank(*this, rank).model_file(model);
        files["extra_state" + ending] = TorchSave().with_root(
            pickled_dict({{"lr_scheduler", pickled_dict({{"last_epoch", pt::number(model.updates)}})}}));
        if (has_optimizer) {
            files["optim" + ending] = VerlRank(*this, rank).optimizer_file(model);
        }
    }
    return files;
}

Tree VerlJob::save(const Model& model) const {
    Tree files = below("actor", role(model));
    files["data.pt"] = TorchSave().with_root(pickled_dict({{"_num_yielded", pt::number(model.updates)}}));
    return files;
}

Contents VerlJob::contents(const Model& model) const {
    Contents all;
    for (const Weight& weight : model.weights) {
        all[weight.name] = described(DType::Float32, weight.shape, weight.master);
        if (!weight.alias.empty()) {
            all[weight.alias] = all[weight.name];
        }
        if (has_optimizer && weight.kind == Weight::Kind::Trained) {
            add_moments(all, weight.name, weight);
            all["optimizer.state." + weight.name + ".step"] = described(DType::Float32, {}, {weight.step});
        }
    }
    return all;
}

}  // namespace ckptscope::test::sharded
