#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <set>

#include "core/base/path.h"
#include "core/base/text.h"
#include "core/codec/json_text.h"
#include "core/formats/endings.h"
#include "core/formats/keras/keras_format.h"
#include "core/formats/storing.h"

namespace ckptscope::keras {
namespace {

using Container = KerasOrigin::Container;
using Item = ResolvedEdit::Item;

/// Keras goes by a file's name when it loads one, so the name decides what is written.
Container container_for(const std::string& path, const Checkpoint& base, const KerasOrigin& origin) {
    const Container own = origin.container;
    if (path == base.path || (own == Container::Legacy && ends_with_any(path, {".h5", ".hdf5"}) &&
                              !path.ends_with(kWeightsSuffix))) {
        return own;
    }
    if (own != Container::Legacy && path.ends_with(kWeightsSuffix)) {
        return Container::Weights;
    }
    const std::string_view suffix = own == Container::Model ? kModelSuffix : kIndexSuffix;
    if ((own == Container::Model || own == Container::Shards) && path.ends_with(suffix)) {
        return own;
    }
    // Keras 2 wrote its HDF5 under any name.
    if (own == Container::Legacy &&
        std::ranges::any_of(std::array{kModelSuffix, kWeightsSuffix}, [&](std::string_view ending) {
            return path.ends_with(ending) && base.path.ends_with(ending);
        })) {
        return own;
    }
    const std::string endings =
        own == Container::Legacy
            ? ".h5, but not in .weights.h5"
            : fmt::format("{}{}", own == Container::Weights ? "" : fmt::format("{} or ", suffix),
                          kWeightsSuffix);
    throw bad_request_for(
        path, fmt::format("Keras loads a copy of {} only under a name that ends in {}", base.name, endings),
        Hint(Remedy::Format, "converts it to another format"));
}

class KerasWriter {
public:
    KerasWriter(const ResolvedEdit& resolved, const KerasOrigin& origin) : origin_(&origin) {
        for (const Item& item : resolved.items) {
            if (const Variable& was = resolved.base->variables[item.origin]; item.variable.name != was.name) {
                throw cannot_store(was,
                                   "Keras finds a weight by its place in the file, so it cannot be renamed",
                                   Hint(Remedy::Format, "converts it to a format with names"));
            }
            items_.emplace(item.variable.name, &item);
        }
    }

    /// An HDF5 file with the items of one shard, or with all of them.
    NewFile weights(std::optional<std::uint64_t> shard = std::nullopt) const {
        hdf5::Object root = origin_->root;
        edit(root, "", shard);
        return hdf5::file_of(root, [this](const std::string& path) {
            const Variable& variable = items_.at(path)->variable;
            return is_numeric(variable.dtype)
                       ? values_after({}, variable)
                       : copy_of_extent({}, variable.pieces.at(0).source->extents().at(0));
        });
    }

    NewFile model() const {
        std::vector<NewFile> members;
        for (const ZipMember& member : origin_->members) {
            members.push_back(member.name == kWeightsMember ? weights() : copy_of_blob({}, member.data));
            members.back().name = member.name;
        }
        return zip_of(std::move(members), 1);
    }

    /// The shards that still hold something, and then their index.
    std::vector<NewFile> shards(const std::string& name, const std::vector<FilePtr>& unchanged) const {
        std::map<std::string, std::set<std::uint64_t>> shards_of_group;
        std::set<std::uint64_t> used = {0};
        std::uint64_t bytes = 0;
        for (const auto& [path, item] : items_) {
            used.insert(
                *shards_of_group["/" + path.substr(0, path.rfind('/'))].insert(shard_of(*item)).first);
            bytes += item->variable.bytes();
        }
        std::vector<NewFile> files;
        std::map<std::uint64_t, std::string> names;
        for (const std::uint64_t shard : used) {
            files.push_back(unchanged.at(shard) ? NewFile::copy_of({}, unchanged[shard]) : weights(shard));
            files.back().name = names[shard] = shard_name(name, files.size() - 1);
        }
        nlohmann::json index = parse_json_object(origin_->index, name);
        index["metadata"] = {{"total_size", bytes}};
        index["weight_map"] = nlohmann::json::object();
        for (const auto& [group, numbers] : shards_of_group) {
            for (const std::uint64_t shard : numbers) {
                index["weight_map"][valid_utf8(group)].push_back(names.at(shard));
            }
        }
        files.push_back(
            NewFile::with_text(name, index.dump(4, ' ', false, nlohmann::json::error_handler_t::replace)));
        return files;
    }

private:
    static std::uint64_t shard_of(const Item& item) { return item.places.at(0).shard; }

