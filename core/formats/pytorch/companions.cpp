#include "core/formats/pytorch/companions.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <set>

#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/codec/json_text.h"
#include "core/codec/text_file.h"
#include "core/formats/pytorch/deepspeed/folders.h"
#include "core/formats/pytorch/model_folder.h"
#include "core/formats/pytorch/quantized/schemes.h"
#include "core/formats/pytorch/save_parts.h"
#include "core/formats/pytorch/trainer_state.h"
#include "core/formats/pytorch/weights_format.h"
#include "core/formats/storing.h"

namespace ckptscope::pytorch {
namespace {

/// A model's folder may also hold a run, a repository, credentials and other copies of the weights.
std::vector<std::string> files_to_copy(const Storage& storage, const ResolvedEdit& resolved,
                                       const std::string& folder, Remarks& remarks) {
    const bool is_a_save = resolved.base->path == folder;
    std::vector<std::string> names = files_beside_weights(storage, folder, is_a_save);
    std::vector<std::string> foreign;
    std::erase_if(names, [&](const std::string& name) {
        const bool is_wanted =
            (is_a_save && !resolved.is_export) || belongs_to_a_model(name) ||
            (is_of_a_part(storage, folder, name, is_a_save) && !is_a_stray_checkpoint(storage, folder, name));
        if (!is_wanted && is_a_save) {
            foreign.push_back(name);
        }
        return !is_wanted;
    });
    note_not_copied(foreign, remarks);
    return names;
}

/// With that part of its config, `from_pretrained` would look for blocks and scales.
std::string without_quantization(const std::string& name, const std::string& stored, Remarks& remarks) {
    std::string text = decode_text(stored).text;
    for (const std::string_view key : kQuantizationKeys) {
        if (std::string shorter = without_object(text, key); shorter != text) {
            text = std::move(shorter);
            remarks.notes.push_back(fmt::format("{} is removed from {}.", key, name));
        }
    }
    return text;
}

/// `from_pretrained` converts the weights to the dtype that the config names, and no model is built in
/// float8.
NewFile model_config(const std::string& name, const FilePtr& file, const ResolvedEdit& resolved,
                     Remarks& remarks) {
    const std::optional<DType> cast = cast_type(resolved);
    if (!cast || (width_of(*cast) == 1 && !resolved.dequantized_to)) {
        return NewFile::copy_of(name, file);
    }
    std::string text = read_bytes(Extent::whole(file), limits::kTextBytes);
    if (resolved.dequantized_to) {
        text = without_quantization(name, text, remarks);
    }
    if (width_of(*cast) > 1 && RE2::GlobalReplace(&text, R"re(("(?:torch_)?dtype"\s*:\s*")b?float\d+")re",
                                                  fmt::format(R"(\1{}")", name_of(*cast))) > 0) {
        remarks.notes.push_back(fmt::format("The dtype in {} is set to {}.", name, name_of(*cast)));
    }
    return NewFile::with_text(name, std::move(text));
}

/// `entries` are the top-level names of what is copied.
void remark_on(const std::set<std::string>& entries, const ResolvedEdit& resolved, Remarks& remarks) {
    if (resolved.base->plain_counter && entries.contains(std::string(kTrainerStateName)) &&
        std::ranges::none_of(entries, is_optimizer_entry)) {
        remarks.warnings.emplace_back(
            "It has no optimizer state. A Trainer that resumes from it starts the optimizer afresh, without "
            "a warning.");
    }
    if (!entries.empty()) {
        remarks.notes.push_back(fmt::format("Kept with the weights: {}.",
                                            listed(std::vector(entries.begin(), entries.end()), 10)));
    }
}

}  // namespace

NewFile renumbered_trainer_state(const FilePtr& file, const ResolvedEdit& resolved, Remarks& remarks) {
    const std::optional<PlainCounter>& counter = resolved.base->plain_counter;
    if (!resolved.step || !counter || counter->value == resolved.step) {
        return NewFile::copy_of(std::string(kTrainerStateName), file);
    }
    remarks.notes.push_back(
        fmt::format("{} in {} is set from {} to {}, to match the name. The optimizer and the schedule keep "
                    "their own counts.",
                    kTrainerStepKey, kTrainerStateName, grouped(counter->value), grouped(*resolved.step)));
    const std::string text = without_byte_order_mark(read_bytes(Extent::whole(file), limits::kMetadataBytes));
    if (std::string best;
        !resolved.keeps_values() &&
        RE2::PartialMatch(text, R"re("best_model_checkpoint"\s*:\s*"[^"]*(checkpoint-\d+))re", &best)) {
        remarks.warnings.push_back(
            fmt::format("The Trainer has {} as its best. With load_best_model_at_end it ends on that save, "
                        "without this change, unless a later one scores better.",
                        best));
    }
    return NewFile::with_text(std::string(kTrainerStateName),
                              with_count(text, kTrainerStepKey, *resolved.step));
}

bool lies_in_a_model_folder(const Storage& storage, const Checkpoint& base, const std::string& weights) {
    const std::string folder = parent_path(weights);
    const bool is_named_so = is_usual_weights_name(base_name(weights)) || is_index_name(weights);
    return base.path != weights || is_named_so ||
           (storage.is_file(join_path(folder, "config.json")) && weights_in(storage, folder) == weights);
}

std::string folder_of_model(const Checkpoint& base, const std::string& weights) {
    return is_within(parent_path(weights), base.path) ? base.path : parent_path(weights);
}

bool belongs_to_a_model(std::string_view name) {
    static const RE2 known(
        R"((?:(?:adapter_|generation_|tokenizer_|(?:video_)?preprocessor_|processor_|quantize_|quant_|hf_quant_|sentence_bert_|scheduler_)?config|)"
        R"(config_sentence_transformers|modules|model_index|tokenizer|tekken|vocab|added_tokens|special_tokens_map|normalizer|)"
        R"(chat_template|trainer_state|metadata)\.json|(?:vocab|merges)\.txt|[\w.-]*(?:tokenizer|piece|tiktoken)[\w.]*\.model|)"
        R"([\w.-]+\.(?:tiktoken|spm)|chat_template\.jinja|bpe\.codes|common\.pt|latest|zero_to_fp32\.py|)"
        R"((?:modeling|configuration|tokenization|processing|image_processing|feature_extraction)_\w+\.py)",
        RE2::Latin1);
    return RE2::FullMatch(base_name(name), known);
}

std::vector<FilePtr> configs_in(const Storage& storage, const std::string& folder) {
    constexpr std::array<std::string_view, 4> kNames = {"config.json", "adapter_config.json",
                                                        "generation_config.json", kTrainerStateName};
    std::vector<FilePtr> configs;
    std::ranges::transform(kNames, std::back_inserter(configs),
                           [&](std::string_view name) { return storage.file(join_path(folder, name)); });
    std::erase_if(configs, [](const FilePtr& file) { return file->fault() != nullptr; });
    return configs;
}

std::vector<NewFile> with_companions(const Storage& storage, const ResolvedEdit& resolved,
                                     const std::string& weights, std::vector<NewFile> files,
                                     Remarks& remarks) {
    const Checkpoint& base = *resolved.base;
    const std::string folder = folder_of_model(base, weights);
    const std::string main = weights.substr(folder.size() + 1);
    if (main != base_name(main)) {
        put_into(parent_path(main), files);
    }
    std::set<std::string> replaced;
    std::ranges::transform(base.shards, std::inserter(replaced, replaced.end()), &File::path);
    const bool keeps_name = files.back().name == main;
    std::set<std::string> entries;
    std::vector<NewFile> all;
    for (const std::string& name : files_to_copy(storage, resolved, folder, remarks)) {
        if (replaced.contains(join_path(folder, name)) || is_within(join_path(folder, name), weights)) {
            continue;
        }
        // Leftover weights could be loaded in place of the new ones.
        if (std::ranges::count(files, name, &NewFile::name) > 0 ||
            (!keeps_name && is_usual_weights_name(name)) ||
            (resolved.strips_optimizer && is_optimizer_entry(name)) ||
            (resolved.dequantized_to && is_quantization_config(name))) {
            remarks.notes.push_back(fmt::format("{} is left out.", name));
            continue;
        }
        entries.insert(name.substr(0, name.find('/')));
        const FilePtr file = storage.file(join_path(folder, name));
        if (name == kTrainerStateName) {
            files.push_back(renumbered_trainer_state(file, resolved, remarks));
        } else {
            all.push_back(name == main.substr(0, main.rfind('/') + 1) + "config.json"
                              ? model_config(name, file, resolved, remarks)
                              : NewFile::copy_of(name, file));
        }
    }
    remark_on(entries, resolved, remarks);
    std::ranges::move(files, std::back_inserter(all));
    return all;
}

std::vector<NewFile> companions_of_merge(const Storage& storage, const ResolvedEdit& resolved,
                                         const std::string& folder, Remarks& remarks) {
    const auto is_of_the_job = [](const std::string& name) {
        return name.starts_with(deepspeed::kLatestName) || name == deepspeed::kConverterName ||
               is_index_name(name) || is_optimizer_entry(name) ||
               (has_weights_suffix(name) && !is_trainer_state_file(name));
    };
    std::vector<NewFile> files;
    std::vector<std::string> names;
    for (const std::shared_ptr<const Listing> listing = storage.list(folder); const Entry& entry : *listing) {
        const std::string& name = entry.name;
        if (!entry.is_file() || is_of_the_job(name) ||
            (resolved.is_export && (!belongs_to_a_model(name) || name == kTrainerStateName))) {
            continue;
        }
        const FilePtr file = storage.file(join_path(folder, names.emplace_back(name)));
        if (name == kTrainerStateName) {
            files.push_back(renumbered_trainer_state(file, resolved, remarks));
        } else {
            files.push_back(name == "config.json" ? model_config(name, file, resolved, remarks)
                                                  : NewFile::copy_of(name, file));
        }
    }
    remark_on({names.begin(), names.end()}, resolved, remarks);
    return files;
}

void put_into(std::string_view folder, std::vector<NewFile>& files) {
    for (NewFile& file : files) {
        file.name = join_path(folder, file.name);
    }
}

}  // namespace ckptscope::pytorch
