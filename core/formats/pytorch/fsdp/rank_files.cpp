#include "core/formats/pytorch/fsdp/rank_files.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "core/base/path.h"
#include "core/formats/pytorch/companions.h"
#include "core/formats/pytorch/fsdp/dtensor.h"
#include "core/formats/pytorch/ranks/gathered_weights.h"

namespace ckptscope::pytorch::fsdp {

namespace {

/// Which files a folder should have. Their names give the number of ranks.
struct World {
    /// "model", "optim" and "extra_state", as far as any rank has saved them.
    std::set<std::string> kinds;
    std::set<std::uint64_t> sizes;

    World(const Storage& storage, const std::string& folder) {
        static const RE2 of_a_rank(R"((model|optim|extra_state)_world_size_(\d{1,5})_rank_\d+\.pt)",
                                   RE2::Latin1);
        storage.visit(folder, [this](std::string_view name, Entry::Kind /*kind*/, bool /*is_link*/) {
            std::uint64_t size = 0;
            if (std::string kind; name.find("_world_size_") != std::string_view::npos &&
                                  RE2::FullMatch(name, of_a_rank, &kind, &size) && size > 0) {
                kinds.insert({kind, "model"});
                sizes.insert(size);
            }
            return true;
        });
    }

    std::vector<std::string> names_of(const std::string& kind, const std::string& folder) const {
        if (sizes.size() != 1) {
            throw sizes.empty()
                ? damaged(folder, "it has no files of ranks")
                : unsupported(
                      folder,
                      fmt::format(
                          "it has the files of jobs with {} and {} ranks, so it is unknown which is meant",
                          *sizes.begin(), *sizes.rbegin()),
                      "Move one job's files away.");
        }
        std::vector<std::string> names;
        for (std::uint64_t rank = 0; kinds.contains(kind) && rank < *sizes.begin(); ++rank) {
            names.push_back(fmt::format("{}_world_size_{}_rank_{}.pt", kind, *sizes.begin(), rank));
        }
        return names;
    }

    std::vector<RankSave::Wanted> files_of(const std::string& kind, std::string_view contents,
                                           const std::string& folder) const {
        std::vector<RankSave::Wanted> files;
        for (const std::string& name : names_of(kind, folder)) {
            files.push_back(
                {.path = join_path(folder, name), .position = {.data = files.size(), .contents = contents}});
        }
        return files;
    }
};

using Tensors = std::vector<std::pair<std::string, LocalTensor>>;

Tensors tensors_under(RankFile& file, Id dict, const std::string& scope) {
    Tensors tensors;
    for (const auto& [key, id] : file.entries(dict)) {
        if (std::optional<LocalTensor> tensor = LocalTensor::at(file, id)) {
            tensors.emplace_back(scope + key, *std::move(tensor));
        }
    }
    return tensors;
}

/// The state is named "KEY.SLOT".
struct OptimizerState {
    Tensors tensors;
    std::vector<std::vector<std::string>> groups;
    std::string step;

    static OptimizerState in(std::size_t /*rank*/, RankFile& file) {
        OptimizerState state;
        for (const auto& [key, id] : file.entries(file.at({"state"}))) {
            std::ranges::move(tensors_under(file, id, key + "."), std::back_inserter(state.tensors));
            state.step = key == "0" ? file.step_phrase(file.at(id, {"step"})) : state.step;
        }
        for (const Id group : file.items(file.at({"param_groups"}))) {
            std::ranges::transform(file.items(file.at(group, {"params"})),
                                   std::back_inserter(state.groups.emplace_back()),
                                   [&file](Id key) { return file.pickle().plain_text(key).value_or(""); });
        }
        return state;
    }
};

/// Rejects the files of another model, and copies of another rank's.
void reject_strays(std::vector<RankSave::Read<Tensors>>& ranks, RankSave& save) {
    save.keep_majority(ranks, [](const Tensors& tensors) {
        return fmt::format("has {}{}", count_of(tensors.size(), "tensor"),
                           tensors.empty() ? "" : " up to " + tensors.back().first);
    });
    std::vector<std::optional<std::uint64_t>> places(ranks.size());
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
        for (const auto& [name, tensor] :
             ranks[rank].contents ? std::span(*ranks[rank].contents) : std::span<Tensors::value_type>()) {
            if (tensor.sharding && element_count(tensor.sharding->mesh) == ranks.size()) {
                places[rank] = tensor.place_in_mesh;
            }
        }
    }
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
        if (const std::uint64_t place = places[rank].value_or(rank);
            place != rank && places[place] == place) {
            save.reject(ranks[rank], fmt::format("it has the pieces of rank {}", place));
        }
    }
}

