#include "core/codec/pickle_edits.h"

#include <fmt/format.h>

#include <set>

namespace ckptscope::pickle {

using Kind = Container::Kind;

Route operator+(Route route, std::size_t step) {
    route.push_back(static_cast<std::uint32_t>(step));
    return route;
}

std::span<const std::uint32_t> to_container(const Route& route) {
    return std::span(route).first(route.size() - 1);
}

void modernise_ordered_dict(Pickle& pickle, Id id) {
    if (pickle.arguments(id).size() != 1 || pickle.children(id)[Object::Entries] != kAbsent ||
        pickle.callee(id) != "collections.OrderedDict" || !pickle.is(pickle.arguments(id)[0], Kind::List)) {
        return;
    }
    std::vector<Id> entries;
    for (const Id pair : pickle.children(pickle.arguments(id)[0])) {
        if (pickle.items(pair, Kind::List).size() != 2) {
            return;
        }
        std::ranges::copy(pickle.children(pair), std::back_inserter(entries));
    }
    pickle.children(id)[Object::Entries] = pickle.add(Container{Kind::Dict, std::move(entries)});
    pickle.children(id)[Object::Arguments] = pickle.add_tuple({});
}

void modernise_ordered_dicts(Pickle& pickle) {
    for (auto id = static_cast<Id>(pickle.values.size()); id-- > 0;) {
        modernise_ordered_dict(pickle, id);
    }
}

std::optional<Route> Edits::root_dict() const {
    if (pickle_.is(pickle_.root, Kind::Dict)) {
        return Route();
    }
    const auto* object = pickle_.as<Object>(pickle_.root);
    return object != nullptr && object->parts[Object::Entries] != kAbsent
               ? std::optional(Route{Object::Entries})
               : std::nullopt;
}

void Edits::unshare(Id& id) {
    if (&id != &pickle_.root && shared_.contains(id)) {
        id = pickle_.add(pickle_.values[id]);
        shared_.insert(pickle_.children(id).begin(), pickle_.children(id).end());
    }
}

Id& Edits::slot(std::span<const std::uint32_t> route) {
    Id* here = &pickle_.root;
    for (const std::uint32_t step : route) {
        unshare(*here);
        here = &pickle_.children(*here)[step];
    }
    return *here;
}

Id Edits::own(std::span<const std::uint32_t> route) {
    Id& id = slot(route);
    unshare(id);
    return id;
}

void Edits::erase(const Route& route) {
    const Id container = own(to_container(route));
    const std::span<Id> items = pickle_.children(container);
    if (pickle_.is(container, Kind::Dict)) {
        items[route.back() - 1] = items[route.back()] = kAbsent;
    } else {
        items[route.back()] = pickle_.add(None());  // The others keep their positions, and so their names.
    }
}

void Edits::set_key(const Route& route, const std::string& key) {
    const Id dict = own(to_container(route));
    pickle_.children(dict)[route.back() - 1] = pickle_.add_text(key);
    rekeyed_.insert(dict);
}

void Edits::put(Id dict, const std::string& key, Id value) {
    const Id text = pickle_.add_text(key);
    std::vector<Id>& items = std::get<Container>(pickle_.values[dict]).items;
    items.insert(items.end(), {text, value});
    rekeyed_.insert(dict);
}

void Edits::require_distinct_keys() const {
    for (const Id dict : rekeyed_) {
        std::set<std::string> keys;
        const std::span<const Id> items = pickle_.children(dict);
        for (std::size_t index = 0; index < items.size(); index += 2) {
            const std::optional<std::string> key = pickle_.text(items[index]);
            if (key && !keys.insert(*key).second) {
                throw bad_request(fmt::format(
                    "a variable cannot have the key {}, because something else in the pickle has it", *key));
            }
        }
    }
}

}  // namespace ckptscope::pickle
