#include "core/formats/pytorch/weights_format.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <ranges>
#include <set>

#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/formats/pytorch/companions.h"
#include "core/formats/pytorch/deepspeed/folders.h"
#include "core/formats/pytorch/layouts.h"
#include "core/formats/pytorch/plain_values.h"
#include "core/formats/pytorch/save_parts.h"
#include "core/formats/pytorch/torch_builder.h"
#include "core/formats/pytorch/trainer_state.h"
#include "core/formats/structure.h"

namespace ckptscope::pytorch {
namespace {

Fact fact_of(std::string name, const std::map<std::string, std::string>& pairs) {
    Fact fact{.name = std::move(name)};
    for (const auto& [key, value] : pairs) {
        fact.children.push_back({.name = key, .value = value});
    }
    return fact;
}

/// Such a folder stands for the save that its tracker names, also if a model was exported into it.
bool is_a_run_of_ranks(const Storage& storage, const std::string& folder) {
    const std::string tag = deepspeed::tag_named_in(storage, folder);
    const bool has_a_tag = is_plain_name(tag) && storage.is_folder(join_path(folder, tag)) &&
                           deepspeed::is_a_tag(storage, join_path(folder, tag));
    return (has_a_tag && !storage.is_file(join_path(folder, "training_args.bin"))) ||
           storage.is_file(join_path(folder, kIterationTracker));
}

class WeightsReader {
public:
    WeightsReader(Checkpoint& checkpoint, Encoding encoding, JobContext& job)
        : checkpoint_(&checkpoint), encoding_(encoding), job_(&job) {}

    void read_single(const FilePtr& file) {
        checkpoint_->shards = {file};
        checkpoint_->variables = read(file);
    }

    void read_sharded(const Storage& storage, const std::string& path) {
        const ShardIndex& index = origin_.index.emplace(ShardIndex::read(storage.file(path)));
        if (index.had_byte_order_mark) {
            add_warning(checkpoint_->findings, path,
                        "it starts with a byte-order mark, which transformers fails on");
        }
        std::map<std::string, std::vector<std::string>> mapped;
        for (const auto& [name, shard] : index.shards) {
            mapped[shard].push_back(name);
        }
        if (mapped.size() > limits::kShards) {
            throw damaged(path, fmt::format("it names more than {} shards", grouped(limits::kShards)));
        }
        std::map<std::string, Variable> variables;
        for (const auto& [shard, names] : mapped) {
            const bool is_inside = std::ranges::all_of(split(shard, '/'), is_plain_name);
            const FilePtr file =
                is_inside
                    ? storage.file(join_path(parent_path(path), shard))
                    : unavailable_file({.file = path,
                                        .cause = fmt::format("its shard {} lies outside the folder", shard)});
            for (Variable& variable : read_shard(file, names)) {
                if (const std::string name = variable.name;
                    !variables.contains(name) || std::ranges::binary_search(names, name)) {
                    variables.insert_or_assign(name, std::move(variable));
                }
            }
        }
        for (auto& [name, variable] : variables) {
            checkpoint_->variables.push_back(std::move(variable));
        }
        checkpoint_->format.shard_noun = "shard";
        checkpoint_->facts.push_back(fact_of("Index", index.metadata));
    }

    void finish(const Storage& storage, std::string weights) && {
        origin_.weights = std::move(weights);
        checkpoint_->format.has_checksums = checked_shards_ == checkpoint_->shards.size();
        checkpoint_->plain_counter = counter_of(counters_, checkpoint_->name);
        origin_.has_trainer_state =
            origin_.weights != checkpoint_->path && add_trainer_state(storage, *checkpoint_);
        if (lies_in_a_model_folder(storage, *checkpoint_, origin_.weights)) {
            checkpoint_->documents = configs_in(storage, parent_path(origin_.weights));
        }
        settle_structure(*checkpoint_);
        assign_roles(*checkpoint_, origin_.layout);
        group_weights(*checkpoint_, origin_.layout);
        if (std::optional<std::string> masters = masters_beside(storage, origin_.weights)) {
            checkpoint_->unplaced_masters.push_back(*std::move(masters));
        }
        checkpoint_->origin = std::make_shared<const WeightsOrigin>(std::move(origin_));
    }

private:
    std::vector<Variable> read(const FilePtr& file) {
        if (encoding_ == Encoding::Torch) {
            return read_torch(file);
        }
        SafetensorsFile contents = SafetensorsFile::read(file);
        std::ranges::copy(contents.findings, std::back_inserter(checkpoint_->findings));
        if (origin_.metadata.empty() && !contents.metadata.empty()) {
            checkpoint_->facts.emplace_back(fact_of("Metadata", contents.metadata)).kind =
                Fact::Kind::HeaderMetadata;
        }
        origin_.metadata.merge(contents.metadata);
        return std::move(contents.variables);
    }

    std::vector<Variable> read_torch(const FilePtr& file) {
        TorchContents contents = TorchContents::read(Extent::whole(file), job_->quiet());
        std::ranges::copy(contents.findings, std::back_inserter(checkpoint_->findings));
        std::ranges::move(contents.unlisted_storages(), std::back_inserter(checkpoint_->unlisted));
        std::vector<Blob> blobs;
        std::ranges::transform(contents.file.others, std::back_inserter(blobs), &ZipMember::data);
        std::ranges::copy(contents.file.storages | std::views::values, std::back_inserter(blobs));
        for (const Blob& blob : blobs) {
            if (blob.checksum) {
                checkpoint_->checksums.push_back(*blob.checksum);
            }
        }
        checked_shards_ +=
            std::ranges::any_of(blobs, [](const Blob& blob) { return blob.checksum.has_value(); }) ? 1U : 0U;
        if (!origin_.index) {
            checkpoint_->facts = {
                {.name = "Container",
                 .value = contents.file.is_stream ? "stream, as before PyTorch 1.6" : "zip"},
                {.name = "Pickle protocol", .value = std::to_string(contents.file.pickle.protocol)}};
            origin_.layout = StateLayout::of(contents);
            counters_ = contents.counters;
        }
        if (!contents.facts.empty()) {
            checkpoint_->facts.push_back(other_values_of(std::move(contents.facts)));
        }
        return std::move(contents.variables);
    }

