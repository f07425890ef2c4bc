#include "core/formats/pytorch/dcp_format.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <mutex>
#include <ranges>
#include <set>

#include "core/base/limits.h"
#include "core/base/natural_order.h"
#include "core/formats/pytorch/dcp_metadata.h"
#include "core/formats/pytorch/model_folder.h"
#include "core/formats/pytorch/plain_values.h"
#include "core/formats/pytorch/roles.h"
#include "core/formats/pytorch/save_parts.h"
#include "core/formats/pytorch/trainer_state.h"
#include "core/formats/structure.h"
#include "core/model/source/plain_source.h"

namespace ckptscope::pytorch {
namespace {

/// A torch zip of one tensor. There may be a million, so each is opened only when it is read.
class ChunkSource final : public Source {
public:
    ChunkSource(Extent item, const TensorType* type, Shape shape)
        : item_(std::move(item)), type_(type), shape_(std::move(shape)) {}

    std::unique_ptr<ElementReader> open(ReadContext& context) const override {
        return tensor(context).open(context);
    }
    std::vector<Extent> extents() const override { return {item_}; }
    std::optional<std::vector<Extent>> element_bytes(ReadContext& context) const override {
        return tensor(context).element_bytes(context);
    }
    void check_encoding(ReadContext& context) const override { tensor(context).check(context); }

private:
    const Source& tensor(const ReadContext& context) const {
        const std::scoped_lock lock(mutex_);
        if (!tensor_) {
            const TorchContents contents = TorchContents::read(item_, context.job().quiet());
            if (has_errors(contents.findings)) {
                throw damaged(item_.file->path(), contents.findings[0].cause);
            }
            if (contents.variables.size() != 1 || contents.variables[0].shape != shape_ ||
                TensorType::of(contents.variables[0]) != type_) {
                throw damaged(item_.file->path(),
                              fmt::format("the chunk at offset {} is not the one that {} describes",
                                          grouped(item_.offset), kDcpMetadataName));
            }
            tensor_ = contents.variables[0].pieces[0].source;
        }
        return *tensor_;
    }

    Extent item_;
    const TensorType* type_;
    Shape shape_;
    mutable std::mutex mutex_;
    mutable SourcePtr tensor_;
};

class DcpReader {
public:
    DcpReader(const Storage& storage, Checkpoint& checkpoint, const FilePtr& metadata, JobContext& job)
        : storage_(&storage), checkpoint_(&checkpoint), job_(&job) {
        origin_.metadata = metadata;
    }

    void add(const DcpMetadata::Entry& entry) {
        job_->throw_if_cancelled();
        try {
            if (!names_.insert(entry.name).second) {
                throw damaged(origin_.metadata->path(), "it is listed twice");
            }
            if (entry.is_tensor) {
                add_tensor(entry);
            } else {
                add_plain(entry.name, item_of(entry.chunks[0]));
            }
        } catch (const Error& error) {
            checkpoint_->findings.push_back(Finding::error(error.in_variable(entry.name).problem()));
        }
    }

    DcpOrigin finish() && {
        std::ranges::copy(files_ | std::views::values, std::back_inserter(checkpoint_->shards));
        if (!plain_.empty()) {
            checkpoint_->facts.push_back(other_values_of(std::move(plain_)));
        }
        checkpoint_->plain_counter = counter_of(origin_.counters, checkpoint_->name);
        return std::move(origin_);
    }

private:
    Extent item_of(const DcpMetadata::Chunk& chunk) {
        if (!chunk.place || !is_plain_name(chunk.place->file)) {
            throw damaged(origin_.metadata->path(),
                          fmt::format("no file of the folder is named for its chunk {}", chunk.box.text()));
        }
        FilePtr& file = files_[chunk.place->file];
        file = file ? file : storage_->file(join_path(origin_.folder(), chunk.place->file));
        return {.file = file, .offset = chunk.place->offset, .length = chunk.place->length};
    }

    void add_tensor(const DcpMetadata::Entry& entry) {
        Variable& variable = checkpoint_->variables.emplace_back(
            entry.type != nullptr ? entry.type->variable(entry.shape) : Variable{.shape = entry.shape});
        variable.name = entry.name;
        for (const DcpMetadata::Chunk& chunk : entry.chunks) {
            if (chunk.box.start.size() != chunk.box.rank() || !chunk.box.lies_within(entry.shape)) {
                throw damaged(origin_.metadata->path(), "one of its chunks lies outside its shape");
            }
            Piece& piece = variable.pieces.emplace_back(Piece{.box = chunk.box});
            try {
                piece.source = std::make_shared<ChunkSource>(item_of(chunk), entry.type, chunk.box.shape);
            } catch (const Error& error) {
                piece.source = lost_source(error.problem());
                checkpoint_->findings.push_back(Finding::error(error.in_variable(entry.name).problem()));
            }
        }
    }