class DTensorJoiner {
public:
    explicit DTensorJoiner(RankSave& save) : save_(&save) {}

    void add_model(const std::vector<RankSave::Read<Tensors>>& ranks) {
        const Tensors* first = first_of(ranks);
        if (first == nullptr) {
            throw Error(
                ranks.at(0).file->fault()->is_unreadable ? Error::Kind::Forbidden : Error::Kind::Damaged,
                *ranks[0].file->fault());
        }
        std::map<const Source*, std::string> names;
        for (const auto& [name, tensor] : *first) {
            if (const auto [stored, is_new] = names.emplace(tensor.local.pieces[0].source.get(), name);
                !is_new) {
                aliases_.emplace(name, stored->second);
            } else if (tensor.sharding) {
                parameters_.emplace_back(name, tensor.whole);
            }
        }
        for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
            for (const auto& [name, tensor] : ranks[rank].contents ? *ranks[rank].contents : *first) {
                if (!aliases_.contains(name)) {
                    ranks[rank].contents ? add(name, tensor)
                                         : add_lost(name, tensor, ranks[rank].file, rank, ranks.size());
                }
            }
        }
    }

    void add_optimizer(const std::vector<RankSave::Read<OptimizerState>>& ranks) {
        const OptimizerState* first = first_of(ranks);
        if (first == nullptr) {
            return;
        }
        const std::map<std::string, std::string> weights = weights_by_key(*first);
        std::map<std::string, std::vector<Variable>> flat;
        for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
            for (const auto& [stored, tensor] :
                 (ranks[rank].contents ? *ranks[rank].contents : *first).tensors) {
                const std::size_t dot = stored.rfind('.');
                const auto weight = weights.find(stored.substr(0, dot));
                const std::string name = slot_name(
                    weight != weights.end() ? weight->second : stored.substr(0, dot), stored.substr(dot + 1));
                if (!ranks[rank].contents) {
                    add_lost(name, tensor, ranks[rank].file, rank, ranks.size());
                } else if (is_a_flat_shard(tensor)) {
                    flat[name].push_back(tensor.local);
                } else {
                    add(name, tensor);
                }
            }
        }
        for (const auto& [name, shards] : flat) {
            save_->add_end_to_end(name, shards);
        }
    }

    void finish() && {
        save_->finish_joins();
        std::vector<Variable>& variables = save_->checkpoint().variables;
        for (const auto& [alias, name] : aliases_) {
            Variable twin = *std::ranges::find(variables, name, &Variable::name);
            twin.name = alias;
            variables.push_back(std::move(twin));
        }
    }