    /// `names` are the tensors that the index expects in this shard.
    std::vector<Variable> read_shard(FilePtr file, const std::vector<std::string>& names) {
        job_->throw_if_cancelled();
        std::vector<Variable> variables;
        try {
            variables = file->fault() == nullptr ? read(file) : variables;
        } catch (const Error& error) {
            file = unavailable_file(error.problem());
        }
        checkpoint_->shards.push_back(file);
        std::set<std::string> lacking(names.begin(), names.end());
        for (const Variable& variable : variables) {
            lacking.erase(variable.name);
        }
        for (const std::string& name : lacking) {
            checkpoint_->findings.push_back(
                Finding::error({.file = file->path(),
                                .variable = name,
                                .cause = file->fault() != nullptr
                                             ? "it is lost with its shard"
                                             : "the index lists it in this shard, but the shard lacks it",
                                .is_unreadable = file->fault() != nullptr && file->fault()->is_unreadable}));
        }
        return variables;
    }

    Checkpoint* checkpoint_;
    Encoding encoding_;
    JobContext* job_;
    WeightsOrigin origin_;
    Counters counters_;
    std::size_t checked_shards_ = 0;
};

}  // namespace

std::optional<Encoding> encoding_of(const Storage& storage, const std::string& path) {
    if (!is_index_name(path)) {
        const FilePtr file = storage.file(path);
        if (is_safetensors_file(file)) {
            return Encoding::Safetensors;
        }
        if (is_torch_file(file)) {
            return Encoding::Torch;
        }
    }
    if (is_named_safetensors(path)) {
        return Encoding::Safetensors;
    }
    return is_index_name(path) || is_usual_weights_name(base_name(path)) ? std::optional(Encoding::Torch)
                                                                         : std::nullopt;
}

FormatInfo WeightsFormat::info() const {
    return encoding_ == Encoding::Torch ? kTorchInfo : kSafetensorsInfo;
}

std::optional<std::string> WeightsFormat::locate(const Storage& storage, const std::string& path) const {
    const std::optional<Entry> entry = storage.status(path);
    if (!entry || entry->kind == Entry::Kind::Other) {
        return std::nullopt;
    }
    const std::optional<std::string> weights = entry->is_folder() ? weights_in(storage, path) : path;
    if (weights && entry->is_folder() && is_a_run_of_ranks(storage, path)) {
        return std::nullopt;
    }
    const std::optional<std::string> file = weights ? weights : file_below_name(storage, path);
    if (!file || encoding_of(storage, *file) != encoding_) {
        return std::nullopt;
    }
    if (weights && entry->is_folder() && parent_path(*weights) != path) {
        return path;
    }
    return checkpoint_of(storage, whole_of(storage, *file));
}

Checkpoint WeightsFormat::open(const Storage& storage, const std::string& path, JobContext& job) const {
    const std::string weights = storage.is_folder(path) ? weights_of_folder(storage, path) : path;
    Checkpoint checkpoint{.format = info(), .path = path, .name = std::string(base_name(path))};
    WeightsReader reader(checkpoint, encoding_, job);
    if (is_index_name(weights)) {
        reader.read_sharded(storage, weights);
    } else {
        reader.read_single(storage.file(weights));
        static const RE2 shard(R"(.*-\d{5}-of-(\d{5})\.safetensors)", RE2::Latin1);
        if (int count = 0; weights != path && RE2::FullMatch(weights, shard, &count) && count > 1) {
            checkpoint.findings.push_back(Finding::error(
                {.file = weights,
                 .cause = fmt::format(
                     "this is one of {} shards, and the folder has neither the others nor their index",
                     count)}));
        }
    }
    std::move(reader).finish(storage, weights);
    return checkpoint;
}

Checkpoint WeightsFormat::with_parts(const Storage& storage, Checkpoint main, JobContext& job) const {
    const std::string weights = dynamic_cast<const WeightsOrigin&>(*main.origin).weights;
    if (!lies_in_a_model_folder(storage, main, weights)) {
        return with_siblings(storage, std::move(main), job);
    }
    std::ranges::move(check_model_folder(storage, main, weights), std::back_inserter(main.findings));
    const std::string folder = folder_of_model(main, weights);
    const bool is_the_folders_model =
        weights_in(storage, folder) == weights && !masters_beside(storage, weights);
    return is_the_folders_model ? with_parts_in(storage, std::move(main), folder, job) : std::move(main);
}

bool is_cut_short(const FilePtr& file) {
    if (file->fault() != nullptr || !has_weights_suffix(file->name()) || is_index_name(file->name())) {
        return false;
    }
    try {
        if (is_safetensors_file(file)) {
            const auto is_whole = [](const Variable& variable) {
                return variable.pieces[0].source->is_present();
            };
            return !std::ranges::all_of(SafetensorsFile::read(file).variables, is_whole);
        }
        return file->size() == 0 || (starts_as_zip(read_head(file, 4)) && !has_zip_end(Extent::whole(file)));
    } catch (const Error& error) {
        if (!Finding::of(error).is_error()) {
            throw;
        }
        return true;
    }
}

}  // namespace ckptscope::pytorch
