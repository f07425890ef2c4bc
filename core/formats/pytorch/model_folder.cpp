#include "core/formats/pytorch/model_folder.h"

#include <re2/re2.h>

#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/codec/json_text.h"
#include "core/codec/sniff.h"
#include "core/codec/text_file.h"
#include "core/formats/endings.h"
#include "core/formats/pytorch/deepspeed/folders.h"
#include "core/formats/save_files.h"
#include "core/model/run/numbered_name.h"

namespace ckptscope::pytorch {
namespace {

/// In the order in which `from_pretrained` looks for them, and then FSDP's full state dict.
constexpr std::array<std::string_view, 7> kUsualNames = {
    "model.safetensors",         "model.safetensors.index.json",
    "pytorch_model.bin",         "pytorch_model.bin.index.json",
    "adapter_model.safetensors", "adapter_model.bin",
    "pytorch_model_fsdp.bin"};
/// The names that scripts use inside a save's folder.
constexpr std::array<std::string_view, 2> kNamesInSaves = {"model.pt", "model.pth"};

/// A bare number is just as likely a seed, and a folder that contains saves is a run.
bool is_a_save(const Storage& storage, const std::string& folder) {
    const std::string_view name = base_name(folder);
    return NumberedName(name).suits_a_folder() && !is_digit(name[0]) &&
           std::ranges::none_of(*storage.list(folder), [](const Entry& entry) {
               return entry.is_folder() && entry.name.starts_with("checkpoint");
           });
}

/// A weights file that was put into a run's folder does not turn the run into a model.
bool hints_at_a_run(const Entry& entry) {
    if (entry.is_folder()) {
        return NumberedName(entry.name).suits_a_folder();
    }
    return entry.name == "checkpoint" || (NumberedName(entry.name).is_ordered() &&
                                          ends_with_any(entry.name, {".index", ".ckpt", ".pt", ".pth",
                                                                     ".pdparams", ".pdiparams", ".tar"}) &&
                                          !entry.name.starts_with("rng_state"));
}

std::optional<std::string> sole_name(const Listing& listing, bool (*is_wanted)(std::string_view)) {
    const auto is_one = [is_wanted](const Entry& entry) {
        return !entry.is_folder() && !entry.name.starts_with("._") && is_wanted(entry.name);
    };
    return std::ranges::count_if(listing, is_one) == 1
               ? std::optional(std::ranges::find_if(listing, is_one)->name)
               : std::nullopt;
}

/// diffusers gives each model of a save a folder, with its config. A moving average is not the main one.
std::optional<std::string> weights_in_subfolder(const Storage& storage, const std::string& folder,
                                                const Listing& listing) {
    constexpr std::array<std::string_view, 5> kMainModels = {"unet", "transformer", "controlnet", "vae",
                                                             "text_encoder"};
    for (const std::string_view model : kMainModels) {
        const std::string inner = join_path(folder, model);
        if (std::ranges::count(listing, model, &Entry::name) > 0 && storage.is_folder(inner)) {
            const std::string pickled = join_path(inner, "diffusion_pytorch_model.bin");
            return storage.is_file(pickled) ? pickled : weights_in(storage, inner);
        }
    }
    return std::nullopt;
}

}  // namespace

bool is_start_of_a_name(std::string_view folder) {
    static const RE2 start(R"((?:.*[-_])?(?:epoch|step)=\d+[-_](?:.*=[^-_]*[-_])?[^=]*[^=\d])", RE2::Latin1);
    return RE2::FullMatch(folder, start);
}

std::optional<std::string> file_below_name(const Storage& storage, const std::string& folder) {
    if (base_name(folder).find('=') == std::string_view::npos || !is_start_of_a_name(base_name(folder))) {
        return std::nullopt;
    }
    std::vector<std::string> names = files_below(storage, folder);
    std::erase_if(names, [](const std::string& name) { return !name.ends_with(".ckpt"); });
    return names.size() == 1 ? std::optional(join_path(folder, names[0])) : std::nullopt;
}

bool is_index_name(std::string_view name) {
    return ends_with_any(name,
                         {".safetensors.index.json", ".bin.index.json", ".pt.index.json", ".pth.index.json"});
}

bool is_usual_weights_name(std::string_view name) {
    return std::ranges::count(kUsualNames, name) > 0;
}

bool is_named_safetensors(std::string_view path) {
    return without_ending(path, kIndexSuffix).ends_with(kSafetensorsSuffix);
}

std::optional<std::string> weights_in(const Storage& storage, const std::string& folder) {
    const std::shared_ptr<const Listing> listing = storage.list(folder);
    const auto has = [&listing](std::string_view name) {
        const auto found = std::ranges::lower_bound(*listing, name, {}, &Entry::name);
        return found != listing->end() && found->name == name && !found->is_folder();
    };
    std::optional<std::string> name;
    if (const auto* const usual = std::ranges::find_if(kUsualNames, has); usual != kUsualNames.end()) {
        name = *usual;
    } else if (const auto* const own = std::ranges::find_if(kNamesInSaves, has);
               own != kNamesInSaves.end() && is_a_save(storage, folder)) {
        name = *own;
    } else if (std::ranges::none_of(*listing, hints_at_a_run)) {
        name = sole_name(*listing, is_index_name);
        name = name ? name : sole_name(*listing, is_named_safetensors);
    }
    if (!name && is_a_save(storage, folder)) {
        return weights_in_subfolder(storage, folder, *listing);
    }
    return name ? std::optional(join_path(folder, *name)) : std::nullopt;
}

std::string weights_of_folder(const Storage& storage, const std::string& folder) {
    std::optional<std::string> weights = weights_in(storage, folder);
    for (const std::string_view name : kNamesInSaves) {
        if (!weights && storage.is_file(join_path(folder, name))) {
            weights = join_path(folder, name);
        }
    }
    weights = weights ? weights : weights_in_subfolder(storage, folder, *storage.list(folder));
    return weights.value_or(folder);
}

std::string whole_of(const Storage& storage, const std::string& path) {
    const std::string folder = parent_path(path);
    try {
        for (const std::shared_ptr<const Listing> listing = storage.list(folder);
             const Entry& entry : *listing) {
            if (entry.is_file() && is_index_name(entry.name) && !entry.name.starts_with("._") &&
                !is_index_name(path) && is_named_safetensors(entry.name) == is_named_safetensors(path)) {
                const ShardIndex index = ShardIndex::read(storage.file(join_path(folder, entry.name)));
                if (std::ranges::any_of(index.shards,
                                        [&](const auto& each) { return each.second == base_name(path); })) {
                    return join_path(folder, entry.name);
                }
            }
        }
    } catch (const Error&) {
        // Ignored: a shard can be opened by itself even if its index cannot.
    }
    return path;
}

std::string checkpoint_of(const Storage& storage, const std::string& weights) {
    std::string folder = parent_path(weights);
    const bool is_the_saves = is_a_save(storage, folder) && weights_in(storage, folder) == weights;
    return is_the_saves && !deepspeed::is_a_tag(storage, folder) &&
                   !deepspeed::tag_of_trainer_save(storage, folder)
               ? folder
               : weights;
}

ShardIndex ShardIndex::read(const FilePtr& file) {
    const FilePtr real = unless_placeholder(file);
    if (real->fault() != nullptr) {
        throw Error(Error::Kind::Unrecognised, *real->fault());
    }
    const DecodedText decoded = decode_text(read_bytes(Extent::whole(real), limits::kMetadataBytes));
    const nlohmann::json object = parse_json_object(decoded.text, file->path());
    ShardIndex index{.had_byte_order_mark = decoded.had_byte_order_mark};
    for (const auto& [name, shard] : member_of(object, "weight_map").items()) {
        index.shards.emplace(name, shard.is_string() ? shard.get<std::string>() : shard.dump());
    }
    for (const auto& [key, value] : member_of(object, "metadata").items()) {
        index.metadata.emplace(key, value.dump());
    }
    if (index.shards.empty()) {
        throw damaged(file->path(),
                      object.is_null() ? "the index is not valid JSON" : "the index names no tensor",
                      "Each shard still opens by itself.");
    }
    return index;
}

std::string ShardIndex::text() const {
    nlohmann::json object = {{"metadata", nlohmann::json::object()}, {"weight_map", shards}};
    for (const auto& [key, value] : metadata) {
        object["metadata"][key] = nlohmann::json::parse(value);
    }
    return object.dump(2) + "\n";
}

}  // namespace ckptscope::pytorch
