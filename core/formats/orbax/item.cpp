#include "core/formats/orbax/item.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

#include "core/base/path.h"
#include "core/codec/json_text.h"
#include "core/formats/json_file.h"
#include "core/formats/orbax/msgpack.h"
#include "core/formats/orbax/zarr.h"
#include "core/formats/save_files.h"

namespace ckptscope::orbax {
namespace {

std::string plain_text(const nlohmann::json& value) {
    return value.is_string() ? value.get<std::string>() : value.dump();
}

class ItemReader {
public:
    ItemReader(const Storage& storage, TreeItem& item, Checkpoint& checkpoint, std::vector<Fact>& strings)
        : storage_(&storage),
          item_(&item),
          checkpoint_(&checkpoint),
          strings_(&strings),
          folder_(item.name.empty() ? checkpoint.path : join_path(checkpoint.path, item.name)) {}

    void read(JobContext& job) {
        const nlohmann::json metadata = read_json_file(*storage_, join_path(folder_, kTreeMetadataName));
        item_->has_aggregate = storage_->is_file(join_path(folder_, kAggregateName));
        const bool has_values_in_aggregate = item_->has_aggregate && read_aggregate(job);
        if (!member_of(metadata, "tree_metadata").is_object() && arrays_.empty() &&
            !has_values_in_aggregate) {
            throw damaged(folder_, fmt::format("it has no {} that lists its tree", kTreeMetadataName));
        }
        for (const nlohmann::json& entry : member_of(metadata, "tree_metadata")) {
            if (is_an_array(entry) && !arrays_.insert(name_of_leaf(entry)).second && placeholders_ == 0) {
                checkpoint_->findings.push_back(Finding::warning(
                    {.file = folder_,
                     .variable = item_->prefix + name_of_leaf(entry),
                     .cause = "two leaves of the tree have this name, so Orbax has saved only one of them"}));
            }
        }
        read_side_files();
        const nlohmann::json& uses_ocdbt = member_of(metadata, "use_ocdbt");
        const bool has_manifest = storage_->is_file(join_path(folder_, kManifestName));
        if (uses_ocdbt == true && !has_manifest && !arrays_.empty()) {
            throw damaged(folder_, fmt::format("it has no {}, as when a save is interrupted", kManifestName));
        }
        const std::unique_ptr<ItemStore> store = has_manifest && uses_ocdbt != false
                                                     ? ItemStore::in_ocdbt(*storage_, folder_, job)
                                                     : ItemStore::in_folders(*storage_, folder_);
        read_arrays(
            ArrayReader(*store, folder_, member_of(metadata, "store_array_data_equal_to_fill_value") == true),
            job);
        std::ranges::move(store->files, std::back_inserter(checkpoint_->shards));
        item_->metadata = metadata.is_null() || has_values_in_aggregate ? "" : metadata.dump();
    }

private:
    void add(Variable variable, const std::string& name) {
        variable.name = item_->prefix + name;
        checkpoint_->variables.push_back(std::move(variable));
    }

    /// Returns whether it holds values of its own.
    bool read_aggregate(JobContext& job) {
        const FilePtr file =
            checkpoint_->shards.emplace_back(storage_->file(join_path(folder_, kAggregateName)));
        const PackedTree tree = PackedTree::read(file, job);
        std::ranges::copy(tree.findings, std::back_inserter(checkpoint_->findings));
        bool has_values = false;
        tree.for_each_leaf([&](const std::string& name, const PackedValue& leaf) {
            if (leaf.text.starts_with(kPlaceholder)) {
                arrays_.insert(leaf.text.substr(kPlaceholder.size()));
                ++placeholders_;
            } else if (leaf.variable) {
                add(*leaf.variable, name);
                has_values = true;
            } else if (leaf.text != "None") {
                strings_->push_back({.name = item_->prefix + name, .value = leaf.text});
                has_values = true;
            }
        });
        return has_values;
    }

    void read_arrays(ArrayReader reader, JobContext& job) {
        for (const std::string& name : arrays_) {
            job.throw_if_cancelled();
            std::optional<Finding> flaw;
            try {
                add(reader.read(name, flaw), name);
            } catch (const Error& error) {
                flaw = Finding::error(error.problem());
            }
            if (flaw) {
                checkpoint_->findings.emplace_back(*std::move(flaw)).variable = item_->prefix + name;
            }
        }
    }

    /// Orbax fails to restore if one of these is not valid JSON.
    void read_side_files() {
        try {
            for (const nlohmann::json texts = read_json_file(*storage_, join_path(folder_, "_strings.json"));
                 const auto& [name, text] : texts.items()) {
                strings_->push_back({.name = item_->prefix + name, .value = plain_text(text)});
                arrays_.erase(name);  // An aggregate file has the same placeholder for a string.
            }
            const std::string of_hosts = join_path(folder_, "array_metadatas");
            for (const std::string& name : storage_->is_folder(of_hosts) ? files_below(*storage_, of_hosts)
                                                                         : std::vector<std::string>()) {
                if (name.starts_with("process_")) {
                    read_json_file(*storage_, join_path(of_hosts, name));
                }
            }
            const std::string path = join_path(folder_, "_sharding");
            std::set<std::string> meshes;
            for (const nlohmann::json& text : read_json_file(*storage_, path)) {
                const nlohmann::json sharding = parse_json_object(plain_text(text), path);
                const nlohmann::json& names = member_of(sharding, "axis_names");
                std::vector<std::string> axes;
                for (const nlohmann::json& length : member_of(sharding, "shape")) {
                    axes.push_back(fmt::format(
                        "{} {}",
                        names.is_array() && axes.size() < names.size() ? plain_text(names[axes.size()]) : "",
                        plain_text(length)));
                }
                if (std::string mesh = fmt::to_string(fmt::join(axes, " × "));
                    !axes.empty() && meshes.insert(mesh).second) {
                    checkpoint_->facts.push_back(
                        {.name = item_->prefix.empty() ? "Device mesh" : "Device mesh of " + item_->name,
                         .value = std::move(mesh)});
                }
            }
        } catch (const Error& error) {
            checkpoint_->findings.push_back(Finding::of(error));
        }
    }

    const Storage* storage_;
    TreeItem* item_;
    Checkpoint* checkpoint_;
    std::vector<Fact>* strings_;
    std::string folder_;
    std::set<std::string> arrays_;
    std::size_t placeholders_ = 0;
};

}  // namespace

std::string name_of_leaf(const nlohmann::json& entry) {
    std::vector<std::string> keys;
    for (const nlohmann::json& key : member_of(entry, "key_metadata")) {
        keys.push_back(plain_text(member_of(key, "key")));
    }
    return fmt::to_string(fmt::join(keys, "."));
}

bool is_an_array(const nlohmann::json& entry) {
    const nlohmann::json& value = member_of(entry, "value_metadata");
    return member_of(value, "skip_deserialize") != true && member_of(value, "value_type") != "string";
}

void read_item(const Storage& storage, TreeItem& item, Checkpoint& checkpoint, std::vector<Fact>& strings,
               JobContext& job) {
    ItemReader(storage, item, checkpoint, strings).read(job);
}

}  // namespace ckptscope::orbax
