#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <ranges>

#include "core/base/natural_order.h"
#include "core/base/path.h"
#include "core/formats/endings.h"
#include "core/formats/pytorch/companions.h"
#include "core/formats/pytorch/dcp_format.h"
#include "core/formats/pytorch/quantized/schemes.h"
#include "core/formats/pytorch/ranks/rank_save.h"
#include "core/formats/pytorch/save_parts.h"
#include "core/formats/pytorch/torch_builder.h"
#include "core/formats/pytorch/torch_editing.h"
#include "core/formats/pytorch/weights_format.h"
#include "core/formats/storing.h"
#include "core/model/checkpoint/other_values.h"

namespace ckptscope::pytorch {
namespace {

using Item = ResolvedEdit::Item;
using Shard = std::vector<const Item*>;

std::string without_index(std::string_view name) {
    return std::string(name.substr(0, name.size() - (is_index_name(name) ? kIndexSuffix.size() : 0)));
}

/// What the libraries call these weights in another encoding.
std::string name_in(Encoding encoding, const std::string& name) {
    if (is_named_safetensors(name) == (encoding == Encoding::Safetensors)) {
        return name;
    }
    const std::string stem = name.substr(0, name.rfind('.'));
    return encoding == Encoding::Safetensors
               ? (stem == "pytorch_model" || stem == "pytorch_model_fsdp" ? "model" : stem) +
                     std::string(kSafetensorsSuffix)
               : (stem == "model" ? "pytorch_model" : stem) + ".bin";
}

/// For each scale of the base, its weight.
std::map<std::size_t, std::size_t> weights_of_scales(const Checkpoint& base) {
    std::map<std::size_t, std::size_t> weights;
    for (const Group& group : base.groups) {
        for (const Group::Member& member : group.members) {
            if (member.kind == Group::Kind::Scale) {
                weights.emplace(member.variable, group.head);
            }
        }
    }
    return weights;
}

/// No shard is empty, unless it is the only one. A tensor is never split. Tied tensors stay together, and so
/// do a weight and its scales.
std::vector<Shard> shards_of(const ResolvedEdit& resolved, const TiedItems& tied, bool is_one_file) {
    Shard items;
    std::ranges::transform(resolved.items, std::back_inserter(items), [](const Item& item) { return &item; });
    std::ranges::stable_sort(items, std::greater(), [](const Item* item) { return item->variable.bytes(); });
    std::vector<std::uint64_t> loads(resolved.shard_count);
    std::map<const Item*, std::uint64_t> numbers;
    const std::map<std::size_t, std::size_t> weights = weights_of_scales(*resolved.base);
    std::map<std::size_t, std::uint64_t> by_weight;
    std::map<std::uint64_t, Shard> shards;
    for (const Item* item : items) {
        std::uint64_t& number = numbers[item];
        if (const auto leader = tied.find(item); leader != tied.end()) {
            number = numbers.at(leader->second);
        } else if (resolved.is_resharded) {
            const auto weight = weights.find(item->origin);
            const auto lightest = static_cast<std::uint64_t>(std::ranges::min_element(loads) - loads.begin());
            number = by_weight.try_emplace(weight != weights.end() ? weight->second : item->origin, lightest)
                         .first->second;
            loads[number] += item->variable.bytes() + 1;
        } else if (!is_one_file && !item->places.empty()) {
            number = item->places[0].shard;
        }
        shards[number].push_back(item);
    }
    std::vector<Shard> filled;
    for (Shard& shard : shards | std::views::values) {
        std::ranges::sort(shard, natural_less,
                          [](const Item* item) -> std::string_view { return item->variable.name; });
        filled.push_back(std::move(shard));
    }
    filled.resize(std::max<std::size_t>(filled.size(), 1));
    return filled;
}

class WeightFiles {
public:
    WeightFiles(const Storage& storage, Encoding encoding, const ResolvedEdit& resolved, OutputFiles& output,
                JobContext& job)
        : storage_(&storage),
          encoding_(encoding),
          resolved_(&resolved),
          origin_(dynamic_cast<const WeightsOrigin*>(resolved.base->origin.get())),
          output_(&output),
          job_(&job),
          tied_(tied_items(resolved, encoding == Encoding::Torch, output, job)),
          unchanged_(
              unchanged_shards(resolved, encoding == Encoding::Torch ? kTorchInfo : kSafetensorsInfo)) {}

