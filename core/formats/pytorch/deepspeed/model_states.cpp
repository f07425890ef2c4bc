#include "core/formats/pytorch/deepspeed/model_states.h"

#include <fmt/format.h>

#include <cmath>
#include <ranges>

#include "core/base/natural_order.h"
#include "core/base/path.h"
#include "core/formats/pytorch/ranks/flat_source.h"
#include "core/formats/pytorch/ranks/gathered_weights.h"
#include "core/formats/view_source.h"
#include "core/model/source/variable_reader.h"

namespace ckptscope::pytorch::deepspeed {

namespace {

constexpr std::string_view kTiedScope = "tied_modules.";

struct ModelStates {
    /// Without the empty placeholders of stage 3.
    std::vector<Variable> module;
    std::map<std::string, Variable> fragments;
    std::string step;
};

ModelStates model_states_in(RankFile& file, bool cuts_parameters) {
    ModelStates states{.module = file.tensors_in(file.at({"module"})),
                       .step = file.step_phrase(file.at({"global_steps"}))};
    if (cuts_parameters) {
        std::erase_if(states.module, [](const Variable& tensor) { return tensor.shape == Shape{0}; });
        for (Variable& fragment : file.tensors_in(file.at({"frozen_param_fragments"}))) {
            const std::string name = fragment.name;
            states.fragments.emplace(name, std::move(fragment));
        }
    }
    return states;
}

class ModelStatesJoiner {
public:
    ModelStatesJoiner(const Tag& tag, RankSave& save) : tag_(&tag), save_(&save) {
        for (const Stage& stage : tag.stages) {
            for (const Parameter& parameter : stage.groups | std::views::join) {
                trained_.insert(parameter.name);
            }
        }
        for (const Stage& stage : tag.stages) {
            for (const auto& [alias, name] : stage.ties) {
                const auto& [from, to] =
                    trained_.contains(alias) ? std::pair(name, alias) : std::pair(alias, name);
                if (!trained_.contains(from) && (trained_.contains(to) || tag.cuts_parameters)) {
                    aliases_.emplace(from, to);
                }
            }
        }
    }

    void add_stage(std::uint64_t stage, RankOrigin& origin) {
        std::vector<RankSave::Wanted> files;
        for (std::uint64_t rank = 0; rank < tag_->writers_of_model_states(); ++rank) {
            files.push_back({.path = join_path(tag_->folder, tag_->model_states(stage, rank)),
                             .position = {.data = tag_->cuts_parameters ? std::optional(rank) : std::nullopt,
                                          .pipeline = tag_->pipeline_stage(stage),
                                          .contents = "model states"}});
            origin.counting_files.insert(files.back().path);
        }
        auto ranks = save_->read(files, [this](std::size_t /*rank*/, RankFile& file) {
            return model_states_in(file, tag_->cuts_parameters);
        });
        save_->keep_majority(ranks, &ModelStates::step);
        if (RankSave::Read<ModelStates>& first = ranks[0]; first.contents && tag_->is_pipeline) {
            step_ = step_.value_or(first.contents->step);
            if (first.contents->step != step_) {
                save_->reject(
                    first, fmt::format("it {}, and the first stage's file {}", first.contents->step, *step_));
            }
        }
        for (const Parameter& frozen :
             tag_->cuts_parameters ? tag_->stages[stage].frozen : std::vector<Parameter>()) {
            add_frozen(frozen, ranks);
        }
        for (const auto& [file, states] : ranks) {
            for (const Variable& tensor : states ? states->module : std::vector<Variable>()) {
                add_tensor(tensor);
            }
        }
    }

    void add_layers() {
        std::map<std::string, std::optional<std::uint64_t>, decltype(&natural_less)> names(natural_less);
        for (const auto& [name, stage] : tag_->layer_files()) {
            names.emplace(name, tag_->pipeline_stage(stage));
        }
        for (const std::shared_ptr<const Listing> listing = save_->storage().list(tag_->folder);
             const Entry& entry : *listing) {
            if (layer_of_file(entry.name)) {
                names.try_emplace(entry.name);
            }
        }
        std::vector<RankSave::Wanted> files;
        files.reserve(names.size());
        for (const auto& [name, stage] : names) {
            files.push_back({.path = join_path(tag_->folder, name),
                             .position = {.pipeline = stage, .contents = "layer"}});
        }
        for (const auto& [file, tensors] : save_->read(files, [](std::size_t /*index*/, RankFile& layer) {
                 return layer.tensors_in(layer.pickle().root);
             })) {
            for (Variable tensor : tensors.value_or(std::vector<Variable>())) {
                tensor.name = fmt::format("{}.{}", layer_of_file(file->name()).value_or(0), tensor.name);
                trained_.contains(tensor.name) ? add_tensor(tensor) : unclaimed_.push_back(tensor);
            }
        }
    }

    void finish() && {
        save_->finish_joins();
        std::vector<Variable>& variables = save_->checkpoint().variables;
        std::map<std::string, std::size_t> indexes;
        for (const Variable& variable : variables) {
            indexes.emplace(variable.name, indexes.size());
        }
        for (const auto& [alias, name] : aliases_) {
            if (const auto stored = indexes.find(name);
                stored != indexes.end() && indexes.emplace(alias, variables.size()).second) {
                Variable twin = variables[stored->second];
                twin.name = alias;
                variables.push_back(std::move(twin));
            }
        }
        for (const Variable& copy : copies_) {
            const auto alias = aliases_.find(copy.name);
            const auto weight = indexes.find(alias != aliases_.end() ? alias->second : copy.name);
            if (weight != indexes.end() && !add_working_copy(variables[weight->second], copy)) {
                add_variable_error(save_->checkpoint().findings, tag_->folder, copy.name,
                                   "its working copy has another shape than its master");
            }
        }
        find_tied_layers(variables, indexes);
    }

private:
    void add_tensor(const Variable& tensor) {
        trained_.contains(tensor.name) || aliases_.contains(tensor.name) ? copies_.push_back(tensor)
                                                                         : save_->add(tensor);
    }

