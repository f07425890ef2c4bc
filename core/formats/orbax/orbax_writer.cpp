#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <chrono>
#include <set>

#include "core/base/natural_order.h"
#include "core/base/path.h"
#include "core/base/text.h"
#include "core/codec/json_text.h"
#include "core/formats/json_file.h"
#include "core/formats/orbax/formats.h"
#include "core/formats/orbax/tree_roles.h"
#include "core/formats/orbax/zarr.h"
#include "core/formats/save_files.h"
#include "core/formats/storing.h"

namespace ckptscope::orbax {
namespace {

using nlohmann::json;
using Item = ResolvedEdit::Item;

constexpr int kListKey = 1;
constexpr int kDictKey = 2;
constexpr std::string_view kStandardHandler =
    "orbax.checkpoint._src.handlers.standard_checkpoint_handler.StandardCheckpointHandler";

/// One entry of `tree_metadata`.
struct Leaf {
    /// Orbax's own key for it, the text of a Python tuple.
    std::string tuple;
    json entry;

    /// Its name up to the first list that it is in. Nothing if it is in none.
    std::optional<std::string> list() const {
        json start = {{"key_metadata", json::array()}};
        for (const json& key : member_of(entry, "key_metadata")) {
            if (member_of(key, "key_type") == kListKey) {
                return name_of_leaf(start);
            }
            start["key_metadata"].push_back(key);
        }
        return std::nullopt;
    }
};

/// A NumPy array needs no sharding in order to be restored.
Leaf new_leaf(const std::vector<std::string_view>& keys) {
    Leaf leaf{.tuple = fmt::format("('{}'{})", fmt::join(keys, "', '"), keys.size() == 1 ? "," : ""),
              .entry = {{"value_metadata", {{"value_type", "np.ndarray"}, {"skip_deserialize", false}}}}};
    for (const std::string_view key : keys) {
        leaf.entry["key_metadata"].push_back({{"key", key}, {"key_type", kDictKey}});
    }
    return leaf;
}

/// Writes one tree item anew.
class ItemWriter {
public:
    ItemWriter(const ResolvedEdit& resolved, const TreeItem& item, const std::vector<const Item*>& arrays)
        : resolved_(&resolved),
          item_(&item),
          metadata_(parse_json_object(item.metadata, resolved.base->path)) {
        for (const Item* array : arrays) {
            if (!array->variable.name.starts_with(item.prefix)) {
                throw cannot_store_name(array->variable,
                                        fmt::format("it is in the item {}, so its name must start with {}",
                                                    item.name, item.prefix));
            }
            arrays_.emplace(array->variable.name.substr(item.prefix.size()), array);
        }
    }

    /// Names are relative to the item. `_METADATA` comes last.
    std::vector<NewFile> files() {
        std::vector<NewFile> files;
        std::map<std::string, const Item*> unplaced = arrays_;
        keep_leaves(unplaced);
        for (const auto& [name, array] : arrays_) {
            if (unplaced.contains(name)) {
                const std::vector<std::string_view> keys = split(name, '.');
                require_free(array->variable, keys, name);
                leaves_.push_back(new_leaf(keys));
            }
            std::ranges::move(array_files(name, array->variable), std::back_inserter(files));
        }
        files.push_back(NewFile::with_text(std::string(kTreeMetadataName), metadata_text()));
        return files;
    }

    /// Known once the files have been made.
    bool keeps_tree() const { return keeps_tree_; }

private:
    /// Empty nodes stay, since a restore fails if the trees differ. A list keeps its length.
    void keep_leaves(std::map<std::string, const Item*>& unplaced) {
        std::vector<Leaf> removed;
        std::set<std::optional<std::string>> lists;
        for (const auto& [tuple, entry] : member_of(metadata_, "tree_metadata").items()) {
            const std::string name = name_of_leaf(entry);
            const bool stays = is_an_array(entry) ? arrays_.contains(name)
                                                  : !(resolved_->strips_optimizer &&
                                                      is_optimizer_state(item_->prefix + name));
            const Leaf& leaf = (stays ? leaves_ : removed).emplace_back(Leaf{tuple, entry});
            if (stays) {
                lists.insert(leaf.list());
                names_.insert(name);
                if (is_an_array(entry)) {
                    unplaced.erase(name);
                }
            }
        }
        keeps_tree_ = removed.empty() && unplaced.empty();
        for (Leaf& leaf : removed) {
            if (leaf.list() && lists.contains(leaf.list())) {
                leaf.entry["value_metadata"] = {{"value_type", "None"}, {"skip_deserialize", true}};
                names_.insert(name_of_leaf(leaves_.emplace_back(std::move(leaf)).entry));
            }
        }
        for (const std::optional<std::string>& list : lists) {
            if (list) {
                lists_.insert(*list);
            }
        }
    }

