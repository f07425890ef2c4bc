#include <fmt/format.h>

#include <ranges>

#include "core/base/natural_order.h"
#include "core/base/path.h"
#include "core/formats/endings.h"
#include "core/formats/pytorch/companions.h"
#include "core/formats/pytorch/dcp_format.h"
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

/// No shard is empty, unless it is the only one. A tensor is never split, and tied tensors stay together.
std::vector<Shard> shards_of(const ResolvedEdit& resolved, const TiedItems& tied, bool is_one_file) {
    Shard items;
    std::ranges::transform(resolved.items, std::back_inserter(items), [](const Item& item) { return &item; });
    std::ranges::stable_sort(items, std::greater(), [](const Item* item) { return item->variable.bytes(); });
    std::vector<std::uint64_t> loads(resolved.shard_count);
    std::map<const Item*, std::uint64_t> numbers;
    std::map<std::uint64_t, Shard> shards;
    for (const Item* item : items) {
        std::uint64_t& number = numbers[item];
        if (const auto leader = tied.find(item); leader != tied.end()) {
            number = numbers.at(leader->second);
        } else if (resolved.is_resharded) {
            number = static_cast<std::uint64_t>(std::ranges::min_element(loads) - loads.begin());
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
    WeightFiles(Encoding encoding, const ResolvedEdit& resolved, OutputFiles& output, JobContext& job)
        : encoding_(encoding),
          resolved_(&resolved),
          origin_(dynamic_cast<const WeightsOrigin*>(resolved.base->origin.get())),
          output_(&output),
          job_(&job),
          tied_(tied_items(resolved, encoding == Encoding::Torch, output, job)) {}

    /// The weight files. Shards and their index are named after `name`. The last file is the one to open.
    std::vector<NewFile> files(const std::string& name, bool is_one_file) {
        const std::vector<Shard> shards = shards_of(*resolved_, tied_, is_one_file);
        if (shards.size() == 1) {
            std::optional<NewFile> edited = edited_base();
            note_losses(edited.has_value());
            std::vector<NewFile> one = {edited ? *std::move(edited) : file_of(shards[0])};
            one[0].name = name;
            return one;
        }
        if (!is_index_name(name + std::string(kIndexSuffix))) {
            throw bad_request(fmt::format("shards cannot be named after {}", name), "Name a folder instead.");
        }
        std::vector<NewFile> files;
        ShardIndex index{.metadata = origin_ != nullptr && origin_->index ? origin_->index->metadata
                                                                          : ShardIndex().metadata};
        std::uint64_t bytes = 0;
        for (const Shard& shard : shards) {
            NewFile& file = files.emplace_back(file_of(shard));
            file.name = fmt::format("{}-{:05}-of-{:05}{}", name.substr(0, name.rfind('.')), files.size(),
                                    shards.size(), name.substr(name.rfind('.')));
            for (const Item* item : shard) {
                index.shards.emplace(item->variable.name, file.name);
                bytes += tied_.contains(item) ? 0 : item->variable.bytes();
            }
        }
        index.metadata["total_size"] = std::to_string(bytes);
        if (resolved_->items.size() != resolved_->base->variables.size()) {
            index.metadata.erase("total_parameters");
        }
        files.push_back(NewFile::with_text(name + std::string(kIndexSuffix), index.text()));
        note_losses(false);
        return files;
    }

private:
    std::optional<NewFile> edited_base() {
        const bool is_one_torch_file = resolved_->base->format.id == kTorchInfo.id && !origin_->index;
        return encoding_ == Encoding::Torch && is_one_torch_file
                   ? edited_torch_file(*resolved_, tied_, output_->path, *output_, *job_)
                   : std::nullopt;
    }

    NewFile file_of(const Shard& shard) const {
        if (encoding_ == Encoding::Torch) {
            return state_dict_of(shard, tied_);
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

    Encoding encoding_;
    const ResolvedEdit* resolved_;
    const WeightsOrigin* origin_;
    OutputFiles* output_;
    JobContext* job_;
    TiedItems tied_;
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
    WeightFiles weight_files(encoding_, resolved, output, job.quiet());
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
        const bool is_index = is_index_name(path);
        output.files = weight_files.files(
            is_index ? name_in(encoding_, without_index(output.path)) : output.path, !is_index);
        output.path = output.files.back().name;
        if (!is_of_a_model && (!resolved.is_export || path == base.path)) {
            add_siblings(storage, base, output);
        }
        if (has_weights_suffix(output.path) &&
            is_named_safetensors(output.path) != (encoding_ == Encoding::Safetensors) &&
            (path != base.path || base.format.id != info().id)) {
            output.warnings.push_back(
                fmt::format("This is written as {}, though its name suggests another format. --format "
                            "chooses the format.",
                            info().title));
        }
    }
    output.commit_marker = output.files.back().name;
    return output;
}

}  // namespace ckptscope::pytorch
