#include "core/formats/keras/keras_format.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <re2/re2.h>

#include <algorithm>
#include <functional>
#include <set>

#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/codec/json_text.h"
#include "core/codec/sniff.h"
#include "core/codec/text_file.h"
#include "core/formats/endings.h"
#include "core/formats/keras/roles.h"
#include "core/formats/structure.h"
#include "core/formats/view_source.h"
#include "core/model/source/plain_source.h"

namespace ckptscope::keras {
namespace {

using Container = KerasOrigin::Container;

constexpr std::string_view kConfigMember = "config.json";
constexpr std::string_view kMetadataMember = "metadata.json";

bool is_legacy(const hdf5::Object& root) {
    return root.child("model_weights") != nullptr || root.attributes.contains("layer_names") ||
           root.attributes.contains("layer_names0");
}

/// Data sets are HDF5 files too, and must never be pruned as saves.
bool holds_a_model(const FilePtr& file) {
    JobContext job;
    try {
        const hdf5::Object root = hdf5::read(Extent::whole(file), file->path(), 0, job).root;
        return is_legacy(root) || (root.child("vars") != nullptr && root.child("layers") != nullptr);
    } catch (const Error&) {
        return false;
    }
}

std::string text_in(const Extent& bytes) {
    return decode_text(read_bytes(bytes, limits::kMetadataBytes)).text;
}

/// A group may be spread over several shards.
void merge(hdf5::Object& whole, hdf5::Object shard) {
    whole.attributes.merge(shard.attributes);
    whole.children.merge(shard.children);
    for (auto& [name, rest] : shard.children) {
        if (hdf5::Object& known = whole.children.at(name); !known.dataset && !rest.dataset) {
            merge(known, std::move(rest));
        }
    }
}

class KerasReader {
public:
    KerasReader(Checkpoint& checkpoint, JobContext& job) : checkpoint_(&checkpoint), job_(&job) {}

    void read_weights(const Storage& storage, const FilePtr& file) {
        checkpoint_->shards = {file};
        add_hdf5({.bytes = Extent::whole(file)}, file->path());
        origin_.container = is_legacy(origin_.root) ? Container::Legacy : Container::Weights;
        if (const std::string_view config = origin_.root.text("model_config"); !config.empty()) {
            checkpoint_->documents.push_back(
                memory_file(join_path(file->path(), "model_config"), std::string(config)));
        }
        add_fact("Keras version", origin_.root.text("keras_version"));
        // A model that was saved with `zipped=False`.
        if (const std::string config = join_path(parent_path(file->path()), kConfigMember);
            file->name() == kWeightsMember && storage.is_file(config)) {
            config_ = parse_json_object(
                text_in(Extent::whole(checkpoint_->documents.emplace_back(storage.file(config)))), config);
        }
    }

    void read_shards(const Storage& storage, const FilePtr& index) {
        origin_.container = Container::Shards;
        checkpoint_->format.shard_noun = "shard";
        for (const std::string& path : shards_named_in(index)) {
            FilePtr file = storage.file(path);
            try {
                require_present(Extent::whole(file));
                add_hdf5({.bytes = Extent::whole(file)}, path);
            } catch (const Error& error) {
                file = file->fault() != nullptr ? file : unavailable_file(error.problem());
            }
            checkpoint_->shards.push_back(file);
        }
        origin_.index = text_in(Extent::whole(index));
    }

    void read_model(const FilePtr& file) {
        origin_.container = Container::Model;
        checkpoint_->shards = {file};
        if (has_zip_end(Extent::whole(file))) {
            origin_.members = list_zip(Extent::whole(file), *job_);
        } else {
            add_error(checkpoint_->findings, file->path(),
                      "the zip has no end, so it is cut short and Keras cannot open it");
            origin_.members =
                list_zip_remains(Extent::whole(file),
                                 [](const std::string& /*name*/, const Extent& rest) { return rest.length; });
        }
        std::ranges::for_each(origin_.members, std::bind_front(&KerasReader::add_member, this));
        for (const std::string_view needed : {kWeightsMember, kConfigMember}) {
            if (std::ranges::count(origin_.members, needed, &ZipMember::name) != 1) {
                add_error(checkpoint_->findings, file->path(),
                          fmt::format("the zip has no {}, or has several", needed));
            }
        }
        checkpoint_->format.has_checksums = !checkpoint_->file_checksums.empty();
    }

