#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/base/path.h"
#include "core/formats/orbax/formats.h"
#include "core/formats/orbax/tree_roles.h"
#include "core/formats/save_files.h"
#include "core/formats/structure.h"
#include "core/model/checkpoint/other_values.h"

namespace ckptscope::orbax {
namespace {

/// A step's only tree item stands for the step.
std::string save_of(const Storage& storage, const std::string& folder) {
    std::string step = parent_path(folder);
    try {
        const bool is_its_only_item =
            !storage.is_file(join_path(folder, kStepMetadataName)) && is_a_step(storage, step) &&
            tree_items_in(storage, step) == std::vector<std::string>{std::string(base_name(folder))};
        return is_its_only_item ? step : folder;
    } catch (const Error&) {
        return folder;  // An item opens even if the folder around it cannot be listed.
    }
}

/// The JSON items, such as a config or the metrics.
std::vector<FilePtr> documents_in(const Storage& storage, const std::string& step) {
    std::vector<FilePtr> documents;
    for (const std::shared_ptr<const Listing> listing = storage.list(step); const Entry& entry : *listing) {
        const std::string path = entry.name == "metrics" ? join_path(step, kMetricsName)
                                                         : join_path(step, entry.name + "/metadata");
        if (entry.is_folder() && storage.is_file(path)) {
            documents.push_back(storage.file(path));
        }
    }
    return documents;
}

std::vector<TreeItem> items_of(const Storage& storage, const std::string& step) {
    std::vector<TreeItem> items;
    const std::vector<std::string> names = tree_items_in(storage, step);
    std::ranges::transform(names, std::back_inserter(items), [&names](const std::string& name) {
        return TreeItem{.name = name, .prefix = names.size() > 1 ? name + "." : ""};
    });
    if (is_a_tree_item(storage, step)) {
        return items;
    }
    for (const std::shared_ptr<const Listing> listing = storage.list(step); const Entry& entry : *listing) {
        if (entry.is_folder() && !is_ledger(entry) && std::ranges::count(names, entry.name) == 0) {
            for (const std::string& name : inner_items_in(storage, step, entry.name)) {
                items.push_back({.name = name, .prefix = name + "."});
            }
        }
    }
    return items;
}

/// The keys of two items can spell the same name.
void keep_one_of_each_name(Checkpoint& checkpoint) {
    std::ranges::stable_sort(checkpoint.variables, {}, &Variable::name);
    if (const auto twin = std::ranges::adjacent_find(checkpoint.variables, {}, &Variable::name);
        twin != checkpoint.variables.end()) {
        add_error(checkpoint.findings, checkpoint.path, "two of its arrays have the name " + twin->name);
        checkpoint.variables.erase(std::ranges::unique(checkpoint.variables, {}, &Variable::name).begin(),
                                   checkpoint.variables.end());
    }
}

}  // namespace

std::optional<std::string> OrbaxFormat::locate(const Storage& storage, const std::string& path) const {
    const std::optional<Entry> entry = storage.status(path);
    if (!entry || entry->is_folder()) {
        return entry && is_a_step(storage, path) ? std::optional(save_of(storage, path)) : std::nullopt;
    }
    // A chunk of zarr 3 lies a folder deeper for each axis.
    constexpr int kMostLevels = 8;
    std::string folder = path;
    for (int level = 0; level < kMostLevels && is_written_by_orbax(path) && folder != parent_path(folder);
         ++level) {
        folder = parent_path(folder);
        if (storage.is_file(join_path(folder, kTreeMetadataName)) ||
            storage.is_file(join_path(folder, kStepMetadataName))) {
            return save_of(storage, folder);
        }
    }
    return std::nullopt;
}

Checkpoint OrbaxFormat::open(const Storage& storage, const std::string& path, JobContext& job) const {
    Checkpoint checkpoint{.format = info(), .path = path, .name = std::string(base_name(path))};
    try {
        if (std::optional<std::string> flaw = flaw_in_step(storage, path)) {
            add_error(checkpoint.findings, path, *std::move(flaw));
        }
        metrics_in(storage, path);  // For its error.
    } catch (const Error& error) {
        checkpoint.findings.push_back(Finding::of(error));
    }
    const auto origin = std::make_shared<OrbaxOrigin>();
    std::vector<Fact> strings;
    std::optional<Error> failure;
    for (TreeItem& item : origin->items = items_of(storage, path)) {
        try {
            read_item(storage, item, checkpoint, strings, job);
        } catch (const Error& error) {
            checkpoint.findings.push_back(Finding::of(error));
            failure = failure.value_or(error);
        }
    }
    if (checkpoint.variables.empty() && failure) {
        throw Error(*failure);
    }
    if (!strings.empty()) {
        checkpoint.facts.push_back(plain_values_fact(std::move(strings)));
    }
    checkpoint.documents =
        is_a_tree_item(storage, path) ? std::vector<FilePtr>() : documents_in(storage, path);
    keep_one_of_each_name(checkpoint);
    settle_structure(checkpoint);
    assign_tree_roles(checkpoint);
    checkpoint.origin = origin;
    return checkpoint;
}

}  // namespace ckptscope::orbax
