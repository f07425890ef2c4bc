#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/codec/json_text.h"
#include "core/codec/text_file.h"
#include "core/formats/json_file.h"
#include "core/formats/orbax/item.h"
#include "core/formats/orbax/item_store.h"
#include "core/formats/orbax/msgpack.h"
#include "core/formats/save_files.h"

namespace ckptscope::orbax {
namespace {

constexpr std::string_view kTemporarySuffix = ".orbax-checkpoint-tmp";

/// Orbax stores any JSON value, and not only objects. Nothing if the file has none.
std::optional<nlohmann::json> json_value_in(const Storage& storage, const std::string& path) {
    const std::string text =
        without_byte_order_mark(read_bytes(Extent::whole(storage.file(path)), limits::kMetadataBytes));
    nlohmann::json wrapped = parse_json_object(fmt::format(R"({{"value": {}}})", text), path);
    return wrapped.is_object() ? std::make_optional(std::move(wrapped["value"])) : std::nullopt;
}

bool holds_json(const Storage& storage, const std::string& folder) {
    const auto is_json = [&storage](const Entry& entry, const std::string& path) {
        return entry.is_file() && json_value_in(storage, path).has_value();
    };
    return storage.is_folder(folder) && !entries_where(storage, folder, is_json).empty();
}

/// A random key is restored without a target, so only that file can give a JAX array its devices.
bool needs_sharding_file(const Storage& storage, const std::string& key) {
    const nlohmann::json metadata = read_json_file(storage, join_path(key, kTreeMetadataName));
    return std::ranges::any_of(member_of(metadata, "tree_metadata"), [](const nlohmann::json& leaf) {
        return member_of(member_of(leaf, "value_metadata"), "value_type") == "jax.Array";
    });
}

/// For the items that hold no tree.
std::optional<std::string> flaw_in_item(const Storage& storage, const std::string& step,
                                        const std::string& item, const std::string& handler) {
    if (!storage.is_folder(join_path(step, item))) {
        return fmt::format("its item {} is missing", item);
    }
    std::string json_folder = item;
    if (handler.find("RandomKey") != std::string::npos) {
        const std::vector<std::string> keys = inner_items_in(storage, step, item);
        if (keys.empty()) {
            return fmt::format("its item {} has no random key", item);
        }
        if (needs_sharding_file(storage, join_path(step, keys[0])) &&
            !storage.is_file(join_path(step, keys[0] + "/_sharding"))) {
            return fmt::format("{}/_sharding is missing", keys[0]);
        }
        json_folder = keys[0] + "_metadata";
    } else if (handler.find("JsonCheckpointHandler") == std::string::npos) {
        return std::nullopt;
    }
    return holds_json(storage, join_path(step, json_folder))
               ? std::nullopt
               : std::optional(fmt::format("its item {} holds no valid JSON", json_folder));
}

}  // namespace

std::optional<StepName> StepName::parse(std::string_view name) {
    static const RE2 pattern(R"((?s)(.*?\d+)(\.orbax-checkpoint-tmp(?:-\d+)?)?)", RE2::Latin1);
    StepName step;
    std::string suffix;
    if (name.starts_with('.') || !RE2::FullMatch(name, pattern, &step.final_name, &suffix)) {
        return std::nullopt;
    }
    step.is_temporary = !suffix.empty();
    return step;
}

bool is_a_tree_item(const Storage& storage, const std::string& folder) {
    const std::shared_ptr<const Listing> listing = storage.list(folder);
    // TensorFlow's state file has the same name as the aggregate file, and lies beside an index.
    return has_entry(*listing, kTreeMetadataName) ||
           (has_entry(*listing, kAggregateName) &&
            std::ranges::none_of(*listing,
                                 [](const Entry& entry) { return entry.name.ends_with(".index"); }) &&
            storage.is_file(join_path(folder, kAggregateName)) &&
            starts_as_flax(storage.file(join_path(folder, kAggregateName))));
}

bool is_a_step(const Storage& storage, const std::string& folder) {
    if (has_entry(*storage.list(folder), kStepMetadataName) || is_a_tree_item(storage, folder)) {
        return true;
    }
    // Old versions write no metadata for the step. A folder that holds whole saves is a run.
    const auto is_an_item = [&storage](const Entry& entry, const std::string& path) {
        return entry.is_folder() && !StepName::parse(entry.name) && is_a_tree_item(storage, path) &&
               !has_entry(*storage.list(path), kStepMetadataName);
    };
    return StepName::parse(base_name(folder)) && !entries_where(storage, folder, is_an_item).empty();
}

std::vector<std::string> tree_items_in(const Storage& storage, const std::string& step) {
    if (is_a_tree_item(storage, step)) {
        return {""};
    }
    std::set<std::string> names;
    for (const std::shared_ptr<const Listing> listing = storage.list(step); const Entry& entry : *listing) {
        if (entry.is_folder() && !is_ledger(entry) && is_a_tree_item(storage, join_path(step, entry.name))) {
            names.insert(entry.name);
        }
    }
    try {
        const nlohmann::json metadata = read_json_file(storage, join_path(step, kStepMetadataName));
        const nlohmann::json& handlers = member_of(metadata, "item_handlers");
        for (const auto& [name, handler] : handlers.items()) {
            static const RE2 of_trees("(?:PyTree|Standard)(?:Checkpoint)?Handler");
            if (handler.is_string() && RE2::PartialMatch(handler.get<std::string>(), of_trees) &&
                (handlers.is_string() || is_plain_name(name))) {
                names.insert(name);
            }
        }
    } catch (const Error&) {
        // Ignored: `flaw_in_step` reports it.
    }
    return {names.begin(), names.end()};
}

std::vector<std::string> inner_items_in(const Storage& storage, const std::string& step,
                                        const std::string& item) {
    std::vector<std::string> names;
    for (const std::shared_ptr<const Listing> listing = storage.list(join_path(step, item));
         const Entry& entry : *listing) {
        if (std::string name = join_path(item, entry.name);
            entry.is_folder() && storage.is_file(join_path(join_path(step, name), kTreeMetadataName))) {
            names.push_back(std::move(name));
        }
    }
    return names;
}

std::optional<std::string> flaw_in_step(const Storage& storage, const std::string& step) {
    if (base_name(step).find(kTemporarySuffix) != std::string_view::npos) {
        return "Orbax has not finished writing it";
    }
    const nlohmann::json metadata = read_json_file(storage, join_path(step, kStepMetadataName));
    if (metadata.contains("commit_timestamp_nsecs") && metadata["commit_timestamp_nsecs"].is_null()) {
        return "Orbax has not committed it";
    }
    const nlohmann::json& handlers = member_of(metadata, "item_handlers");
    for (const auto& [name, handler] : handlers.items()) {
        if (handlers.is_object() && name != "metrics" && is_plain_name(name)) {
            if (std::optional<std::string> flaw = flaw_in_item(storage, step, name, handler.dump())) {
                return flaw;
            }
        }
    }
    const std::vector<std::string> items = tree_items_in(storage, step);
    for (const std::string& name : items) {
        const std::string folder = name.empty() ? step : join_path(step, name);
        const std::string which = name.empty() ? "it" : "its item " + name;
        const std::shared_ptr<const Listing> listing = storage.list(folder);
        if (name.find(kTemporarySuffix) != std::string::npos || !is_a_tree_item(storage, folder)) {
            return fmt::format("{} is not finished, or has lost its {}", which, kTreeMetadataName);
        }
        if (!has_entry(*listing, kManifestName) && std::ranges::any_of(*listing, [](const Entry& entry) {
                return entry.name.starts_with("ocdbt.process_");
            })) {
            return fmt::format("{} has no {}", which, kManifestName);
        }
    }
    return items.empty() && (!handlers.is_object() || handlers.empty()) ? std::optional("it has no item")
                                                                        : std::nullopt;
}

nlohmann::json metrics_in(const Storage& storage, const std::string& step) {
    const std::string path = join_path(step, kMetricsName);
    if (!storage.is_file(path)) {
        return nullptr;
    }
    std::optional<nlohmann::json> metrics = json_value_in(storage, path);
    if (!metrics) {
        throw damaged(path,
                      "it is not valid JSON, and a CheckpointManager with a best_fn fails to start until "
                      "this file is deleted");
    }
    return *std::move(metrics);
}

bool is_array_data(std::string_view name) {
    static const RE2 data(
        R"((?s)(?:.*/)?(?:manifest\.ocdbt|d/[0-9a-f]{32})|.+/(?:\.zarray|zarr\.json|c|\d+(?:\.\d+)*))",
        RE2::Latin1);
    return RE2::FullMatch(name, data);
}

bool is_written_by_orbax(std::string_view name) {
    static const RE2 other(
        R"((?s)(?:.*/)?(?:_(?:CHECKPOINT_)?METADATA|_sharding|_strings\.json|commit_success\.txt|orbax\.checkpoint|checkpoint|metadata|metrics|)"
        R"(process_\d+(?:-of-\d+\.json)?|descriptor\.pbtxt|.*\.__lock))",
        RE2::Latin1);
    return is_array_data(name) || RE2::FullMatch(name, other);
}

}  // namespace ckptscope::orbax