    /// The fact goes in the section for the name's first key.
    Fact& fact_for(const std::string& name) {
        const std::size_t dot = name.find('.');
        if (dot == std::string::npos) {
            return plain_.emplace_back(Fact{.name = name});
        }
        const auto [section, is_new] = sections_.try_emplace(name.substr(0, dot), plain_.size());
        if (is_new) {
            plain_.push_back({.name = section->first});
        }
        return plain_[section->second].children.emplace_back(Fact{.name = name.substr(dot + 1)});
    }

    void add_plain(const std::string& name, const Extent& item) {
        origin_.plain_items.emplace(name, item);
        for (const ZipMember& member : list_zip(item, *job_)) {
            require_present(member.data.bytes);
            if (member.data.checksum) {
                checkpoint_->checksums.push_back(*member.data.checksum);
            }
        }
        Fact& fact = fact_for(name);
        fact.value = byte_text(item.length);
        if (item.length > limits::kShownItemBytes) {
            checkpoint_->unlisted.push_back(item);
            return;
        }
        TorchContents contents = TorchContents::read(item, job_->quiet());
        if (!contents.variables.empty()) {
            checkpoint_->unlisted.push_back(item);
        }
        const Pickle& pickle = contents.file.pickle;
        if (const std::optional<std::uint64_t> count = pickle.count(pickle.root);
            count && may_count_training(name)) {
            origin_.counters.emplace(name, *count);
        }
        if (const std::optional<std::string> text = shown_value(pickle, pickle.root)) {
            fact.value = *text;
        } else {
            fact.children = std::move(contents.facts);
        }
    }

