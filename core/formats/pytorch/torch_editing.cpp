#include "core/formats/pytorch/torch_editing.h"

#include <fmt/format.h>

#include <set>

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

void require_nameable(const Variable& variable) {
    if (valid_utf8(variable.name) != variable.name || variable.name.size() > pickle::kLongestText) {
        throw cannot_store(variable, "no key of a state dict can be this name",
                           "--rename-regex gives it another.");
    }
}

class Editor {
public:
    Editor(const Revision& revision, TorchContents contents)
        : revision_(&revision),
          places_(std::move(contents.places)),
          builder_(std::move(contents.file), std::move(contents.shared)),
          root_dict_(builder_.edits().root_dict()) {}

    bool has_room_for_names() const {
        return root_dict_ || std::ranges::all_of(revision_->items, [this](const Item& item) {
                   return !is_renamed(item) || stays_in_scope(item);
               });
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
            const auto [storage, is_new] = storages.try_emplace(leader);
            if (is_new) {
                storage->second = builder_.add_storage(
                    leader->variable, call.storage(builder_.pickle()).value_or(StorageId()).location);
            }
            if (fates.at(call.holder).size() > 1) {
                call.holder = builder_.edits().own(call.route);
            }
            builder_.redirect(call, item.variable, storage->second);
        }
    }

    void set_names() {
        pickle::Edits& edits = builder_.edits();
        const std::vector<std::optional<std::string>> names = revision_->new_names();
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
            } else {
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
    if (!editor.has_room_for_names()) {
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

bool is_restored(const Revision& revision, const Item& item) {
    return item.stored_in && item.stored_in->path != revision.base->path;
}

void warn_of_unmatched_state(const Revision& revision, Remarks& remarks) {
    std::set<std::size_t> grouped;
    for (const Group& group : revision.base->groups) {
        grouped.insert(group.head);
        std::ranges::transform(group.members, std::inserter(grouped, grouped.end()),
                               &Group::Member::variable);
    }
    std::vector<std::string> weights;
    bool has_unmatched = false;
    for (const Item& item : revision.items) {
        if (!grouped.contains(item.origin)) {
            has_unmatched |= item.variable.role == Role::OptimizerState && !is_restored(revision, item);
            if (item.variable.role == Role::Weight && is_restored(revision, item)) {
                weights.push_back(item.variable.name);
            }
        }
    }
    if (has_unmatched && !weights.empty()) {
        remarks.warnings.push_back(
            fmt::format("The optimizer state is keyed by position and cannot be matched to {}, so it was "
                        "left alone. It can be restored by its own names.",
                        listed(weights)));
    }
}

}  // namespace ckptscope::pytorch
