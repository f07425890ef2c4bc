#include "core/formats/pytorch/deepspeed/tag.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <ranges>

#include "core/base/limits.h"
#include "core/base/natural_order.h"
#include "core/base/path.h"
#include "core/formats/pytorch/ranks/rank_file.h"

namespace ckptscope::pytorch::deepspeed {

namespace {

/// The names in a tag's folder, by kind. The ranks' files are in the order of their numbers.
struct TagListing {
    std::vector<std::string> model_states;
    std::vector<std::string> optimizer_states;
    bool has_parameter_folders = false;
    std::optional<std::string> obstacle;

    TagListing(const Storage& storage, const std::string& folder) {
        static const RE2 of_model(R"((?:zero_pp_rank_\d+_)?mp_rank_\d+_model_states\.pt)", RE2::Latin1);
        static const RE2 of_optimizer(R"((?:bf16_)?zero_pp_rank_\d+_mp_rank_\d+_optim_states\.pt)",
                                      RE2::Latin1);
        static const RE2 of_a_slice(R"(layer_\d+-model_\d+-model_states\.pt)", RE2::Latin1);
        static const RE2 of_experts(R"((?:layer_\d+_)?expert_\d+_.*|expp_rank_.*)", RE2::Latin1);
        for (const std::shared_ptr<const Listing> listing = storage.list(folder);
             const Entry& entry : *listing) {
            if (RE2::FullMatch(entry.name, of_model)) {
                model_states.push_back(entry.name);
            } else if (RE2::FullMatch(entry.name, of_optimizer)) {
                optimizer_states.push_back(entry.name);
            } else if (RE2::FullMatch(entry.name, of_a_slice)) {
                obstacle = fmt::format("it was saved with tensor parallelism ({})", entry.name);
            } else if (RE2::FullMatch(entry.name, of_experts)) {
                obstacle = fmt::format("it has experts in files of their own ({})", entry.name);
            } else if (entry.name == "offloaded_tensors") {
                obstacle = "it was saved with NVMe offload (offloaded_tensors)";
            }
            has_parameter_folders = has_parameter_folders || (entry.name == "zero" && entry.is_folder());
        }
        std::ranges::sort(model_states, natural_less);
        std::ranges::sort(optimizer_states, natural_less);
    }
};

std::vector<Parameter> parameters_in(const RankFile& file, Id shapes) {
    std::vector<Parameter> parameters;
    std::uint64_t total = 0;
    for (auto& [name, id] : file.entries(shapes)) {
        std::optional<Shape> shape = size_at(file.pickle(), id);
        if (!shape || !is_possible(*shape) || !is_possible({total + element_count(*shape)})) {
            throw damaged(file.path(), fmt::format("the shape of {} makes no sense", name));
        }
        total += element_count(*shape);
        parameters.push_back({.name = std::move(name), .shape = *std::move(shape)});
    }
    return parameters;
}

Stage stage_in(const RankFile& file) {
    Stage stage{.frozen = parameters_in(file, file.at({"frozen_param_shapes"}))};
    std::size_t count = 0;
    for (const Id group : file.items(file.at({"param_shapes"}))) {
        count += stage.groups.emplace_back(parameters_in(file, group)).size();
        if (count > file.pickle().values.size()) {
            throw damaged(file.path(), "it lists the same parameters over and over");
        }
    }
    for (const auto& [alias, name] : file.entries(file.at({"shared_params"}))) {
        stage.ties.emplace_back(alias, file.pickle().text(name).value_or(""));
    }
    return stage;
}

/// Calls `take` for the first of the files that is sound. Returns the first one's damage if none is.
std::optional<Error> take_first_sound(const Storage& storage, const std::string& folder,
                                      const std::vector<std::string>& names, JobContext& job,
                                      const std::function<void(const FilePtr&, const RankFile&)>& take) {
    std::optional<Error> first;
    for (const std::string& name : names) {
        try {
            const FilePtr file = storage.file(join_path(folder, name));
            take(file, RankFile(file, job));
            return std::nullopt;
        } catch (const Error& error) {
            first = first.value_or(error);
        }
    }
    return first;
}

void take_lead(Tag& tag, const FilePtr& file, const RankFile& states) {
    const std::uint64_t ranks = states.count(states.at({"dp_world_size"})).value_or(1);
    const std::uint64_t stages = states.count(states.at({"mp_world_size"})).value_or(1);
    if (ranks == 0 || stages == 0 || std::max(ranks, stages) > limits::kShards ||
        ranks * stages > limits::kShards) {
        throw damaged(file->path(), "it gives an impossible number of ranks");
    }
    tag.lead = file;
    tag.ranks = ranks;
    tag.stages.resize(stages);
    tag.step = states.count(states.at({"global_steps"}));
    tag.cuts_parameters = file->name().starts_with("zero_pp_rank");
    tag.is_pipeline = states.pickle().as<pickle::None>(states.at({"module"})) != nullptr;
    tag.has_schedule = !states.entries(states.at({"lr_scheduler"})).empty();
    tag.has_zero = !states.items(states.at({"param_shapes"})).empty();
    tag.prefix = states.is_true(states.at({"ds_config", "bf16", "enabled"})) ? "bf16_" : "";
}

/// With MiCS or sequence parallelism, the optimizer is shared among another number of ranks than the data. A
/// stray file of another job gives another number too, but then the other files do not fit it.
void take_partition_count(Tag& tag, const RankFile& states, const std::string& last_file) {
    static const RE2 numbered(R"(pp_rank_(\d+))", RE2::Latin1);
    std::uint64_t last = UINT64_MAX;
    RE2::PartialMatch(last_file, numbered, &last);
    const std::uint64_t count = partition_count_in(states).value_or(0);
    if (last < count && count <= limits::kShards / tag.stages.size() &&
        (tag.ranks % count == 0 || last >= tag.ranks)) {
        tag.ranks = count;
    }
}

}  // namespace

Tag Tag::read(const Storage& storage, const std::string& folder, JobContext& job) {
    const TagListing listing(storage, folder);
    Tag tag{.folder = folder,
            .is_universal = listing.has_parameter_folders && listing.optimizer_states.empty(),
            .obstacle = listing.obstacle};
    if (listing.model_states.empty()) {
        throw damaged(folder,
                      "it has no file of model states, such as mp_rank_00_model_states.pt, and only that "
                      "names the parameters",
                      "In a job on several machines, each machine may have only its own ranks. Copy their "
                      "files to one place.");
    }
    if (const std::optional<Error> error = take_first_sound(storage, folder, listing.model_states, job,
                                                            std::bind_front(take_lead, std::ref(tag)))) {
        throw Error(*error);
    }
    if (!listing.optimizer_states.empty()) {
        tag.prefix = listing.optimizer_states[0].starts_with("bf16_") ? "bf16_" : "";
        take_first_sound(storage, folder, listing.optimizer_states, job,
                         [&](const FilePtr& /*file*/, const RankFile& states) {
                             take_partition_count(tag, states, listing.optimizer_states.back());
                         });
    }
    for (std::uint64_t stage = 0; stage < tag.stages.size(); ++stage) {
        std::vector<std::string> names;
        names.reserve(tag.writers_of_model_states());
        for (std::uint64_t rank = 0; rank < tag.writers_of_model_states(); ++rank) {
            names.push_back(tag.model_states(stage, rank));
        }
        take_first_sound(storage, folder, names, job, [&](const FilePtr& /*file*/, const RankFile& states) {
            tag.stages[stage] = stage_in(states);
        });
    }
    if (!tag.obstacle && tag.stages.size() > 1 && !tag.is_pipeline) {
        tag.obstacle = fmt::format(
            "it was saved with tensor parallelism ({} mp_rank files, and no layer files)", tag.stages.size());
    } else if (!tag.obstacle && !tag.has_zero) {
        tag.obstacle = "it was saved without ZeRO, so the model states hold the optimizer itself";
    }
    return tag;
}

std::string Tag::model_states(std::uint64_t stage, std::uint64_t rank) const {
    return fmt::format("{}mp_rank_{:02}_model_states.pt",
                       cuts_parameters ? fmt::format("zero_pp_rank_{}_", rank) : "", stage);
}

std::string Tag::optimizer_states(std::uint64_t stage, std::uint64_t rank) const {
    return fmt::format("{}zero_pp_rank_{}_mp_rank_{:02}_optim_states.pt", prefix, rank, stage);
}

std::map<std::string, std::uint64_t> Tag::layer_files() const {
    std::map<std::string, std::uint64_t> files;
    for (std::uint64_t stage = 0; is_pipeline && !is_universal && !obstacle && stage < stages.size();
         ++stage) {
        for (const Parameter& parameter : stages[stage].groups | std::views::join) {
            if (const auto layer = parse_number<std::uint64_t>(
                    std::string_view(parameter.name).substr(0, parameter.name.find('.')))) {
                files.emplace(fmt::format("layer_{:02}-model_states.pt", *layer), stage);
            }
        }
    }
    return files;
}

std::string Tag::universal_file(std::string_view parameter, std::string_view state) {
    // A name from a file must not lead out of the folder.
    return fmt::format("zero/{}/{}.pt", is_plain_name(parameter) ? parameter : "(invalid name)", state);
}

std::optional<std::uint64_t> partition_count_in(const RankFile& optimizer_states) {
    const Id id = optimizer_states.at({"optimizer_state_dict", "partition_count"});
    return optimizer_states.count(optimizer_states.items(id).empty() ? id : optimizer_states.items(id)[0]);
}

std::optional<std::uint64_t> layer_of_file(std::string_view name) {
    static const RE2 of_a_layer(R"(layer_(\d+)-model_states\.pt)", RE2::Latin1);
    std::uint64_t layer = 0;
    return RE2::FullMatch(name, of_a_layer, &layer) ? std::optional(layer) : std::nullopt;
}

std::optional<std::string> flaw_in(const Storage& storage, const Tag& tag) {
    std::vector<std::string> names;
    for (const auto& [name, stage] : tag.layer_files()) {
        names.push_back(name);
    }
    for (std::uint64_t stage = 0; stage < tag.stages.size(); ++stage) {
        for (std::uint64_t rank = 0; rank < tag.ranks; ++rank) {
            if (rank < tag.writers_of_model_states()) {
                names.push_back(tag.model_states(stage, rank));
            }
            if (tag.has_zero && !tag.is_universal) {
                names.push_back(tag.optimizer_states(stage, rank));
            }
        }
        for (const Parameter& parameter : tag.stages[stage].groups | std::views::join) {
            for (const std::string_view state :
                 std::span(kUniversalStates).first(tag.is_universal ? kUniversalStates.size() : 0)) {
                names.push_back(Tag::universal_file(parameter.name, state));
            }
        }
    }
    if (tag.is_universal) {
        names.emplace_back(kUniversalOptimizer);
    }
    return flaw_in_rank_files(storage, tag.folder, names);
}

}  // namespace ckptscope::pytorch::deepspeed