private:
    template <typename Contents>
    static const Contents* first_of(const std::vector<RankSave::Read<Contents>>& ranks) {
        const auto found =
            std::ranges::find_if(ranks, [](const auto& rank) { return rank.contents.has_value(); });
        return found != ranks.end() ? &*found->contents : nullptr;
    }

    /// FSDP 1 flattens the parameters, and its optimizer has plain shards of those.
    bool is_a_flat_shard(const LocalTensor& tensor) const {
        return !tensor.sharding && tensor.whole.size() == 1 && !parameters_.empty();
    }

    void add(const std::string& name, const LocalTensor& tensor) {
        save_->add(name, tensor.whole, tensor.local, tensor.box);
    }

    /// A mesh of all ranks has them in row-major order.
    void add_lost(const std::string& name, const LocalTensor& like, const FilePtr& file, std::uint64_t rank,
                  std::uint64_t ranks) {
        if (like.sharding && element_count(like.sharding->mesh) == ranks) {
            const Box box = like.sharding->box_of(like.whole, unflatten(rank, like.sharding->mesh));
            save_->add(name, like.whole, lost_tensor(file, like.local, box.shape), box);
        }
    }

    /// With one group, the keys are the positions of the model's DTensors. None unless all shapes agree with
    /// that.
    std::map<std::string, std::string> weights_by_key(const OptimizerState& state) {
        if (state.groups.size() != 1) {
            return {};
        }
        const std::vector<std::string>& keys = state.groups[0];
        if (keys.size() + 1 == parameters_.size()) {
            tie_head();
        }
        std::map<std::string, std::string> weights;
        std::map<std::string, Shape> shapes;
        for (std::size_t position = 0; keys.size() == parameters_.size() && position < keys.size();
             ++position) {
            weights.emplace(keys[position], parameters_[position].first);
            shapes.emplace(keys[position], parameters_[position].second);
        }
        const bool all_fit = std::ranges::all_of(state.tensors, [&](const auto& slot) {
            const auto shape = shapes.find(slot.first.substr(0, slot.first.rfind('.')));
            return shape != shapes.end() && !is_a_flat_shard(slot.second) &&
                   (!slot.second.sharding || slot.second.whole == shape->second);
        });
        return all_fit ? weights : std::map<std::string, std::string>();
    }

    /// A state dict that was moved to the CPU has a tied head as a tensor of its own.
    void tie_head() {
        const auto named = [this](std::string_view ending) {
            return std::ranges::find_if(parameters_,
                                        [ending](const auto& each) { return each.first.ends_with(ending); });
        };
        const auto embedding = named("embed_tokens.weight");
        if (const auto head = named("lm_head.weight"); head != parameters_.end() &&
                                                       embedding != parameters_.end() &&
                                                       head->second == embedding->second) {
            save_->checkpoint().tied_apart.push_back({embedding->first, head->first});
            parameters_.erase(head);
        }
    }

    RankSave* save_;
    /// The model's DTensors in order, a tied one once.
    std::vector<std::pair<std::string, Shape>> parameters_;
    std::map<std::string, std::string> aliases_;
};

}  // namespace

bool has_rank_files(const Storage& storage, const std::string& folder) {
    return !World(storage, folder).sizes.empty();
}

bool has_optimizer_files(const Storage& storage, const std::string& folder) {
    return World(storage, folder).kinds.contains("optim");
}

std::optional<std::string> flaw_in_ranks(const Storage& storage, const std::string& folder) {
    const World world(storage, folder);
    std::optional<std::string> flaw;
    for (const std::string& kind : world.kinds) {
        flaw = flaw ? flaw : flaw_in_rank_files(storage, folder, world.names_of(kind, folder));
    }
    return flaw;
}

void read_rank_files(const std::string& folder, RankSave& save) {
    const World world(save.storage(), folder);
    const std::vector<RankSave::Wanted> models = world.files_of("model", "model", folder);
    const std::vector<RankSave::Wanted> optimizers = world.files_of("optim", "optimizer states", folder);
    const std::vector<RankSave::Wanted> others =
        world.files_of("extra_state", "schedule and random state", folder);
    DTensorJoiner joiner(save);
    auto weights = save.read(models, [](std::size_t /*rank*/, RankFile& file) {
        return tensors_under(file, file.pickle().root, "");
    });
    reject_strays(weights, save);
    joiner.add_model(weights);
    auto states = save.read(optimizers, &OptimizerState::in);
    save.keep_majority(states, &OptimizerState::step);
    joiner.add_optimizer(states);
    std::move(joiner).finish();
    save.add_companions(others);
    Checkpoint& checkpoint = save.checkpoint();
    checkpoint.facts.push_back({.name = "Data ranks", .value = grouped(models.size())});
    if (const FilePtr& last = checkpoint.shards.back(); !others.empty() && last->fault() == nullptr) {
        save.describe(Extent::whole(last), {"rng"});
    }
    const auto origin = std::make_shared<RankOrigin>();
    std::ranges::transform(optimizers, std::inserter(origin->optimizer_files, origin->optimizer_files.end()),
                           &RankSave::Wanted::path);
    if (const std::string configs = join_path(folder, "huggingface"); save.storage().is_folder(configs)) {
        origin->model_folder = configs;
        checkpoint.documents = configs_in(save.storage(), configs);
        add_gathered_weights(save.storage(), checkpoint, *origin, save.job());
    }
    save.finish(origin);
}

}  // namespace ckptscope::pytorch::fsdp