    /// The weight files. Shards and their index are named after `name`. The last file is the one to open.
    std::vector<NewFile> files(const std::string& name, bool is_one_file) {
        const std::vector<Shard> shards = shards_of(*resolved_, tied_, is_one_file);
        if (shards.size() == 1) {
            std::optional<NewFile> edited = edited_base();
            note_losses(edited.has_value());
            std::vector<NewFile> one = {edited ? *std::move(edited)
                                               : file_of(shards[0], resolved_->shard_count == 1)};
            one[0].name = name;
            return one;
        }
        if (!is_index_name(name + std::string(kIndexSuffix))) {
            throw bad_request(fmt::format("shards cannot be named after {}", name), "Name a folder instead.");
        }
        std::vector<NewFile> files;
        ShardIndex index{.metadata = origin_ != nullptr && origin_->index ? origin_->index->metadata
                                                                          : ShardIndex().metadata};
        const bool keeps_file_names = keeps_file_names_under(name, shards);
        std::uint64_t bytes = 0;
        for (const Shard& shard : shards) {
            NewFile& file = files.emplace_back(file_of(shard, true));
            file.name = keeps_file_names
                            ? std::string(resolved_->base->shards[files.size() - 1]->name())
                            : fmt::format("{}-{:05}-of-{:05}{}", name.substr(0, name.rfind('.')),
                                          files.size(), shards.size(), name.substr(name.rfind('.')));
            for (const Item* item : shard) {
                index.shards.emplace(item->variable.name, file.name);
                bytes += tied_.contains(item) ? 0 : item->variable.bytes();
            }
        }
        index.metadata["total_size"] = std::to_string(bytes);
        if (resolved_->items.size() != resolved_->base->variables.size()) {
            index.metadata.erase("total_parameters");
        }
        const bool is_same_index = keeps_file_names && index.shards == origin_->index->shards &&
                                   index.metadata == origin_->index->metadata;
        files.push_back(is_same_index ? NewFile::copy_of(name + std::string(kIndexSuffix),
                                                         storage_->file(origin_->weights))
                                      : NewFile::with_text(name + std::string(kIndexSuffix), index.text()));
        note_losses(false);
        return files;
    }

private:
    /// Whether these are the base's own shards, under an index of the same name.
    bool keeps_file_names_under(const std::string& name, const std::vector<Shard>& shards) const {
        const Checkpoint& base = *resolved_->base;
        const auto lies_beside_index = [this](const FilePtr& shard) {
            return parent_path(shard->path()) == parent_path(origin_->weights);
        };
        return origin_ != nullptr && origin_->index && !resolved_->is_resharded && is_in_own_encoding() &&
               shards.size() == base.shards.size() && without_index(base_name(origin_->weights)) == name &&
               std::ranges::all_of(base.shards, lies_beside_index);
    }

    bool is_in_own_encoding() const {
        return resolved_->base->format.id ==
               (encoding_ == Encoding::Torch ? kTorchInfo : kSafetensorsInfo).id;
    }

    std::optional<NewFile> edited_base() {
        const bool is_one_torch_file = resolved_->base->format.id == kTorchInfo.id && !origin_->index;
        return encoding_ == Encoding::Torch && is_one_torch_file
                   ? edited_torch_file(*resolved_, tied_, output_->path, *output_, *job_)
                   : std::nullopt;
    }

    /// `is_a_shard` is false for a file that merges several.
    NewFile file_of(Shard shard, bool is_a_shard) const {
        const bool has_old_places =
            is_a_shard && !shard.empty() && is_in_own_encoding() && !resolved_->is_resharded &&
            std::ranges::none_of(shard, [](const Item* item) { return item->places.empty(); });
        if (const FilePtr same = has_old_places ? unchanged_.at(shard[0]->places[0].shard) : nullptr) {
            return NewFile::copy_of({}, same);
        }
        if (encoding_ == Encoding::Torch) {
            return state_dict_of(shard, tied_);
        }
        if (has_old_places) {  // At their old offsets, the values can share blocks with the base.
            std::ranges::stable_sort(shard, {}, [](const Item* item) { return item->places[0].order; });
        }
        std::vector<Variable> variables;
        std::ranges::transform(shard, std::back_inserter(variables), &Item::variable);
        return safetensors_of(std::move(variables),
                              origin_ != nullptr ? origin_->metadata : SafetensorsFile::Metadata());
    }

    void note_losses(bool keeps_structure) {
        if (!keeps_structure && encoding_ == Encoding::Torch && resolved_->base->format.id == kTorchInfo.id) {
            output_->is_flattened = note_what_stays_behind(*resolved_->base, *output_);
        }
    }