    void finish() && {
        if (checkpoint_->variables.empty() && has_errors(checkpoint_->findings)) {
            throw Error(Error::Kind::Damaged,
                        *std::ranges::find_if(checkpoint_->findings, &Finding::is_error));
        }
        settle_structure(*checkpoint_);
        origin_.container == Container::Legacy ? assign_legacy_roles(*checkpoint_)
                                               : assign_roles(*checkpoint_, origin_.root, config_);
        checkpoint_->origin = std::make_shared<const KerasOrigin>(std::move(origin_));
    }

private:
    void add_fact(const char* name, std::string_view value) {
        if (!value.empty()) {
            checkpoint_->facts.push_back({.name = name, .value = std::string(value)});
        }
    }

    void add_member(const ZipMember& member) {
        const std::string& path = checkpoint_->path;
        const Extent& stored = member.data.bytes;
        if (const Problem* fault = stored.file->fault()) {
            checkpoint_->findings.push_back(Finding::error(*fault));
            return;
        }
        // Keras loads the weights even if their CRC is wrong.
        if (std::optional<Checksum> checksum = member.data.checksum) {
            checksum->label = member.name == kWeightsMember ? kWeightsMember : "";
            checkpoint_->file_checksums.push_back(*checksum);
        }
        if (member.name == kWeightsMember) {
            add_hdf5({.bytes = stored.part(0, stored.present()), .packed = member.data.packed}, path);
        } else if ((member.name == kConfigMember || member.name == kMetadataMember) && stored.is_present()) {
            std::string text = text_in(stored);
            nlohmann::json object = parse_json_object(text, path);
            if (object.is_null()) {
                add_error(checkpoint_->findings, path, member.name + " is not valid JSON");
            } else if (member.name == kConfigMember) {
                config_ = std::move(object);
                checkpoint_->documents.push_back(memory_file(join_path(path, member.name), std::move(text)));
            } else if (const nlohmann::json& version = member_of(object, "keras_version");
                       version.is_string()) {
                add_fact("Keras version", version.get<std::string>());
            }
        }
    }

    void add_hdf5(const Blob& blob, const std::string& path) {
        if (!hdf5::stated_length(blob.bytes) && origin_.container != Container::Model) {
            throw Error(Error::Kind::Unrecognised, describe_unrecognised(blob.bytes.file));
        }
        hdf5::Contents contents = hdf5::read(blob.bytes, path, limits::kObjectDepth + 1, *job_);
        // HDF5 writes its metadata when the file is closed.
        if (contents.root.children.empty() && contents.findings.empty() && !is_legacy(contents.root)) {
            throw damaged(path, "its HDF5 data lists nothing, as when a save is interrupted");
        }
        std::ranges::move(contents.findings, std::back_inserter(checkpoint_->findings));
        add_datasets(contents.root, "", blob, path);
        merge(origin_.root, std::move(contents.root));
    }

    void add_datasets(const hdf5::Object& object, const std::string& name, const Blob& blob,
                      const std::string& path) {
        for (const auto& [key, child] : object.children) {
            add_datasets(child, name.empty() ? key : join_path(name, key), blob, path);
        }
        if (!object.dataset || name.empty()) {
            return;
        }
        if (!names_.insert(name).second) {
            add_variable_error(checkpoint_->findings, path, name, "two shards hold it");
            return;
        }
        const auto& [type, shape, bytes] = *object.dataset;
        SourcePtr source = std::make_shared<PlainSource>(bytes, std::nullopt, type.order());
        if (blob.packed && is_numeric(type.dtype()) && bytes.is_present()) {
            source = std::make_shared<ViewSource>(View{.blob = {.bytes = bytes, .packed = blob.packed},
                                                       .dtype = type.dtype(),
                                                       .shape = shape,
                                                       .strides = row_major_strides(shape),
                                                       .order = type.order()});
        }
        Variable& variable =
            checkpoint_->variables.emplace_back(variable_over(std::move(source), type.dtype(), shape));
        variable.name = name;
        variable.role =
            type.is_fixed_string() || type.is_variable_string() ? Role::Bookkeeping : Role::Weight;
    }

