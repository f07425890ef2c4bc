#include "core/formats/pytorch/deepspeed/deepspeed_format.h"

#include <fmt/format.h>

#include "core/base/path.h"
#include "core/formats/pytorch/companions.h"
#include "core/formats/pytorch/deepspeed/folders.h"
#include "core/formats/pytorch/deepspeed/model_states.h"
#include "core/formats/pytorch/deepspeed/partitions.h"
#include "core/formats/pytorch/model_folder.h"
#include "core/formats/pytorch/ranks/gathered_weights.h"
#include "core/formats/pytorch/safetensors_file.h"
#include "core/formats/pytorch/save_parts.h"
#include "core/formats/pytorch/trainer_state.h"
#include "core/model/checkpoint/lora_names.h"
#include "core/model/run/numbered_name.h"

namespace ckptscope::pytorch::deepspeed {

namespace {

struct DeepSpeedOrigin : RankOrigin {
    /// The tag's name, if it lies inside a trainer's save.
    std::string inner_tag;
    /// The tag that `latest_universal` names, beside this one or inside the trainer's save.
    std::string universal_tag;
    /// The name of a model that was exported into the run's folder, at whichever step.
    std::string run_export;
};

/// The schedule and the random states are not listed, but the trainer cannot resume if they are damaged.
void add_trainer_files(RankSave& save) {
    Checkpoint& checkpoint = save.checkpoint();
    std::vector<RankSave::Wanted> files;
    for (const std::shared_ptr<const Listing> listing = save.storage().list(checkpoint.path);
         const Entry& entry : *listing) {
        if (is_trainer_state_file(entry.name)) {
            files.push_back(
                {.path = join_path(checkpoint.path, entry.name), .position = {.contents = "trainer state"}});
        }
    }
    save.add_companions(files);
    std::ranges::move(gaps_in_trainer_save(save.storage(), checkpoint),
                      std::back_inserter(checkpoint.findings));
}

std::string tag_folder_of(const Storage& storage, const std::string& save) {
    return is_a_tag(storage, save) ? save : tag_in(storage, save).value_or(save);
}

/// What a trainer needs beside the tag. accelerate names the tag itself, and needs no `latest`.
std::optional<std::string> flaw_around(const Storage& storage, const std::string& save, const Tag& tag) {
    const auto has = [&](std::string_view name) { return storage.is_file(join_path(save, name)); };
    const std::string_view name = base_name(tag.folder);
    if (save != tag.folder && tag_named_in(storage, save) != name && name != "pytorch_model") {
        return fmt::format("its file `latest` must hold the word \"{}\", and is missing or holds another",
                           name);
    }
    if (has(kTrainerStateName) && has("training_args.bin") && !tag.has_schedule && !has("scheduler.pt")) {
        return "its scheduler.pt is missing";
    }
    return std::nullopt;
}

/// With `trainer.save_model()`, the Trainer leaves a tag in the run's folder, beside the model's config.
bool is_a_trainers_final_tag(const Storage& storage, const std::string& tag) {
    return storage.is_file(join_path(parent_path(tag), "training_args.bin")) &&
           tag_named_in(storage, parent_path(tag)) == base_name(tag);
}

/// Under ZeRO-3 the model that is saved there may be empty, and the tag then has the weights.
std::optional<std::string> tag_of_empty_model(const Storage& storage, const std::string& folder) {
    const std::string name = tag_named_in(storage, folder);
    const std::string tag = join_path(folder, name);
    if (!is_plain_name(name) || !storage.is_folder(tag) || !is_a_trainers_final_tag(storage, tag) ||
        !is_a_tag(storage, tag)) {
        return std::nullopt;
    }
    const std::optional<std::string> weights = weights_in(storage, folder);
    const bool is_empty =
        weights && is_safetensors_file(storage.file(*weights)) &&
        std::ranges::none_of(SafetensorsFile::read(storage.file(*weights)).variables, &Variable::count);
    return is_empty ? std::optional(tag) : std::nullopt;
}

void describe_job(const Tag& tag, Checkpoint& save) {
    save.facts.push_back({.name = "ZeRO stage", .value = tag.cuts_parameters ? "3" : "1 or 2"});
    save.facts.push_back({.name = "Data ranks",
                          .value = tag.is_universal ? "any (universal checkpoint)" : grouped(tag.ranks)});
    if (tag.is_pipeline) {
        save.facts.push_back({.name = "Pipeline stages", .value = grouped(tag.stages.size())});
    }
}

/// The tag inside a Trainer's save is named by DeepSpeed's own count.
void renumber_inner_tag(const DeepSpeedOrigin& origin, const RankEdit& edit, OutputFiles& output) {
    constexpr std::string_view kPrefix = "global_step";
    const std::optional<std::uint64_t> count =
        origin.inner_tag.starts_with(kPrefix)
            ? parse_number<std::uint64_t>(std::string_view(origin.inner_tag).substr(kPrefix.size()))
            : std::nullopt;
    const std::string tag = count ? fmt::format("{}{}", kPrefix, edit.renumbered(*count)) : origin.inner_tag;
    for (NewFile& file : output.files) {
        if (file.name == kTrainerStateName) {
            file = renumbered_trainer_state(file.original, edit.resolved(), output);
        } else if (file.name == kLatestName && tag != origin.inner_tag) {
            file = NewFile::with_text(file.name, tag);
        } else if (file.name.starts_with(origin.inner_tag + "/")) {
            file.name.replace(0, origin.inner_tag.size(), tag);
        }
    }
    std::ranges::stable_partition(output.files,
                                  [](const NewFile& file) { return file.name != kTrainerStateName; });
}

/// Copies of the weights that lie outside the tag keep their values.
void report_stale_copies(const DeepSpeedOrigin& origin, const ResolvedEdit& resolved, OutputFiles& output) {
    if (!origin.universal_tag.empty() && !origin.inner_tag.empty()) {
        output.hazards.push_back(
            {.file = resolved.base->path,
             .cause = fmt::format("it also has the universal checkpoint {}, which would keep the old values",
                                  origin.universal_tag),
             .hint = "Remove that one first, and convert again afterwards."});
    } else if (!origin.universal_tag.empty() && !resolved.is_export) {
        output.warnings.push_back(universal_warning(origin.universal_tag));
    }
    if (!origin.run_export.empty() && !resolved.is_export) {
        output.warnings.push_back(
            fmt::format("{} in the run's folder belongs to no save, and keeps its weights. Export it again "
                        "if you serve from it.",
                        origin.run_export));
    }
}

}  // namespace

std::optional<std::string> DeepSpeedFormat::locate(const Storage& storage, const std::string& path) const {
    if (!storage.is_folder(path)) {
        const bool is_its_pointer = base_name(path) == kLatestName && storage.is_file(path) &&
                                    tag_of_trainer_save(storage, parent_path(path));
        return is_its_pointer ? std::optional(parent_path(path)) : std::nullopt;
    }
    if (!is_a_tag(storage, path)) {
        return tag_of_trainer_save(storage, path) ? path : tag_of_empty_model(storage, path);
    }
    try {
        return tag_of_trainer_save(storage, parent_path(path)) == path ? parent_path(path) : path;
    } catch (const Error&) {
        return path;  // The folder around it cannot be listed.
    }
}

Checkpoint DeepSpeedFormat::open(const Storage& storage, const std::string& path, JobContext& job) const {
    const Tag tag = Tag::read(storage, tag_folder_of(storage, path), job.quiet());
    if (tag.obstacle) {
        throw unsupported(tag.folder, *tag.obstacle + ", and ckptscope does not join such a DeepSpeed save",
                          fmt::format("Each file opens by itself, such as {}.", tag.lead->path()));
    }
    Checkpoint checkpoint{.format = info(), .path = path, .name = std::string(base_name(path))};
    DeepSpeedOrigin origin;
    origin.model_folder = path;
    RankSave save(storage, checkpoint, job);
    tag.is_universal ? join_universal(tag, save) : join_partitions(tag, save);
    join_model_states(tag, save, origin);
    add_gathered_weights(storage, checkpoint, origin, job.quiet());
    describe_job(tag, checkpoint);
    const Counters counters = save.describe(
        Extent::whole(tag.lead), {"module", "param_shapes", "frozen_param_shapes", "buffer_names"});
    // Lightning has a count of its own.
    const std::string counter =
        counters.contains("global_step") && tag.folder != path ? "global_step" : "global_steps";
    if (counters.contains(counter)) {
        checkpoint.plain_counter = {.name = counter, .value = counters.at(counter)};
    }
    if (tag.folder != path) {
        origin.inner_tag = base_name(tag.folder);
        origin.has_trainer_state = add_trainer_state(storage, checkpoint);
        origin.is_named_by_step = origin.has_trainer_state || counter == "global_step" ||
                                  NumberedName(checkpoint.name).count() == tag.step;
        add_trainer_files(save);
    } else if (const std::string run = parent_path(path); storage.is_file(join_path(run, kLatestName))) {
        origin.run_export = base_name(weights_in(storage, run).value_or(""));
    }
    if (tag.folder == path && is_a_trainers_final_tag(storage, path)) {
        origin.model_folder = parent_path(path);
    }
    checkpoint.documents = configs_in(storage, origin.model_folder);
    origin.holds_an_adapter =
        std::ranges::count(checkpoint.documents, "adapter_config.json", &File::name) > 0;
    origin.universal_tag =
        tag.is_universal ? "" : tag_named_in(storage, parent_path(tag.folder), kLatestUniversal);
    if (std::optional<std::string> flaw = flaw_around(storage, path, tag)) {
        add_error(checkpoint.findings, path, *std::move(flaw),
                  "The trainer cannot resume until that is mended.");
    }
    save.finish(std::make_shared<const DeepSpeedOrigin>(std::move(origin)));
    return checkpoint;
}

/// Under PEFT, what loads is the adapter, with the names that PEFT saves it by.
void DeepSpeedFormat::prepare_merge(const Checkpoint& base, Edits& edits, Remarks& remarks) const {
    if (!dynamic_cast<const DeepSpeedOrigin&>(*base.origin).holds_an_adapter || edits.selected ||
        !edits.renames.empty()) {
        return;
    }
    edits.selected.emplace();
    for (const Variable& variable : base.variables) {
        if (variable.role == Role::Weight && without_adapter_name().apply(variable.name)) {
            edits.selected->insert(variable.name);
        }
    }
    edits.renames = {without_adapter_name()};
    remarks.notes.emplace_back("The job trains a PEFT adapter, so only that is written.");
}

void DeepSpeedFormat::rewrite(RankEdit& edit, OutputFiles& output) const {
    const auto& origin = dynamic_cast<const DeepSpeedOrigin&>(*edit.resolved().base->origin);
    edit.apply_to(output.files);
    if (!origin.inner_tag.empty()) {
        renumber_inner_tag(origin, edit, output);
    }
    if (!edit.resolved().keeps_values()) {
        report_stale_copies(origin, edit.resolved(), output);
    }
}

std::string universal_warning(std::string_view tag) {
    return fmt::format(
        "A job that sets checkpoint.load_universal still resumes from {}. Run ds_to_universal again for it.",
        tag);
}

std::optional<std::string> flaw_in_save(const Storage& storage, const std::string& folder, JobContext& job) {
    const Tag tag = Tag::read(storage, tag_folder_of(storage, folder), job);
    const std::optional<std::string> flaw = flaw_in(storage, tag);
    return flaw ? flaw : flaw_around(storage, folder, tag);
}

}  // namespace ckptscope::pytorch::deepspeed
