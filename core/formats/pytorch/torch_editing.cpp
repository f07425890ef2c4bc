#include "core/formats/pytorch/torch_editing.h"

#include <fmt/format.h>

#include <ranges>
#include <set>

#include "core/formats/pytorch/arrangement.h"
#include "core/formats/pytorch/torch_builder.h"
#include "core/formats/pytorch/torch_contents.h"
#include "core/formats/storing.h"

namespace ckptscope::pytorch {
namespace {

using Item = Revision::Item;
using pickle::Id;
using pickle::kAbsent;

const Item* leader_of(const Item& item, const TiedItems& tied) {
    const auto found = tied.find(&item);
    return found != tied.end() ? found->second : &item;
}

class Editor {
public:
    Editor(const Revision& revision, TorchContents contents)
        : revision_(&revision),
          places_(std::move(contents.places)),
          builder_(std::move(contents.file), std::move(contents.shared)),
          root_dict_(builder_.edits().root_dict()) {
        std::map<std::string_view, const Item*> items;
        for (const Item& item : revision.items) {
            items.emplace(stored_name(item), &item);
            if (is_renamed(item) && !stays_in_scope(item)) {
                leaving_.insert(&item);
            }
        }
        std::vector<const Item*> in_stored_order;
        for (const Variable& variable : contents.variables) {
            in_stored_order.push_back(items[variable.name]);
            if (const auto storage = places_.at(variable.name).call.storage(builder_.pickle())) {
                builder_.name_storage(storage->key, variable.name);
            }
        }
        for (const Branch& branch : contents.branches | std::views::reverse) {
            rename_whole(branch, std::span(in_stored_order).subspan(branch.first, branch.end - branch.first));
        }
    }

    /// Tensors that leave their dicts go to the outermost. If all do, a plain state dict is what is wanted.
    bool suits_the_names() const {
        return leaving_.empty() || (root_dict_ && leaving_.size() < revision_->items.size());
    }

    /// A tensor that several names lead to is changed where it is, unless they part ways. So whatever else
    /// refers to it, such as a pickled optimizer, still does.
    void set_values(const TiedItems& tied, Remarks& remarks) {
        std::map<const Item*, Id> storages;
        std::map<Id, std::set<const Item*>> fates;
        for (const Item& item : revision_->items) {
            fates[place_of(item).call.holder].insert(leader_of(item, tied));
        }
        note_parted_views(tied, remarks);
        for (const Item& item : revision_->items) {
            const Item* leader = leader_of(item, tied);
            if (keeps_values(*revision_, *leader)) {
                continue;
            }
            TensorCall call = place_of(item).call;
            const Arrangement arrangement =
                arranged_like(revision_->base->variables[leader->origin], leader->variable);
            const auto [storage, is_new] = storages.try_emplace(leader);
            if (is_new) {
                storage->second = builder_.add_storage(
                    arrangement.stored, call.storage(builder_.pickle()).value_or(StorageId()).location);
            }
            if (fates.at(call.holder).size() > 1) {
                call.holder = builder_.edits().own(call.route);
            }
            builder_.redirect(call, item.variable, storage->second, arrangement.strides);
        }
    }

    void set_names() {
        pickle::Edits& edits = builder_.edits();
        const std::vector<std::optional<std::string>> names = revision_->new_names();
        for (const auto& [route, key] : new_keys_) {
            edits.set_key(route, key);
        }
        for (std::size_t index = 0; index < names.size(); ++index) {
            if (!names[index]) {
                edits.erase(places_.at(revision_->base->variables[index].name).route);
            }
        }
        for (const Item& item : revision_->items) {
            if (!is_renamed(item)) {
                continue;
            }
            require_nameable(item.variable);
            const TensorPlace& place = place_of(item);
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

    NewFile finish() && { return std::move(builder_).finish(); }

private:
    const std::string& stored_name(const Item& item) const {
        return revision_->base->variables[item.origin].name;
    }
    const TensorPlace& place_of(const Item& item) const { return places_.at(stored_name(item)); }
    bool is_renamed(const Item& item) const { return item.variable.name != stored_name(item); }

    bool stays_in_scope(const Item& item) const {
        const std::optional<std::string>& scope = place_of(item).scope;
        return scope && item.variable.name.starts_with(*scope);
    }

    /// Gives the branch another key, if that alone makes the new names of its items. Null ones are left out.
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
        for (const Item& item : revision_->items) {
            const std::optional<StorageId> storage = place_of(item).call.storage(builder_.pickle());
            if (storage && !tied.contains(&item)) {
                users[storage->key].push_back(&item);
            }
        }
        std::vector<std::string> parted;
        for (const auto& [key, items] : users) {
            for (const Item* item : items) {
                if (items.size() > 1 && !keeps_values(*revision_, *item)) {
                    parted.push_back(item->variable.name);
                }
            }
        }
        if (!parted.empty()) {
            remarks.notes.push_back(fmt::format(
                "Views of a shared storage get one of their own, so that no other view changes: {}.",
                listed(parted)));
        }
    }

    const Revision* revision_;
    std::map<std::string, TensorPlace> places_;
    TorchBuilder builder_;
    std::optional<pickle::Route> root_dict_;
    /// The items whose new names have no place where they are.
    std::set<const Item*> leaving_;
    std::vector<std::pair<pickle::Route, std::string>> new_keys_;
};

}  // namespace

std::optional<NewFile> edited_torch_file(const Revision& revision, const TiedItems& tied,
                                         std::string_view name, Remarks& remarks, Progress& progress) {
    TorchContents contents = TorchContents::read(Extent::whole(revision.base->shards.front()), progress);
    if (has_errors(contents.findings)) {
        return std::nullopt;
    }
    const bool is_stream = contents.file.is_stream;
    const Counters counters = std::move(contents.counters);
    const std::map<std::string, pickle::Route> routes = std::move(contents.counter_routes);
    Editor editor(revision, std::move(contents));
    if (!editor.suits_the_names()) {
        return std::nullopt;
    }
    editor.set_values(tied, remarks);
    for (const auto& [counter, value] : counters_to_set(counters, revision, name, remarks)) {
        editor.set_count(routes.at(counter), value);
    }
    editor.set_names();
    if (is_stream) {
        remarks.notes.emplace_back("The old stream becomes a zip, which takes PyTorch 1.6 or later to load.");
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
    builder.pickle().root =
        builder.pickle().add(pickle::Container{pickle::Container::Kind::Dict, std::move(entries)});
    return std::move(builder).finish();
}

}  // namespace ckptscope::pytorch