    Checkpoint* checkpoint_;
    JobContext* job_;
    KerasOrigin origin_;
    nlohmann::json config_;
    std::set<std::string> names_;
};

}  // namespace

std::string shard_name(std::string_view name, std::uint64_t number) {
    return fmt::format("{}_{:05}{}", without_ending(name, kIndexSuffix), number, kWeightsSuffix);
}

std::optional<std::string> index_path_for(const std::string& path) {
    static const RE2 shard(R"((?s)(.*)_\d{5}\.weights\.h5)", RE2::Latin1);
    std::string stem;
    return RE2::FullMatch(path, shard, &stem) ? std::optional(stem.append(kIndexSuffix)) : std::nullopt;
}

std::vector<std::string> shards_named_in(const FilePtr& index) {
    const nlohmann::json object =
        parse_json_object(text_in(Extent::whole(unless_placeholder(index))), index->path());
    std::set<std::string> paths;
    for (const nlohmann::json& names : member_of(object, "weight_map")) {
        for (const nlohmann::json& name : names) {  // One name, or a list.
            if (!name.is_string() || !is_plain_name(name.get<std::string>()) ||
                paths.size() > limits::kShards) {
                throw damaged(index->path(),
                              "it names a shard that is not a file beside it, or too many shards");
            }
            paths.insert(join_path(parent_path(index->path()), name.get<std::string>()));
        }
    }
    if (paths.empty()) {
        throw damaged(index->path(),
                      object.is_null() ? "the index is not valid JSON" : "the index names no shard");
    }
    // Keras opens the first shard even if it holds no weight.
    if (std::string first = shard_name(index->path(), 0); index_path_for(*paths.begin()) == index->path()) {
        paths.insert(std::move(first));
    }
    return {paths.begin(), paths.end()};
}

bool is_cut_short(const FilePtr& file) {
    if (file->fault() != nullptr) {
        return !file->fault()->is_unreadable;
    }
    const Extent whole = Extent::whole(file);
    return file->size() < hdf5::kSignature.size() || hdf5::stated_length(whole) > file->size() ||
           (starts_as_zip(read_head(file, 4)) && !has_zip_end(whole));
}

std::optional<std::string> KerasFormat::locate(const Storage& storage, const std::string& path) const {
    const std::optional<Entry> entry = storage.status(path);
    if (entry && entry->is_folder()) {
        const std::shared_ptr<const Listing> listing = storage.list(path);
        const auto has = std::bind_front(has_entry, std::cref(*listing));
        return has(kWeightsMember) && has(kConfigMember) && has(kMetadataMember)
                   ? std::optional(join_path(path, kWeightsMember))
                   : std::nullopt;
    }
    if (!entry || !entry->is_file()) {
        return std::nullopt;
    }
    if (std::optional<std::string> index = index_path_for(path); index && storage.is_file(*index)) {
        return index;
    }
    if (ends_with_any(without_ending(path, ".bkp"), {kWeightsSuffix, kIndexSuffix, kModelSuffix})) {
        return path;
    }
    const FilePtr file = storage.file(path);
    if (file->fault() != nullptr) {
        return std::nullopt;
    }
    const bool is_one = read_head(file, hdf5::kSignature.size()) == hdf5::kSignature
                            ? holds_a_model(file)
                            : first_zip_name(file) == kMetadataMember && has_zip_end(Extent::whole(file)) &&
                                  std::ranges::count(list_zip(Extent::whole(file), JobContext()),
                                                     kWeightsMember, &ZipMember::name) > 0;
    return is_one ? std::optional(path) : std::nullopt;
}

Checkpoint KerasFormat::open(const Storage& storage, const std::string& path, JobContext& job) const {
    Checkpoint checkpoint{.format = info(), .path = path, .name = std::string(base_name(path))};
    const FilePtr file = storage.file(path);
    if (file->fault() != nullptr) {
        throw Error(Error::Kind::Unrecognised, *file->fault());
    }
    KerasReader reader(checkpoint, job);
    if (path.ends_with(kIndexSuffix)) {
        reader.read_shards(storage, file);
    } else if (starts_as_zip(read_head(file, 4))) {
        reader.read_model(file);
    } else {
        reader.read_weights(storage, file);
    }
    std::move(reader).finish();
    return checkpoint;
}

}  // namespace ckptscope::keras