    const Storage* storage_;
    Encoding encoding_;
    const ResolvedEdit* resolved_;
    const WeightsOrigin* origin_;
    OutputFiles* output_;
    JobContext* job_;
    TiedItems tied_;
    std::vector<FilePtr> unchanged_;
};

/// Where the config and the tokenizer of a sharded model are. Empty if that is unknown.
std::string model_folder_of_ranks(const Checkpoint& base) {
    const auto* ranks = dynamic_cast<const RankOrigin*>(base.origin.get());
    const auto* dcp = dynamic_cast<const DcpOrigin*>(base.origin.get());
    if (dcp != nullptr && dcp->folder() != base.path) {
        return base.path;
    }
    return ranks != nullptr ? ranks->model_folder : "";
}

void add_siblings(const Storage& storage, const Checkpoint& base, OutputFiles& output) {
    for (const SiblingFile& sibling : siblings_of(storage, base.path)) {
        if (const std::optional<std::string> name = name_beside(output.path, sibling)) {
            output.files.insert(output.files.begin(), NewFile::copy_of(*name, storage.file(sibling.path)));
        } else {
            output.hazards.push_back(
                {.file = sibling.path, .cause = "this file does not fit the naming of the run's saves"});
        }
    }
}

/// For weights that are written without their config. A loader would take FP8 codes for the weights.
void mind_the_quantization_config(const Storage& storage, const ResolvedEdit& resolved,
                                  const WeightsOrigin& origin, const std::string& path, OutputFiles& output) {
    if (resolved.dequantized_to && path == resolved.base->path) {
        throw bad_request_for(path, "its config.json would still describe quantized weights",
                              Hint(Remedy::Out, "writes a folder with a new config"));
    }
    if (path == resolved.base->path ||
        std::ranges::none_of(resolved.items, [](const Item& item) { return item.variable.is_packed; })) {
        return;
    }
    if (const nlohmann::json config = quantization_config_in(storage, parent_path(origin.weights));
        !config.is_null() && config != quantization_config_in(storage, parent_path(path))) {
        output.hazards.push_back(
            {.file = path,
             .cause = "the weights are quantized, and the config that says how would not lie beside them",
             .hint = "A name without an extension writes a folder with the config." +
                     Hint(Remedy::Cast, "dequantizes them")});
    }
}

void warn_of_a_misleading_name(Encoding encoding, const FormatInfo& format, bool is_export,
                               OutputFiles& output) {
    const bool is_left_to_the_plan = is_export && format_expected_of(output.path);
    if (!is_left_to_the_plan && has_weights_suffix(output.path) &&
        is_named_safetensors(output.path) != (encoding == Encoding::Safetensors)) {
        output.warnings.push_back(fmt::format(
            "This is written as {}, though its name suggests another format. --format chooses the format.",
            format.title));
    }
}

}  // namespace

bool has_weights_suffix(std::string_view name) {
    return is_index_name(name) ||
           ends_with_any(name, {kSafetensorsSuffix, ".pt", ".pth", ".bin", ".ckpt", ".pkl", ".tar"});
}

bool WeightsFormat::copies_parts(const Checkpoint& base, const std::string& path) const {
    return dynamic_cast<const WeightsOrigin*>(base.origin.get()) != nullptr &&
           (path == base.path || !has_weights_suffix(path));
}

OutputFiles WeightsFormat::lay_out(const Storage& storage, const ResolvedEdit& resolved,
                                   const std::string& path, JobContext& job) const {
    require_unpartitioned(resolved, info());
    const Checkpoint& base = *resolved.base;
    const auto* origin = dynamic_cast<const WeightsOrigin*>(base.origin.get());
    const bool is_of_a_model = origin != nullptr && lies_in_a_model_folder(storage, base, origin->weights);
    OutputFiles output;
    output.path = base_name(path);
    const bool as_folder =
        path == base.path
            ? storage.is_folder(path)
            : !has_weights_suffix(path) && (writes_a_folder() || is_of_a_model || resolved.shard_count > 1 ||
                                            !model_folder_of_ranks(base).empty());
    WeightFiles weight_files(storage, encoding_, resolved, output, job.quiet());
    if (as_folder) {
        const auto* ranks = dynamic_cast<const RankOrigin*>(base.origin.get());
        const std::string usual =
            ranks != nullptr && ranks->holds_an_adapter ? "adapter_model.safetensors" : "model.safetensors";
        output.files = weight_files.files(
            name_in(encoding_, is_of_a_model ? without_index(base_name(origin->weights)) : usual), false);
        if (is_of_a_model) {
            output.files =
                with_companions(storage, resolved, origin->weights, std::move(output.files), output);
        } else if (const std::string folder = model_folder_of_ranks(base); !folder.empty()) {
            const std::vector<NewFile> companions = companions_of_merge(storage, resolved, folder, output);
            output.files.insert(output.files.begin(), companions.begin(), companions.end());
        }
        put_into(output.path, output.files);
    } else {
        if (is_of_a_model) {
            mind_the_quantization_config(storage, resolved, *origin, path, output);
        }
        const bool is_index = is_index_name(path);
        output.files = weight_files.files(
            is_index ? name_in(encoding_, without_index(output.path)) : output.path, !is_index);
        output.path = output.files.back().name;
        if (!is_of_a_model && (!resolved.is_export || path == base.path)) {
            add_siblings(storage, base, output);
        }
        if (path != base.path || base.format.id != info().id) {
            warn_of_a_misleading_name(encoding_, info(), resolved.is_export, output);
        }
    }
    output.commit_marker = output.files.back().name;
    return output;
}

}  // namespace ckptscope::pytorch
