#include "core/formats/pytorch/torch_editing.h"

#include <fmt/format.h>

#include <ranges>
#include <set>

#include "core/formats/numpy/npy_array.h"
#include "core/formats/pytorch/torch_contents.h"
#include "core/formats/storing.h"

namespace ckptscope::pytorch {
namespace {

using Item = ResolvedEdit::Item;

const Item* leader_of(const Item& item, const TiedItems& tied) {
    const auto found = tied.find(&item);
    return found != tied.end() ? found->second : &item;
}

class Editor {
public:
    Editor(const ResolvedEdit& resolved, TorchContents contents)
        : resolved_(&resolved),
          places_(std::move(contents.places)),
          constants_(constant_members(contents.file)),
          builder_(std::move(contents.file), std::move(contents.shared)),
          root_dict_(builder_.edits().root_dict()) {
        std::map<std::string_view, const Item*> items;
        for (const Item& item : resolved.items) {
            items.emplace(stored_name(item), &item);
            if (is_renamed(item) && !stays_in_scope(item)) {
                leaving_.insert(&item);
            }
        }
        std::vector<const Item*> in_stored_order;
        for (const Variable& variable : contents.variables) {
            in_stored_order.push_back(items[variable.name]);
            const TensorCall& call = places_.at(variable.name).call;
            if (const auto storage = call.storage(builder_.pickle())) {
                builder_.name_storage(storage->key, variable.name);
                listed_[storage->key].emplace(variable.name,
                                              builder_.pickle().children(call.holder)[call.arguments]);
            }
        }
        for (const Branch& branch : contents.branches | std::views::reverse) {
            rename_whole(branch, std::span(in_stored_order).subspan(branch.first, branch.end - branch.first));
        }
    }

    /// Tensors that leave their dicts move to the top-level dict. If all do, a plain state dict is better.
    bool suits_the_names() const {
        return leaving_.empty() || (root_dict_ && leaving_.size() < resolved_->items.size());
    }

    /// A tensor with several names is changed in place, unless the names get different values. That way other
    /// references to it, such as a pickled optimizer's, stay valid.
    void set_values(const TiedItems& tied, OutputFiles& output, JobContext& job) {
        std::map<const Item*, Id> storages;
        std::map<Id, std::set<const Item*>> new_values;
        for (const Item& item : resolved_->items) {
            new_values[object_of(item)].insert(leader_of(item, tied));
        }
        note_parted_views(tied, output);
        for (const Item& item : resolved_->items) {
            const Item* leader = leader_of(item, tied);
            if (resolved_->keeps_values(*leader)) {
                continue;
            }
            if (place_of(item).kind == TensorLocation::Kind::Constant) {
                if (leader == &item) {
                    replace_constant(builder_, constants_, *resolved_, item);
                }
                continue;
            }
            if (place_of(item).kind == TensorLocation::Kind::NumPyArray) {
                const Variable variable = storable_as_array(item, output);
                const auto [array, is_new] = storages.try_emplace(leader);
                if (is_new) {
                    array->second = builder_.add_array(variable, object_of(item), job);
                }
                if (new_values.at(object_of(item)).size() > 1) {
                    builder_.edits().slot(place_of(item).route) = array->second;
                } else {
                    builder_.pickle().values[object_of(item)] = builder_.pickle().values[array->second];
                }
                continue;
            }
            TensorCall call = place_of(item).call;
            const Arrangement arrangement =
                arranged_like(resolved_->base->variables[leader->origin], leader->variable);
            const auto [storage, is_new] = storages.try_emplace(leader);
            if (is_new) {
                storage->second = builder_.add_storage(
                    arrangement.stored, call.storage(builder_.pickle()).value_or(StorageId()).location);
            }
            if (new_values.at(call.holder).size() > 1) {
                call.holder = builder_.edits().own(call.route);
            }
            builder_.redirect(call, item.variable, storage->second, arrangement.strides);
        }
    }

    void set_names() {
        pickle::Edits& edits = builder_.edits();
        const std::vector<std::optional<std::string>> names = resolved_->new_names();
        for (const auto& [route, key] : new_keys_) {
            edits.set_key(route, key);
        }
        for (std::size_t index = 0; index < names.size(); ++index) {
            const TensorLocation& place = places_.at(resolved_->base->variables[index].name);
            if (!names[index] && place.kind != TensorLocation::Kind::TrailingBytes) {
                edits.erase(place.route);
            }
        }
        for (const Item& item : resolved_->items) {
            if (!is_renamed(item)) {
                continue;
            }
            require_nameable(item.variable);
            const TensorLocation& place = place_of(item);
            if (stays_in_scope(item)) {
                edits.set_key(place.route, item.variable.name.substr(place.scope->size()));
            } else if (leaving_.contains(&item)) {
                const Id tensor = edits.slot(place.route);
                edits.erase(place.route);
                edits.put(edits.own(*root_dict_), item.variable.name, tensor);
            }
        }
    }