    /// Returns whether the object stays in any shard. A group goes with the last of its datasets. Every
    /// shard has all groups, since a layer's name may be stored in another shard than its weights.
    bool edit(hdf5::Object& object, const std::string& path, std::optional<std::uint64_t> shard) const {
        if (object.dataset) {
            const auto item = items_.find(path);
            if (item == items_.end()) {
                return false;
            }
            set_type(object, item->second->variable);
            return true;
        }
        bool stays = object.children.empty();
        for (auto child = object.children.begin(); child != object.children.end();) {
            const std::string inner = path.empty() ? child->first : join_path(path, child->first);
            const bool is_kept = edit(child->second, inner, shard);
            const bool is_here =
                is_kept && (!child->second.dataset || !shard || shard_of(*items_.at(inner)) == shard);
            child = is_here ? std::next(child) : object.children.erase(child);
            stays = stays || is_kept;
        }
        return stays;
    }

    void set_type(hdf5::Object& object, const Variable& variable) const {
        hdf5::Datatype& type = object.dataset.value().type;
        if (!type.is_portable()) {
            throw cannot_store(variable, "it has an HDF5 type that ckptscope cannot write");
        }
        if (type.order() == std::endian::big && is_numeric(variable.dtype)) {
            type.message[1] = static_cast<char>(type.message[1] - 1);  // Values are written little-endian.
        }
        if (variable.dtype == type.dtype()) {
            return;
        }
        const std::optional<hdf5::Datatype> cast = hdf5::Datatype::of_float(variable.dtype);
        if (!cast || (variable.dtype == DType::BFloat16 && origin_->container == Container::Legacy)) {
            throw cannot_store_dtype(
                variable,
                {.title = origin_->container == Container::Legacy ? "legacy Keras file" : "Keras file"});
        }
        type = *cast;
        object.attributes.erase("dtype");
        if (variable.dtype == DType::BFloat16) {
            object.attributes.emplace("dtype", hdf5::Attribute::of_text("bfloat16"));
        }
    }

    const KerasOrigin* origin_;
    std::map<std::string, const Item*> items_;
};

}  // namespace

OutputFiles KerasFormat::lay_out(const Storage& storage, const ResolvedEdit& resolved,
                                 const std::string& path, JobContext& /*job*/) const {
    const Checkpoint& base = *resolved.base;
    const auto* origin = dynamic_cast<const KerasOrigin*>(base.origin.get());
    if (origin == nullptr) {
        throw bad_request_for(
            base.path,
            "a Keras file lists its weights by the model's layers, which this checkpoint does not have",
            "Restore its variables into a Keras file of the model instead.");
    }
    const Container container = container_for(path, base, *origin);
    if (resolved.is_resharded && (resolved.shard_count > 1 || container == Container::Shards)) {
        throw bad_request("only Keras itself divides weights into shards",
                          fmt::format("A name that ends in {} merges them.", kWeightsSuffix));
    }
    require_unpartitioned(resolved, info());

    OutputFiles output;
    output.path = output.commit_marker = base_name(path);
    const auto is_a_weight = [](const Variable& variable) { return variable.role == Role::Weight; };
    if (std::ranges::count_if(resolved.items, is_a_weight, &Item::variable) <
        std::ranges::count_if(base.variables, is_a_weight)) {
        output.add_obstacle_to_resuming(resolved,
                                        "it lacks some of the model's weights, so Keras loads it only with "
                                        "load_weights(..., skip_mismatch=True)");
    }
    const KerasWriter writer(resolved, *origin);
    const std::vector<FilePtr> unchanged = unchanged_shards(resolved, info());
    if (container == Container::Shards) {
        output.files = writer.shards(output.path, unchanged);
        return output;
    }
    if (container == origin->container && unchanged.at(0)) {
        output.files = {NewFile::copy_of({}, unchanged[0])};
    } else {
        output.files = {container == Container::Model ? writer.model() : writer.weights()};
    }
    output.files[0].name = output.path;
    if (const std::optional<std::string> metadata =
            path == base.path ? backup_metadata_of(storage, path) : std::nullopt) {
        output.files.insert(output.files.begin(),
                            NewFile::copy_of(std::string(base_name(*metadata)), storage.file(*metadata)));
    }
    if (container == Container::Weights && origin->container == Container::Model) {
        output.notes.emplace_back(
            "Only the weights are written, without the model's config and assets. load_weights reads them.");
    }
    return output;
}

}  // namespace ckptscope::keras
