#include "core/formats/pytorch/save_parts.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <ranges>
#include <set>

#include "core/base/natural_order.h"
#include "core/base/path.h"
#include "core/codec/sniff.h"
#include "core/formats/endings.h"
#include "core/formats/pytorch/companions.h"
#include "core/formats/pytorch/dcp_format.h"
#include "core/formats/pytorch/dcp_metadata.h"
#include "core/formats/pytorch/deepspeed/folders.h"
#include "core/formats/pytorch/parameter_order.h"
#include "core/formats/pytorch/roles.h"
#include "core/formats/pytorch/trainer_state.h"
#include "core/formats/pytorch/weights_format.h"
#include "core/formats/save_files.h"
#include "core/model/checkpoint/other_values.h"
#include "core/model/checkpoint/parts.h"

namespace ckptscope::pytorch {
namespace {

using PartRole = SavePart::Role;

/// The role of the part at this path within a save's folder, if it has a name that a trainer uses.
std::optional<PartRole> role_by_name(std::string_view name) {
    static const std::array<std::pair<RE2, PartRole>, 4> patterns = {{
        {R"(optimizer(?:_\d+)?(?:/.*|\.(?:pt|pth|bin|safetensors|msgpack)))", PartRole::Optimizer},
        {R"(pytorch_model_fsdp(?:_0/.*|\.bin))", PartRole::Copy},
        {R"((?:pytorch_)?model_(?:fsdp_)?\d+(?:/.*|\.safetensors|\.bin))", PartRole::Model},
        {R"((?:scheduler|scaler|rng_state|random_states|sampler|dl_state_dict|training_args|custom_checkpoint)(?:_\d+)?\.(?:pt|pth|bin|pkl))",
         PartRole::TrainerState},
    }};
    const auto* const found =
        std::ranges::find_if(patterns, [name](const auto& each) { return RE2::FullMatch(name, each.first); });
    return found != patterns.end() ? std::optional(found->second) : std::nullopt;
}

/// Guesses the role of a checkpoint in a save's folder whose name no known trainer uses.
PartRole role_by_words(std::string_view name) {
    static const RE2 average("(?i)(?:^|[/._-])(?:ema|swa)(?:$|[/._-])", RE2::Latin1);
    static const RE2 optimizer("(?i)optim|(?:^|[/._-])opt(?:$|[/._-])", RE2::Latin1);
    static const RE2 state("(?i)sched|rng|random|scaler|args|sampler|dataloader|meta", RE2::Latin1);
    if (RE2::PartialMatch(name, optimizer)) {
        return PartRole::Optimizer;
    }
    if (RE2::PartialMatch(name, average)) {
        return PartRole::Average;
    }
    return RE2::PartialMatch(name, state) ? PartRole::TrainerState : PartRole::Model;
}

/// Names such as `data.bin` are given to all sorts of files.
bool is_a_checkpoint(const Storage& storage, const std::string& path) {
    return is_index_name(path) || ends_with_any(path, {kSafetensorsSuffix, ".pt", ".pth", ".ckpt"}) ||
           (has_weights_suffix(path) && is_torch_file(storage.file(path)));
}

bool is_of_a_dcp(std::string_view name) {
    return base_name(name) == kDcpMetadataName || name.ends_with(kDcpDataSuffix);
}

/// The paths that open the parts, relative to the folder.
std::set<std::string, decltype(&natural_less)> part_names(const Storage& storage, const Checkpoint& main,
                                                          const std::string& folder,
                                                          const std::string& weights) {
    std::set<std::string, decltype(&natural_less)> names(natural_less);
    for (const std::string& name : files_beside_weights(storage, folder, folder == main.path)) {
        const std::string path = join_path(folder, name);
        if (is_within(path, weights) || std::ranges::count(main.shards, path, &File::path) > 0 ||
            !is_of_a_part(storage, folder, name, folder == main.path)) {
            continue;
        }
        const bool may_be_a_shard = name.find("-of-") != std::string::npos;
        names.insert(
            is_of_a_dcp(name)
                ? name.substr(0, name.rfind('/'))
                : (may_be_a_shard ? whole_of(storage, path) : path).substr(path.size() - name.size()));
    }
    return names;
}

Checkpoint open_alone(const Storage& storage, const std::string& path, JobContext& job) {
    if (storage.is_folder(path)) {
        return DcpFormat().open(storage, path, job);
    }
    const FilePtr file = storage.file(path);
    if (file->fault() != nullptr) {
        throw Error(storage.is_file(path) ? Error::Kind::Forbidden : Error::Kind::NotFound, *file->fault());
    }
    const std::optional<Encoding> encoding = encoding_of(storage, path);
    if (!encoding) {
        Problem problem = describe_unrecognised(file);
        problem.cause = "PyTorch cannot load it: " + problem.cause;
        throw Error(has_weights_suffix(path) ? Error::Kind::Damaged : Error::Kind::Unsupported,
                    std::move(problem));
    }
    return WeightsFormat(*encoding).open(storage, path, job);
}

StateLayout layout_of(const Checkpoint& part) {
    const auto* origin = dynamic_cast<const WeightsOrigin*>(part.origin.get());
    StateLayout layout = origin != nullptr ? origin->layout : StateLayout();
    const bool has_config = std::ranges::any_of(
        part.documents, [](const FilePtr& file) { return file->name().ends_with("config.json"); });
    if (layout.models.empty() && has_config) {
        layout.models = {in_usual_order(part.variables)};
        layout.is_order_guessed = true;
    }
    return layout;
}

/// accelerate numbers its models and optimizers starting with the second, and loads all of them.
std::vector<std::string> gaps_in_numbering(const Listing& listing) {
    static const RE2 numbered(R"((model|pytorch_model|optimizer|scheduler)_(\d+)(\.safetensors|\.bin))",
                              RE2::Latin1);
    std::vector<std::string> missing;
    for (const Entry& entry : listing) {
        std::string stem;
        std::string suffix;
        if (std::uint64_t number = 0;
            RE2::FullMatch(entry.name, numbered, &stem, &number, &suffix) && number > 0) {
            std::string before =
                number == 1 ? stem + suffix : fmt::format("{}_{}{}", stem, number - 1, suffix);
            if (std::ranges::count(listing, before, &Entry::name) == 0) {
                missing.push_back(std::move(before));
            }
        }
    }
    return missing;
}

}  // namespace

Findings gaps_in_trainer_save(const Storage& storage, const Checkpoint& save) {
    Findings gaps;
    const auto has = [&](std::string_view name) {
        return storage.status(join_path(save.path, name)).has_value();
    };
    try {
        if (has("training_args.bin") && save.name.starts_with("checkpoint-") &&
            !TrainerState::read(storage, save.path)) {
            throw damaged(
                join_path(save.path, kTrainerStateName),
                "it is missing, cut short or cannot be parsed, so the Trainer cannot resume from this save");
        }
    } catch (const Error& error) {
        gaps.push_back(Finding::of(error));
    }
    const auto lacks = [&](std::string_view name, std::string_view consequence) {
        add_error(gaps, join_path(save.path, name), fmt::format("it is missing, so {}", consequence));
    };
    if (has("training_args.bin") && has(kTrainerStateName) && has("optimizer.pt") && !has("scheduler.pt")) {
        lacks("scheduler.pt", "the Trainer would ignore optimizer.pt and start the optimizer afresh");
    }
    if (has("training_args.bin") && has("adapter_model.safetensors") && !has("adapter_config.json")) {
        lacks("adapter_config.json", "PEFT cannot load the adapter");
    }
    if (has("random_states_0.pkl")) {
        for (const std::string& name : gaps_in_numbering(*storage.list(save.path))) {
            lacks(name, "accelerate cannot load this save");
        }
    }
    if (lacks_its_tag(storage, save.path)) {
        add_error(gaps, save.path, std::string(kTagIsMissing));
    }
    return gaps;
}

std::vector<std::string> files_beside_weights(const Storage& storage, const std::string& folder,
                                              bool is_a_save) {
    if (is_a_save) {
        return files_below(storage, folder);
    }
    std::vector<std::string> names;
    for (const std::shared_ptr<const Listing> listing = storage.list(folder); const Entry& entry : *listing) {
        if (entry.is_file()) {
            names.push_back(entry.name);
        } else if (const std::optional<PartRole> role =
                       entry.is_folder() ? role_by_name(entry.name + "/") : std::nullopt;
                   role && role != PartRole::Model) {
            for (const std::string& inner : files_below(storage, join_path(folder, entry.name))) {
                names.push_back(join_path(entry.name, inner));
            }
        }
    }
    return names;
}

bool is_of_a_part(const Storage& storage, const std::string& folder, const std::string& name,
                  bool is_a_save) {
    const std::optional<PartRole> role = role_by_name(name);
    // `model_1.safetensors` is a second model only for accelerate. Elsewhere it is a script's first epoch.
    if (!is_a_save &&
        (!role || (role == PartRole::Model && !storage.is_file(join_path(folder, "random_states_0.pkl"))))) {
        return false;
    }
    const bool is_in_a_subfolder = name.find('/') != std::string::npos;
    const bool is_named_so = is_in_a_subfolder ? is_of_a_dcp(name) : role.has_value();
    return !base_name(name).starts_with("._") &&
           (is_named_so || is_a_checkpoint(storage, join_path(folder, name)));
}

bool is_a_stray_checkpoint(const Storage& storage, const std::string& folder, const std::string& name) {
    const bool is_a_trainers = storage.is_file(join_path(folder, kTrainerStateName)) ||
                               storage.is_file(join_path(folder, "random_states_0.pkl"));
    const std::string whole = whole_of(storage, join_path(folder, name)).substr(folder.size() + 1);
    return is_a_trainers && !role_by_name(whole) && !is_usual_weights_name(base_name(whole)) &&
           role_by_words(whole) == PartRole::Model;
}

Checkpoint with_parts_in(const Storage& storage, Checkpoint main, const std::string& folder,
                         JobContext& job) {
    const auto* origin = dynamic_cast<const WeightsOrigin*>(main.origin.get());
    const std::string weights = origin != nullptr ? origin->weights : join_path(folder, kFsdpWeightsName);
    StateLayout layout = layout_of(main);
    std::vector<SavePart> parts;
    for (const std::string& name : part_names(storage, main, folder, weights)) {
        const std::string path = join_path(folder, name);
        const bool is_the_same_model =
            is_usual_weights_name(name) &&
            name.starts_with("adapter") == base_name(weights).starts_with("adapter");
        const std::optional<PartRole> named = role_by_name(storage.is_folder(path) ? name + "/" : name);
        const PartRole role = named.value_or(is_the_same_model ? PartRole::Copy : role_by_words(name));
        SavePart& part = parts.emplace_back(
            open_part(name, role, path, [&] { return open_alone(storage, path, job.quiet()); }));
        part.is_named_by_a_trainer = named.has_value();
        if (role != PartRole::TrainerState) {
            layout.add(layout_of(*part.checkpoint), part.prefix());
        }
    }
    const Findings gaps = folder == main.path ? gaps_in_trainer_save(storage, main) : Findings();
    if (parts.empty()) {
        std::ranges::copy(gaps, std::back_inserter(main.findings));
        return main;
    }
    Checkpoint whole = joined(std::move(main), std::move(parts));
    std::ranges::copy(gaps, std::back_inserter(whole.findings));
    for (const SavePart& part : whole.parts | std::views::drop(1)) {
        for (const std::string& master : part.checkpoint->unplaced_masters) {
            whole.unplaced_masters.push_back(part.prefix() + master);
        }
        if (const std::span<const Fact> values = plain_values_in(*part.checkpoint); !values.empty()) {
            whole.facts.push_back({.name = part.name,
                                   .children = {values.begin(), values.end()},
                                   .kind = Fact::Kind::PlainValuesOfPart});
        }
    }
    group_weights(whole, layout);
    return whole;
}

Checkpoint with_siblings(const Storage& storage, Checkpoint main, JobContext& job) {
    StateLayout layout = layout_of(main);
    std::vector<SavePart> parts;
    for (const SiblingFile& sibling : siblings_of(storage, main.path)) {
        SavePart& part = parts.emplace_back(open_part(sibling.word, sibling.role, sibling.path, [&] {
            return open_alone(storage, sibling.path, job.quiet());
        }));
        if (part.role != PartRole::TrainerState) {
            layout.add(layout_of(*part.checkpoint), part.prefix());
        }
    }
    if (parts.empty()) {
        return main;
    }
    Checkpoint whole = joined(std::move(main), std::move(parts));
    group_weights(whole, layout);
    return whole;
}

bool is_written_by_a_trainer(std::string_view name) {
    static const RE2 of_deepspeed(
        R"(global_step\d+/.*|(?:[^/]+/)?(?:[\w-]*(?:model|optim)_states\.pt|zero/.*\.pt)|latest_universal)",
        RE2::Latin1);
    static const RE2 shard(R"((?:pytorch_)?model-\d+-of-\d+\.(?:safetensors|bin))", RE2::Latin1);
    return role_by_name(name) || RE2::FullMatch(name, of_deepspeed) ||
           (name == base_name(name) && (belongs_to_a_model(name) || is_usual_weights_name(name) ||
                                        is_of_a_dcp(name) || RE2::FullMatch(name, shard)));
}

bool is_trainer_state_file(std::string_view name) {
    return role_by_name(name) == PartRole::TrainerState;
}

bool lacks_its_tag(const Storage& storage, const std::string& folder) {
    return deepspeed::tag_named_in(storage, folder).starts_with("global_step") &&
           !deepspeed::tag_in(storage, folder);
}

std::optional<std::string> masters_beside(const Storage& storage, const std::string& path) {
    const std::string folder = parent_path(path);
    if (is_usual_weights_name(base_name(path))) {
        const std::optional<std::string> tag =
            deepspeed::is_a_tag(storage, folder) ? folder : deepspeed::tag_of_trainer_save(storage, folder);
        return tag ? std::optional(std::string(base_name(*tag))) : std::nullopt;
    }
    const bool is_deepspeeds = path.ends_with("model_states.pt");
    if (!is_deepspeeds && !path.ends_with("model_optim_rng.pt")) {
        return std::nullopt;
    }
    for (const std::shared_ptr<const Listing> listing = storage.list(folder); const Entry& entry : *listing) {
        if (is_deepspeeds ? entry.name.ends_with("_optim_states.pt") : entry.name == "distrib_optim.pt") {
            return entry.name;
        }
    }
    return std::nullopt;
}

}  // namespace ckptscope::pytorch