    void set_count(const pickle::Route& route, std::uint64_t count) {
        const Id value = builder_.pickle().add(static_cast<std::int64_t>(count));
        builder_.edits().slot(route) = value;
    }

    /// Something that is not listed, such as an attribute of a pickled module, may be a view of a tensor too.
    /// It would keep the values that are left out or replaced.
    void require_no_unlisted_view() {
        const StorageUses uses = storage_uses(builder_.pickle());
        std::set<std::string> kept;
        for (const Item& item : resolved_->items) {
            if (resolved_->keeps_values(item)) {
                kept.insert(stored_name(item));
            }
        }
        for (const auto& [key, users] : uses) {
            std::map<Id, StorageUse> unlisted = users;
            std::set<std::pair<std::uint64_t, std::uint64_t>> kept_ranges;
            for (const auto& [name, arguments] : listed_[key]) {
                if (kept.contains(name) && unlisted.erase(arguments) > 0) {
                    kept_ranges.emplace(users.at(arguments).offset, users.at(arguments).end);
                }
            }
            for (const auto& [name, arguments] : listed_[key]) {
                const StorageUse& old = builder_.old_uses().at(key).at(arguments);
                const auto overlaps = [&old](const StorageUse& use) {
                    return use.offset < old.end && old.offset < use.end;
                };
                if (!kept_ranges.contains({old.offset, old.end}) &&
                    std::ranges::any_of(unlisted | std::views::values, overlaps)) {
                    throw cannot_store(
                        {.name = name},
                        "a part of the pickle that is not listed refers to it too, and would keep its values",
                        Hint(Remedy::Format, "writes only the listed variables", "safetensors"));
                }
            }
        }
    }

    NewFile finish() && { return std::move(builder_).finish(); }

private:
    const std::string& stored_name(const Item& item) const {
        return resolved_->base->variables[item.origin].name;
    }
    const TensorLocation& place_of(const Item& item) const { return places_.at(stored_name(item)); }
    Id object_of(const Item& item) const {
        const TensorLocation& place = place_of(item);
        return place.kind == TensorLocation::Kind::NumPyArray ? place.array : place.call.holder;
    }

    /// A cast to a dtype that NumPy lacks skips NumPy arrays. A cast's source can be read as any float dtype.
    Variable storable_as_array(const Item& item, OutputFiles& output) const {
        Variable variable = item.variable;
        if (kind_of(variable.dtype) == DTypeKind::Float && numpy::code_of(variable.dtype).empty()) {
            variable.dtype = resolved_->base->variables[item.origin].dtype;
            output.converted.emplace(variable.name, variable.dtype);
            output.notes.push_back(fmt::format("{} stays {}, since NumPy has no {}.", variable.name,
                                               name_of(variable.dtype), name_of(item.variable.dtype)));
        }
        return variable;
    }

    bool is_renamed(const Item& item) const { return item.variable.name != stored_name(item); }

    bool stays_in_scope(const Item& item) const {
        const std::optional<std::string>& scope = place_of(item).scope;
        return scope && item.variable.name.starts_with(*scope);
    }

    /// Renames the branch's key, if that alone gives its items their new names. Null items are left out.
    void rename_whole(const Branch& branch, std::span<const Item* const> items) {
        std::set<std::string> keys;
        for (const Item* item : items | std::views::filter(std::identity())) {
            const std::string& name = item->variable.name;
            const std::string rest = stored_name(*item).substr(branch.scope.size() + branch.key.size());
            const std::size_t around = branch.scope.size() + rest.size();
            if (!leaving_.contains(item) || name.size() < around || !name.starts_with(branch.scope) ||
                !name.ends_with(rest)) {
                return;
            }
            keys.insert(name.substr(branch.scope.size(), name.size() - around));
        }
        if (keys.size() == 1 && keys.begin()->find('.') == std::string::npos) {
            new_keys_.emplace_back(branch.route, *keys.begin());
            std::ranges::for_each(items, [this](const Item* item) { leaving_.erase(item); });
        }
    }