    /// A leaf cannot also be a node, and cannot be added to a list.
    void require_free(const Variable& variable, const std::vector<std::string_view>& keys,
                      const std::string& name) {
        const auto below = names_.lower_bound(name + ".");
        bool is_taken = (below != names_.end() && below->starts_with(name + ".")) || lists_.contains("");
        for (std::string start; const std::string_view key : keys) {
            start.append(start.empty() ? "" : ".") += key;
            is_taken = is_taken || key.empty() || names_.contains(start) || lists_.contains(start);
        }
        if (is_taken || valid_utf8(name) != name || !stays_inside(name)) {
            throw cannot_store_name(variable, "this name has no free place in the tree");
        }
        names_.insert(name);
    }

    /// Orbax builds a list by appending, so its elements must come in order.
    std::string metadata_text() {
        std::ranges::sort(leaves_, natural_less,
                          [](const Leaf& leaf) -> std::string_view { return leaf.tuple; });
        std::vector<std::string> entries;
        entries.reserve(leaves_.size());
        for (const Leaf& leaf : leaves_) {
            entries.push_back(
                fmt::format("{}: {}", json(leaf.tuple).dump(-1, ' ', true), leaf.entry.dump(-1, ' ', true)));
        }
        metadata_["use_ocdbt"] = false;
        metadata_["use_zarr3"] = false;
        metadata_["store_array_data_equal_to_fill_value"] = true;
        metadata_.erase("tree_metadata");
        if (!keeps_tree_) {
            metadata_.erase("value_metadata_tree");
        }
        return fmt::format(R"({{"tree_metadata": {{{}}}, {})", fmt::join(entries, ", "),
                           metadata_.dump(-1, ' ', true).substr(1));
    }

    const ResolvedEdit* resolved_;
    const TreeItem* item_;
    json metadata_;
    /// By their names within the item.
    std::map<std::string, const Item*> arrays_;
    std::vector<Leaf> leaves_;
    std::set<std::string> names_;
    std::set<std::string> lists_;
    bool keeps_tree_ = true;
};

class StepWriter {
public:
    StepWriter(const Storage& storage, const ResolvedEdit& resolved, OutputFiles& output)
        : storage_(&storage), resolved_(&resolved), base_(resolved.base.get()), output_(&output) {}

    void write_new() {
        std::vector<const Item*> arrays;
        std::ranges::transform(resolved_->items, std::back_inserter(arrays),
                               [](const Item& item) { return &item; });
        add_item({.name = "default", .metadata = "{}"}, arrays);
        add_step_metadata({{"item_handlers", {{"default", kStandardHandler}}}}, true);
    }

    void write_edited(const OrbaxOrigin& origin, bool is_in_place) {
        std::set<std::string> removed;
        std::vector<std::string> rewritten;
        for (const TreeItem& item : origin.items) {
            const auto [arrays, is_unchanged] = arrays_of(item, origin);
            if (arrays.empty() && !is_unchanged && !item.name.empty()) {
                removed.insert(item.name.substr(0, item.name.find('/')));
                output_->notes.push_back(fmt::format("The item {} is left out.", item.name));
            } else if (!is_unchanged) {
                add_item(item, arrays);
                rewritten.push_back(item.name);
            }
        }
        if (has_new_weights() && storage_->is_file(join_path(base_->path, kMetricsName))) {
            removed.emplace("metrics");
            output_->notes.emplace_back(
                "The metrics are not copied, since they were measured on other weights.");
        }
        for (const FilePtr& document :
             is_in_place || resolved_->is_export ? std::vector<FilePtr>() : base_->documents) {
            if (const std::string folder = parent_path(document->path()); base_name(folder) != "metrics") {
                output_->notes.push_back(fmt::format(
                    "The item {} is copied as it is, with any step that it records.", base_name(folder)));
            }
        }
        json metadata = read_json_file(*storage_, join_path(base_->path, kStepMetadataName));
        copy_the_rest(removed, rewritten, member_of(metadata, "item_handlers"));
        if (member_of(metadata, "item_handlers").is_object()) {
            std::ranges::for_each(
                removed, [&metadata](const std::string& name) { metadata["item_handlers"].erase(name); });
        }
        if (!metadata.is_null()) {
            add_step_metadata(std::move(metadata), !is_in_place);
        }
    }

private:
    /// What goes into this item, and whether that is just what it has.
    std::pair<std::vector<const Item*>, bool> arrays_of(const TreeItem& item,
                                                        const OrbaxOrigin& origin) const {
        const auto is_in_it = [&](const Variable& variable) {
            return variable.name.starts_with(item.prefix) &&
                   std::ranges::none_of(origin.items, [&](const TreeItem& other) {
                       return other.prefix.size() > item.prefix.size() &&
                              variable.name.starts_with(other.prefix);
                   });
        };
        std::vector<const Item*> arrays;
        bool is_unchanged = true;
        for (const Item& array : resolved_->items) {
            if (const Variable& was = base_->variables[array.origin]; is_in_it(was)) {
                arrays.push_back(&array);
                is_unchanged =
                    is_unchanged && resolved_->keeps_values(array) && array.variable.name == was.name;
            }
        }
        const auto is_its_damage = [&](const Finding& finding) {
            return finding.is_error() &&
                   is_within(finding.file,
                             item.name.empty() ? base_->path : join_path(base_->path, item.name));
        };
        return {arrays,
                is_unchanged &&
                    std::cmp_equal(std::ranges::count_if(base_->variables, is_in_it), arrays.size()) &&
                    std::ranges::none_of(base_->findings, is_its_damage)};
    }