    void add_frozen(const Parameter& frozen, const std::vector<RankSave::Read<ModelStates>>& ranks) {
        const std::uint64_t count = element_count(frozen.shape);
        const std::uint64_t share = (count + ranks.size() - 1) / ranks.size();
        const auto fragment_of = [&frozen](const RankSave::Read<ModelStates>& rank) -> const Variable* {
            return rank.contents && rank.contents->fragments.contains(frozen.name)
                       ? &rank.contents->fragments.at(frozen.name)
                       : nullptr;
        };
        const auto first = std::ranges::find_if(ranks, fragment_of);
        if (first == ranks.end()) {
            return;
        }
        const Variable& like = *fragment_of(*first);
        std::vector<Variable> fragments;
        for (const RankSave::Read<ModelStates>& rank : ranks) {
            const Variable* own = fragment_of(rank);
            if (rank.contents && (own == nullptr || own->count() != share || own->dtype != like.dtype ||
                                  !is_numeric(like.dtype))) {
                const Finding why = Finding::unread(
                    {.file = rank.file->path(),
                     .cause = "its piece of this frozen parameter has an unexpected size or dtype"});
                save_->add(frozen.name, frozen.shape, like, Box::whole(frozen.shape)).reject(why);
                return;
            }
            fragments.push_back(own != nullptr ? *own : lost_tensor(rank.file, like, {share}));
            if (own != nullptr && fragments.size() * share > count) {
                save_->checkpoint().padded.push_back(own->pieces[0].source->extents().at(0));
            }
        }
        Variable variable = variable_over(
            flat_source(std::make_shared<const FlatTensors>(fragments), {.count = count, .share = share}),
            like.dtype, frozen.shape);
        variable.name = frozen.name;
        save_->add(variable);
    }

    /// A layer file calls `tied_modules.embed.weight` just `weight`, so only shapes and values show whose it
    /// is.
    void find_tied_layers(std::vector<Variable>& variables,
                          const std::map<std::string, std::size_t>& indexes) {
        const auto key_of = [](std::string_view name) { return name.substr(name.find('.') + 1); };
        std::vector<std::size_t> tied;
        for (const std::string& name : trained_) {
            if (name.starts_with(kTiedScope) && indexes.contains(name)) {
                tied.push_back(indexes.at(name));
            }
        }
        for (const Variable& tensor : unclaimed_) {
            std::vector<std::size_t> fitting = tied;
            std::erase_if(fitting, [&](std::size_t index) {
                return key_of(key_of(variables[index].name)) != key_of(tensor.name) ||
                       variables[index].shape != tensor.shape;
            });
            const auto alike = std::ranges::count_if(unclaimed_, [&](const Variable& other) {
                return key_of(other.name) == key_of(tensor.name) && other.shape == tensor.shape;
            });
            if (fitting.size() > 1 || alike > 1) {
                std::erase_if(fitting,
                              [&](std::size_t index) { return !is_close(variables[index], tensor); });
            }
            if (fitting.empty() || !add_working_copy(variables[fitting[0]], tensor)) {
                variables.push_back(tensor);
            }
        }
        for (const std::size_t index : tied) {
            if (!tag_->is_universal && variables[index].working_copies.empty()) {
                add_error(save_->checkpoint().findings, tag_->folder,
                          fmt::format("a layer file with {} is missing, or holds other values",
                                      variables[index].name));
            }
        }
    }

    /// A copy that is stale or NaN still counts, while a frozen layer of the same shape is unrelated.
    bool is_close(const Variable& master, const Variable& copy) const {
        constexpr std::uint64_t kSampled = 256;
        if (copy.count() == 0 || !is_numeric(copy.dtype)) {
            return true;
        }
        ReadContext context(save_->job(), Checksums::Ignore);
        const Box box = next_box(Box::whole(copy.shape), 0, std::min(copy.count(), kSampled));
        try {
            const Values exact = read_box(master, box, context);
            const Values stored = read_box(copy, box, context);
            double distance = 0;
            double size = 0;
            for (std::size_t index = 0; index < stored.size(); ++index) {
                if (const double value = stored.number(index); std::isfinite(value)) {
                    distance += std::abs(value - exact.number(index));
                    size += std::abs(value);
                }
            }
            return distance <= size / 2;
        } catch (const Error&) {
            return true;  // The master is lost, and that is reported.
        }
    }

    const Tag* tag_;
    RankSave* save_;
    std::set<std::string> trained_;
    std::map<std::string, std::string> aliases_;
    std::vector<Variable> copies_;
    std::optional<std::string> step_;
    /// The layers' tensors that are no trained parameter by their names.
    std::vector<Variable> unclaimed_;
};

}  // namespace

void join_model_states(const Tag& tag, RankSave& save, RankOrigin& origin) {
    ModelStatesJoiner joiner(tag, save);
    for (std::uint64_t stage = 0; stage < tag.stages.size(); ++stage) {
        joiner.add_stage(stage, origin);
    }
    if (tag.is_pipeline) {
        joiner.add_layers();
    }
    std::move(joiner).finish();
}

}  // namespace ckptscope::pytorch::deepspeed