    void note_parted_views(const TiedItems& tied, Remarks& remarks) {
        std::map<std::string, std::vector<const Item*>> users;
        for (const Item& item : resolved_->items) {
            const std::optional<StorageId> storage = place_of(item).call.storage(builder_.pickle());
            if (storage && !tied.contains(&item)) {
                users[storage->key].push_back(&item);
            }
        }
        std::vector<std::string> parted;
        for (const auto& [key, items] : users) {
            for (const Item* item : items) {
                if (items.size() > 1 && !resolved_->keeps_values(*item)) {
                    parted.push_back(item->variable.name);
                }
            }
        }
        if (!parted.empty()) {
            remarks.notes.push_back(fmt::format(
                "Views of a shared storage get a storage of their own, so that no other view changes: {}.",
                listed(parted)));
        }
    }

    const ResolvedEdit* resolved_;
    std::map<std::string, TensorLocation> places_;
    std::map<std::string, Extent> constants_;
    TorchBuilder builder_;
    std::optional<pickle::Route> root_dict_;
    /// For each storage, the variables in it, each with the arguments that its call had.
    std::map<std::string, std::map<std::string, Id>> listed_;
    /// The items whose new names do not fit their current containers.
    std::set<const Item*> leaving_;
    std::vector<std::pair<pickle::Route, std::string>> new_keys_;
};

/// Damage to a listed variable is repaired by replacing it or leaving it out, which the plan ensures.
bool has_damaged_structure(const TorchContents& contents, const Checkpoint& base) {
    return std::ranges::any_of(contents.findings, [&base](const Finding& finding) {
        return finding.is_error() && !base.index_of(finding.variable);
    });
}

void require_no_trailing_bytes(const TorchContents& contents, const ResolvedEdit& resolved) {
    for (const Item& item : resolved.items) {
        const Variable& stored = resolved.base->variables[item.origin];
        if (contents.places.at(stored.name).kind == TensorLocation::Kind::TrailingBytes) {
            throw cannot_store(
                stored,
                "these bytes follow the stream and may be further saves, which a new torch file would lose",
                Hint(Remedy::Exclude, "writes only the first", stored.name));
        }
    }
}

}  // namespace

std::optional<NewFile> edited_torch_file(const ResolvedEdit& resolved, const TiedItems& tied,
                                         std::string_view name, OutputFiles& output, JobContext& job) {
    TorchContents contents = TorchContents::read(Extent::whole(resolved.base->shards.front()), job);
    if (has_damaged_structure(contents, *resolved.base)) {
        return std::nullopt;
    }
    require_no_trailing_bytes(contents, resolved);
    if (contents.is_script) {
        require_names_of_script(resolved);
    }
    const bool is_stream = contents.file.is_stream;
    // A zip that was packed anew is stored as torch does it, so that it can be mapped.
    const bool is_deflated = std::ranges::any_of(contents.file.storages | std::views::values,
                                                 [](const Blob& blob) { return blob.packed.has_value(); });
    const Counters counters = std::move(contents.counters);
    const std::map<std::string, pickle::Route> routes = std::move(contents.counter_routes);
    Editor editor(resolved, std::move(contents));
    if (!editor.suits_the_names()) {
        return std::nullopt;
    }
    editor.set_values(tied, output, job);
    const Counters new_counts = counters_to_set(counters, resolved, name, output);
    if (!is_stream && !is_deflated && new_counts.empty() &&
        changes_nothing(resolved, resolved.base->format)) {
        return NewFile::copy_of({}, resolved.base->shards.front());
    }
    for (const auto& [counter, value] : new_counts) {
        editor.set_count(routes.at(counter), value);
    }
    editor.set_names();
    editor.require_no_unlisted_view();
    if (is_stream) {
        output.notes.emplace_back("The old stream becomes a zip, which needs PyTorch 1.6 or later to load.");
    }
    return std::move(editor).finish();
}

NewFile state_dict_of(const std::vector<const Item*>& items, const TiedItems& tied) {
    TorchBuilder builder;
    std::map<const Item*, Id> storages;
    std::vector<Id> entries;
    for (const Item* item : items) {
        require_nameable(item->variable);
        Id& storage = storages.try_emplace(leader_of(*item, tied), kAbsent).first->second;
        storage = storage != kAbsent ? storage : builder.add_storage(item->variable);
        entries.insert(entries.end(), {builder.pickle().add_text(item->variable.name),
                                       builder.add_tensor(item->variable, storage)});
    }
    builder.pickle().root = builder.pickle().add(Container{Container::Kind::Dict, std::move(entries)});
    return std::move(builder).finish();
}

}  // namespace ckptscope::pytorch
