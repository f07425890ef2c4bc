#include <algorithm>

#include "core/base/path.h"
#include "core/codec/sniff.h"
#include "core/formats/structure.h"
#include "core/formats/tensorflow/file_names.h"
#include "core/formats/tensorflow/formats.h"
#include "core/formats/tensorflow/roles.h"
#include "core/formats/tensorflow/v2_bundle.h"

namespace ckptscope::tensorflow {
namespace {

using Kind = SaveFileName::Kind;

bool has_file_of_kind(const Storage& storage, const std::string& prefix, Kind kind) {
    return std::ranges::count(files_of_prefix(storage, prefix), kind, &SaveFileName::kind) > 0;
}

/// Whether there is an index, or anything that an interrupted save leaves behind.
bool is_bundle(const Storage& storage, const std::string& prefix) {
    return storage.is_file(index_path(prefix)) || has_file_of_kind(storage, prefix, Kind::Index) ||
           has_file_of_kind(storage, prefix, Kind::Data) ||
           (!storage.status(prefix) && has_file_of_kind(storage, prefix, Kind::TempFolder));
}

/// Opening a SavedModel opens its variables.
std::optional<std::string> bundle_in_saved_model(const Storage& storage, const std::string& folder) {
    const std::string prefix = folder + std::string(kSavedModelPrefix);
    return is_bundle(storage, prefix) ? std::optional(prefix) : std::nullopt;
}

bool is_temp_folder(const std::string& path) {
    return SaveFileName::parse(path).kind == Kind::TempFolder;
}

bool holds_only_parts(const Storage& storage, const std::string& folder) {
    const std::shared_ptr<const Listing> listing = storage.list(folder);
    return !listing->empty() &&
           std::ranges::all_of(*listing, [](const Entry& entry) { return entry.name.starts_with("part-"); });
}

FilePtr open_index(const Storage& storage, const std::string& prefix) {
    const FilePtr index = unless_placeholder(storage.file(index_path(prefix)));
    if (!storage.status(index->path()) && !has_file_of_kind(storage, prefix, Kind::Data) &&
        has_file_of_kind(storage, prefix, Kind::TempFolder)) {
        throw damaged(
            prefix, "this save is incomplete: it was interrupted, and left only its _temp folder",
            "Open an earlier save. A part in that folder that has its .index file opens by itself.");
    }
    if (!storage.status(index->path())) {
        throw damaged(index->path(), "the index is missing, so this save is incomplete",
                      "Only the index says what the data files hold. Copy it here, or open an earlier save.");
    }
    if (index->fault() != nullptr || index->size() == 0) {
        throw Error(Error::Kind::Damaged, describe_unrecognised(index));
    }
    return index;
}

}  // namespace

std::optional<std::string> V2Format::locate(const Storage& storage, const std::string& path) const {
    if (storage.is_file(index_path(path))) {
        return path;
    }
    const SaveFileName name = SaveFileName::parse(path);
    if (storage.is_folder(path)) {
        return is_temp_folder(path) && holds_only_parts(storage, path) ? name.prefix
                                                                       : bundle_in_saved_model(storage, path);
    }
    const std::string_view file = base_name(path);
    if (file == "saved_model.pb" || file == "saved_model.pbtxt" || file == "fingerprint.pb" ||
        file == "keras_metadata.pb") {
        return bundle_in_saved_model(storage, parent_path(path));
    }
    const bool of_bundle = name.kind == Kind::Index || name.kind == Kind::Data || name.kind == Kind::Graph;
    if (of_bundle && is_bundle(storage, name.prefix)) {
        return name.prefix;
    }
    return !storage.status(path) && is_bundle(storage, path) ? std::optional(path) : std::nullopt;
}

Checkpoint V2Format::open(const Storage& storage, const std::string& path, JobContext& job) const {
    const bool in_saved_model = path.ends_with(kSavedModelPrefix);
    Checkpoint checkpoint{
        .format = info(),
        .path = path,
        .name = std::string(base_name(in_saved_model ? parent_path(parent_path(path)) : path))};
    read_bundle_index(storage, open_index(storage, path), checkpoint, job);
    shape_slots_of_parts(checkpoint);
    settle_structure(checkpoint);
    assign_roles(checkpoint, job);
    if (is_temp_folder(parent_path(path)) && base_name(path).starts_with("part-")) {
        add_warning(checkpoint.findings, path,
                    "this is one device's part of a save that was never finished, not a whole save");
    }
    return checkpoint;
}

}  // namespace ckptscope::tensorflow