    bool has_new_weights() const {
        return std::ranges::any_of(resolved_->items, [this](const Item& item) {
            return item.variable.role == Role::Weight &&
                   item.variable.dtype == base_->variables[item.origin].dtype &&
                   !resolved_->keeps_values(item);
        });
    }

    void add_item(const TreeItem& item, const std::vector<const Item*>& arrays) {
        if (item.metadata.empty()) {
            throw unsupported(
                base_->path,
                "an old version of Orbax has kept this tree in a msgpack file, which ckptscope does not "
                "rewrite",
                Hint(Remedy::Format, "converts it") + "Or restore it with Orbax, and save it again.");
        }
        ItemWriter writer(*resolved_, item, arrays);
        const std::string folder = item.name.empty() ? "" : item.name + "/";
        for (NewFile& file : writer.files()) {
            file.name.insert(0, folder);
            output_->files.push_back(std::move(file));
        }
        if (const std::string aggregate = folder + std::string(kAggregateName);
            !writer.keeps_tree() && item.has_aggregate) {
            outdated_.insert(aggregate);
            output_->add_obstacle_to_resuming(
                *resolved_,
                fmt::format("{} lists the old tree and is left out, so Orbax 0.4 cannot load the result",
                            aggregate));
        }
    }

    void copy_the_rest(const std::set<std::string>& removed, const std::vector<std::string>& rewritten,
                       const json& handlers) {
        std::vector<NewFile> copies;
        std::vector<std::string> foreign;
        for (const std::string& name : files_below(*storage_, base_->path)) {
            const std::string folder =
                name.substr(0, name.find('/') == std::string::npos ? 0 : name.find('/'));
            const auto is_replaced = [&](const std::string& item) {
                const std::string_view own =
                    std::string_view(name).substr(item.empty() ? 0 : std::min(name.size(), item.size() + 1));
                return (item.empty() || name.starts_with(item + "/")) &&
                       (own == kTreeMetadataName || is_array_data(own));
            };
            if (name == kStepMetadataName || outdated_.contains(name) || removed.contains(folder) ||
                std::ranges::any_of(rewritten, is_replaced)) {
                continue;
            }
            if (resolved_->is_export && !is_written_by_orbax(name) && !handlers.contains(folder)) {
                foreign.push_back(name);
            } else {
                copies.push_back(NewFile::copy_of(name, storage_->file(join_path(base_->path, name))));
            }
        }
        output_->files.insert(output_->files.begin(), copies.begin(), copies.end());
        note_not_copied(foreign, *output_);
    }

    /// A manager keeps steps by their age.
    void add_step_metadata(json metadata, bool is_new) {
        const auto now =
            std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
        for (const char* key : {"init_timestamp_nsecs", "commit_timestamp_nsecs"}) {
            metadata[key] = is_new || !member_of(metadata, key).is_number() ? json(now) : metadata[key];
        }
        output_->files.push_back(
            NewFile::with_text(std::string(kStepMetadataName), metadata.dump(-1, ' ', true)));
    }

    const Storage* storage_;
    const ResolvedEdit* resolved_;
    const Checkpoint* base_;
    OutputFiles* output_;
    std::set<std::string> outdated_;
};

}  // namespace

OutputFiles OrbaxFormat::lay_out(const Storage& storage, const ResolvedEdit& resolved,
                                 const std::string& path, JobContext& /*job*/) const {
    require_unpartitioned(resolved, info());
    if (resolved.is_resharded && resolved.shard_count > 1) {
        throw bad_request("Orbax shards each array as it restores it, so its files have no number of shards");
    }
    OutputFiles output;
    output.path = base_name(path);
    StepWriter writer(storage, resolved, output);
    const auto* origin = dynamic_cast<const OrbaxOrigin*>(resolved.base->origin.get());
    origin != nullptr ? writer.write_edited(*origin, path == resolved.base->path) : writer.write_new();
    for (NewFile& file : output.files) {
        file.name = join_path(output.path, file.name);
    }
    output.commit_marker = output.files.back().name;
    return output;
}

}  // namespace ckptscope::orbax