    const Storage* storage_;
    Checkpoint* checkpoint_;
    JobContext* job_;
    DcpOrigin origin_;
    std::set<std::string> names_;
    std::map<std::string, FilePtr, decltype(&natural_less)> files_{natural_less};
    std::vector<Fact> plain_;
    /// The sections' indexes in `plain_`.
    std::map<std::string, std::size_t> sections_;
};

/// A save of FSDP has its weights in a folder of their own, unless they were gathered too.
std::string weights_folder_of(const Storage& storage, const std::string& folder) {
    const std::string inner = join_path(folder, kFsdpWeightsName);
    return storage.is_folder(inner) && !weights_in(storage, folder) ? inner : folder;
}

/// How far the chunks reach into each file.
std::map<std::string, std::uint64_t> ends_of_files(const DcpMetadata& metadata) {
    std::map<std::string, std::uint64_t> ends;
    for (const DcpMetadata::Entry& entry : metadata.entries) {
        for (const auto& [box, place] : entry.chunks) {
            if (place && is_plain_name(place->file)) {
                ends[place->file] = std::max(ends[place->file], place->offset + place->length);
            }
        }
    }
    return ends;
}

void require_index(const Storage& storage, const std::string& folder) {
    if (storage.status(join_path(folder, kDcpMetadataName))) {
        return;
    }
    if (storage.is_file(join_path(folder, "__0.metadata"))) {
        throw unsupported(folder, "each rank has an index of its own, which ckptscope does not read");
    }
    throw damaged(folder, "its index, .metadata, is missing, so the chunks cannot be identified",
                  "The save was never finished, or a copy left the hidden file behind.");
}

void require_plain_zips(const DcpMetadata& metadata, const std::string& folder) {
    for (const DcpMetadata::Entry& entry : metadata.entries) {
        for (const DcpMetadata::Chunk& chunk : entry.chunks) {
            if (chunk.place && (chunk.place->is_transformed || chunk.place->file.ends_with(".safetensors"))) {
                throw unsupported(
                    folder,
                    fmt::format(
                        "its chunks are {}, which ckptscope does not read in a Distributed Checkpoint",
                        chunk.place->is_transformed ? "transformed, as by zstd" : "safetensors"));
            }
        }
    }
}

}  // namespace

bool is_dcp_folder(const Storage& storage, const std::string& folder) {
    constexpr std::uint64_t kHeadBytes = 64;
    const FilePtr index = storage.file(join_path(folder, kDcpMetadataName));
    return (index->fault() == nullptr &&
            read_head(index, kHeadBytes).find("torch.distributed") != std::string::npos) ||
           std::ranges::any_of(*storage.list(folder),
                               [](const Entry& entry) { return entry.name.ends_with(kDcpDataSuffix); });
}

std::optional<std::uint64_t> rank_of_dcp_file(std::string_view name) {
    return name.starts_with("__") ? parse_number<std::uint64_t>(name.substr(2, name.find('_', 2) - 2))
                                  : std::nullopt;
}

std::optional<std::string> flaw_in_dcp(const Storage& storage, const std::string& folder, JobContext& job,
                                       DcpMetadata* index) {
    std::map<std::string, std::uint64_t> ends;
    try {
        DcpMetadata metadata = DcpMetadata::read(storage.file(join_path(folder, kDcpMetadataName)), job);
        ends = ends_of_files(metadata);
        if (index != nullptr) {
            *index = std::move(metadata);
        }
    } catch (const Error& error) {
        if (!Finding::of(error).is_error()) {
            throw;
        }
        return fmt::format("its {} is missing or cut short", kDcpMetadataName);
    }
    for (const auto& [name, end] : ends) {
        if (storage.status(join_path(folder, name)).value_or(Entry()).size < end) {
            return name + " is missing or cut short";
        }
    }
    return std::nullopt;
}

std::optional<std::string> flaw_in_fsdp_save(const Storage& storage, const std::string& folder,
                                             JobContext& job) {
    for (const std::shared_ptr<const Listing> listing = storage.list(folder); const Entry& entry : *listing) {
        static const RE2 of_fsdp(R"((?:pytorch_model_fsdp|optimizer)_\d+)", RE2::Latin1);
        if (const std::optional<std::string> flaw =
                entry.is_folder() && RE2::FullMatch(entry.name, of_fsdp)
                    ? flaw_in_dcp(storage, join_path(folder, entry.name), job)
                    : std::nullopt) {
            return fmt::format("in {}, {}", entry.name, *flaw);
        }
    }
    return std::nullopt;
}

DcpContents read_dcp(const Storage& storage, const std::string& folder, Checkpoint& checkpoint,
                     JobContext& job) {
    require_index(storage, folder);
    const FilePtr file = storage.file(join_path(folder, kDcpMetadataName));
    DcpMetadata metadata = DcpMetadata::read(file, job);
    require_plain_zips(metadata, folder);
    DcpReader reader(storage, checkpoint, file, job);
    std::ranges::for_each(metadata.entries, std::bind_front(&DcpReader::add, &reader));
    return {.metadata = std::move(metadata), .origin = std::move(reader).finish()};
}

std::optional<std::string> DcpFormat::locate(const Storage& storage, const std::string& path) const {
    const bool is_a_part =
        (base_name(path) == kDcpMetadataName || path.ends_with(kDcpDataSuffix)) && storage.is_file(path);
    const std::string folder = is_a_part ? parent_path(path) : path;
    return storage.is_folder(folder) && is_dcp_folder(storage, weights_folder_of(storage, folder))
               ? std::optional(folder)
               : std::nullopt;
}

Checkpoint DcpFormat::open(const Storage& storage, const std::string& path, JobContext& job) const {
    const std::string folder = weights_folder_of(storage, path);
    Checkpoint checkpoint{.format = info(), .path = path, .name = std::string(base_name(path))};
    DcpOrigin origin = read_dcp(storage, folder, checkpoint, job).origin;
    origin.has_trainer_state = folder != path && add_trainer_state(storage, checkpoint);
    checkpoint.origin = std::make_shared<const DcpOrigin>(std::move(origin));
    for (const FilePtr& shard : checkpoint.shards) {
        if (const std::optional<std::uint64_t> rank = rank_of_dcp_file(shard->name());
            rank && folder != path) {
            checkpoint.ranks.emplace(shard->path(), RankPosition{.data = rank});
        }
    }
    settle_structure(checkpoint);
    assign_roles(checkpoint);
    group_weights(checkpoint);
    return checkpoint;
}

/// accelerate puts FSDP's weights under one more key than the model has.
void DcpFormat::prepare_merge(const Checkpoint& base, Edits& edits, Remarks& /*remarks*/) const {
    const auto has_the_key = [](const Variable& variable) { return variable.name.starts_with("model."); };
    const bool is_of_fsdp =
        base_name(dynamic_cast<const DcpOrigin&>(*base.origin).folder()) == kFsdpWeightsName;
    if (is_of_fsdp && edits.renames.empty() && std::ranges::all_of(base.variables, has_the_key)) {
        edits.renames = {Rename("model.", "")};
    }
}

Checkpoint DcpFormat::with_parts(const Storage& storage, Checkpoint main, JobContext& job) const {
    const std::string folder = main.path;
    return weights_folder_of(storage, folder) != folder ? with_parts_in(storage, std::move(main), folder, job)
                                                        : std::move(main);
}

}  // namespace ckptscope::pytorch
