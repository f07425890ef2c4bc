#include "core/base/natural_order.h"
#include "core/base/path.h"
#include "core/formats/endings.h"
#include "core/formats/paddle/archive.h"
#include "core/formats/paddle/fluid_program.h"
#include "core/formats/paddle/fluid_reader.h"
#include "core/formats/paddle/formats.h"
#include "core/formats/paddle/model_files.h"
#include "core/formats/paddle/pass_name.h"
#include "core/formats/structure.h"

namespace ckptscope::paddle {
namespace {

using Home = FluidOrigin::Home;

/// A model folder has a program and at least one tensor, or is mostly files of one tensor each. One stray
/// tensor does not make its folder a model.
bool is_a_model_folder(const Storage& storage, const std::string& folder) {
    if (storage.is_file(join_path(folder, kProgramFileName))) {
        return true;
    }
    const std::shared_ptr<const Listing> listing = storage.list(folder);
    const bool has_program = std::ranges::any_of(
        *listing, [](const Entry& entry) { return entry.is_file() && is_named_like_a_program(entry.name); });
    const std::size_t most_tried = PassName::parse(base_name(folder)) ? 2 : 32;
    std::size_t tried = 0;
    std::size_t tensors = 0;
    for (const Entry& entry : *listing) {
        if (tried < most_tried && entry.is_file() && !entry.name.starts_with('.') &&
            !kExportFiles.is_main(entry.name)) {
            const std::optional<StoredTensor> tensor =
                StoredTensor::read(Extent::whole(storage.file(join_path(folder, entry.name))));
            ++tried;
            tensors += tensor && (has_program || tensor->end() >= entry.size) ? 1 : 0;
        }
    }
    return tensors > 0 && (has_program || 2 * tensors >= tried);
}

/// The `.pdiparams` file for `path`, which may be that file, its stem or a companion file.
std::optional<std::string> export_named_by(const Storage& storage, const std::string& path, bool exists) {
    std::string stem = exists ? kExportFiles.stem_of(path) : path;
    for (const std::string_view suffix : kExportFiles.companions) {
        stem = exists && path.ends_with(suffix) ? without_ending(path, suffix) : stem;
    }
    const std::string values = stem + std::string(kExportFiles.suffix);
    return (!exists || stem != path) && storage.is_file(values) ? std::optional(values) : std::nullopt;
}

std::optional<std::string> locate_file(const Storage& storage, const std::string& path) {
    const FilePtr file = storage.file(path);
    const std::optional<StoredTensor> tensor = StoredTensor::read(Extent::whole(file));
    std::string folder = parent_path(path);
    const bool has_program = storage.is_file(join_path(folder, kProgramFileName));
    // A damaged file of a model still opens the model, but another format's file beside it does not.
    const bool may_belong =
        tensor || is_named_like_a_program(file->name()) || (has_program && file->size() == 0);
    if (may_belong && is_a_model_folder(storage, folder)) {
        return folder;
    }
    if (tensor || Archive::sniff(file) == Archive::Contents::FluidModel) {
        return path;
    }
    const std::string stem = without_ending(path, kProgramSuffix);
    const bool lacks_values = stem != path && !storage.is_file(stem + std::string(kStateFiles.suffix));
    return lacks_values ? std::optional(stem + std::string(kExportFiles.suffix)) : std::nullopt;
}

FluidFile file_named(const Storage& storage, const std::string& folder, std::string name) {
    const Extent bytes = Extent::whole(storage.file(join_path(folder, name)));
    return {.name = std::move(name), .bytes = bytes};
}

std::vector<FluidFile> files_of_export(const Storage& storage, const std::string& path) {
    const std::string name(base_name(path));
    std::vector<FluidFile> files = {file_named(storage, parent_path(path), name)};
    for (const std::string_view suffix : kExportFiles.companions_of(storage, path)) {
        files.push_back(file_named(storage, parent_path(path), kExportFiles.stem_of(name).append(suffix)));
    }
    return files;
}

std::vector<FluidFile> files_of_folder(const Storage& storage, const std::string& folder) {
    std::vector<FluidFile> files;
    for (std::string& name : files_below(storage, folder)) {
        files.push_back(file_named(storage, folder, std::move(name)));
    }
    return files;
}

/// The members in and below the folder of the first Fluid member.
std::vector<FluidFile> files_of_archive(const Archive& archive) {
    auto first = std::ranges::find_if(archive.members, [](const TarMember& member) {
        return is_named_like_a_program(base_name(member.name));
    });
    if (first == archive.members.end()) {
        first = std::ranges::find_if(archive.members, [](const TarMember& member) {
            return StoredTensor::read(member.data).has_value();
        });
    }
    const std::string folder =
        first != archive.members.end() ? first->name.substr(0, first->name.rfind('/') + 1) : "";
    std::vector<FluidFile> files;
    for (const TarMember& member : archive.members) {
        if (member.name.starts_with(folder)) {
            files.push_back({.name = member.name.substr(folder.size()), .bytes = member.data});
        }
    }
    return files;
}

}  // namespace

std::optional<std::string> FluidFormat::locate(const Storage& storage, const std::string& path) const {
    const std::optional<Entry> entry = storage.status(path);
    if (entry && entry->is_folder() && is_a_model_folder(storage, path)) {
        return path;
    }
    const std::optional<std::string> values = entry && entry->is_folder()
                                                  ? kExportFiles.sole_in(storage, path)
                                                  : export_named_by(storage, path, entry.has_value());
    if (values) {
        return kExportFiles.checkpoint_of(storage, *values);
    }
    return entry && entry->is_file() ? locate_file(storage, path) : std::nullopt;
}

Checkpoint FluidFormat::open(const Storage& storage, const std::string& path, JobContext& job) const {
    Checkpoint checkpoint{.format = info(), .path = path, .name = std::string(base_name(path))};
    Home home = storage.is_folder(path) ? Home::Folder : Home::File;
    std::vector<FluidFile> files =
        home == Home::Folder ? files_of_folder(storage, path) : files_of_export(storage, path);
    if (home == Home::File && Archive::sniff(files[0].bytes.file) == Archive::Contents::FluidModel) {
        const Archive archive = Archive::read(files[0].bytes.file, job);
        home = Home::Tar;
        files = files_of_archive(archive);
        checkpoint.findings = archive.findings;
    }
    FluidOrigin origin = read_fluid_files(files, checkpoint, job);
    origin.home = home;
    checkpoint.origin = std::make_shared<const FluidOrigin>(std::move(origin));
    std::ranges::stable_sort(checkpoint.shards, natural_less, &File::name);
    settle_structure(checkpoint);
    mark_optimizer_state(checkpoint);
    if (std::ranges::none_of(checkpoint.shards,
                             [](const FilePtr& file) { return file->fault() == nullptr; })) {
        throw checkpoint.findings.empty() ? damaged(path, "this model has no tensors")
                                          : Error(Error::Kind::Damaged, checkpoint.findings.front());
    }
    return checkpoint;
}

}  // namespace ckptscope::paddle
