#include "core/formats/paddle/pickle_editor.h"

#include <fmt/format.h>

#include <set>

#include "core/codec/pickle_writer.h"
#include "core/formats/paddle/array_sources.h"
#include "core/formats/paddle/pickle_writer.h"
#include "core/formats/paddle/storing.h"
#include "core/model/variable_reader.h"

namespace ckptscope::paddle {
namespace {

using pickle::Container;
using pickle::Id;
using pickle::kAbsent;
using pickle::Object;
using Kind = Container::Kind;

std::span<const std::uint32_t> to_container(const Route& route) {
    return std::span(route).first(route.size() - 1);
}

PickleContents empty_state_dict() {
    PickleContents contents;
    pickle::Pickle& pickle = contents.pickle;
    pickle.root = pickle.add(Container{
        Kind::Dict, {pickle.add_text(std::string(kNameTableKey)), pickle.add(Container{Kind::Dict})}});
    return contents;
}

}  // namespace

PickleEditor::PickleEditor() : PickleEditor(empty_state_dict()) {}

PickleEditor::PickleEditor(PickleContents contents) : contents_(std::move(contents)) {
    const pickle::Pickle& pickle = contents_.pickle;
    const auto* object = pickle.as<Object>(pickle.root);
    if (pickle.is(pickle.root, Kind::Dict)) {
        root_dict_ = Route();
    } else if (object != nullptr && object->parts[Object::Entries] != kAbsent) {
        root_dict_ = Route{Object::Entries};
    }
    if (root_dict_) {
        name_table_ = pickle.find(own(*root_dict_), kNameTableKey);
    }
}

bool PickleEditor::can_rename_in_place(const std::string& stored_name, const std::string& name) const {
    const std::optional<std::string>& scope = contents_.places.at(stored_name).scope;
    return scope && name.size() > scope->size() && name.starts_with(*scope);
}

Id& PickleEditor::slot(std::span<const std::uint32_t> route) {
    pickle::Pickle& pickle = contents_.pickle;
    Id* here = &pickle.root;
    for (const std::uint32_t step : route) {
        if (here != &pickle.root && contents_.shared.contains(*here)) {
            *here = pickle.add(pickle.values[*here]);
        }
        here = &pickle.children(*here)[step];
    }
    return *here;
}

Id PickleEditor::own(std::span<const std::uint32_t> route) {
    Id& id = slot(route);
    if (!route.empty() && contents_.shared.contains(id)) {
        id = contents_.pickle.add(contents_.pickle.values[id]);
    }
    return id;
}

void PickleEditor::erase(const Route& route) {
    pickle::Pickle& pickle = contents_.pickle;
    const Id container = own(to_container(route));
    const std::span<Id> items = pickle.children(container);
    if (pickle.is(container, Kind::Dict)) {
        items[route.back() - 1] = items[route.back()] = kAbsent;
    } else {
        items[route.back()] =
            pickle.add(pickle::None());  // The others keep their positions, and so their names.
    }
}

void PickleEditor::set_key(const Route& route, const std::string& key) {
    const Id dict = own(to_container(route));
    contents_.pickle.children(dict)[route.back() - 1] = contents_.pickle.add_text(key);
    rekeyed_.insert(dict);
}

void PickleEditor::put(Id dict, const std::string& key, Id value) {
    const Id text = contents_.pickle.add_text(key);
    std::vector<Id>& items = std::get<Container>(contents_.pickle.values[dict]).items;
    items.insert(items.end(), {text, value});
    rekeyed_.insert(dict);
}

void PickleEditor::put_internal_name(const Variable& variable) {
    if (contents_.pickle.is(name_table_, Kind::Dict)) {
        const std::string& internal = variable.program_name.empty() ? variable.name : variable.program_name;
        put(name_table_, variable.name, contents_.pickle.add_text(valid_utf8(internal)));
    }
}

Id PickleEditor::add_array(const Variable& variable, const Box& box) {
    const std::string_view code = numpy_code_of(variable.dtype);
    if (code.empty()) {
        throw cannot_store_dtype(variable, kPickleInfo);
    }
    parts_.push_back({.variable = variable, .box = box});
    return pickle::add_array(contents_.pickle, code, box.shape,
                             {.number = parts_.size() - 1, .length = box.count() * width_of(variable.dtype)});
}

void PickleEditor::add(const Variable& variable) {
    put(own(*root_dict_), variable.name, add_array(variable, Box::whole(variable.shape)));
    put_internal_name(variable);
}

void PickleEditor::remove(const std::string& stored_name) {
    const PicklePlace& place = contents_.places.at(stored_name);
    std::ranges::for_each(place.holders, std::bind_front(&PickleEditor::erase, this));
    for (const std::optional<Route>& entry : {place.name_entry, place.split_entry}) {
        if (entry) {
            erase(*entry);
        }
    }
}

void PickleEditor::add_split(const Variable& variable, const PicklePlace& place) {
    pickle::Pickle& pickle = contents_.pickle;
    const Variable flat = reshaped(variable, {variable.count()});
    const Id dict = own(to_container(place.holders[0]));
    std::vector<Id> keys;
    std::uint64_t first = 0;
    for (const std::uint64_t count : place.part_counts) {
        const std::string key = fmt::format("{}@@.{}", variable.name, keys.size());
        put(dict, key, add_array(flat, {.start = {first}, .shape = {count}}));
        keys.push_back(pickle.add_text(key));
        first += count;
    }
    const Id entry = pickle.add(Container{
        Kind::Dict,
        {pickle.add_text(std::string(kSplitShapeKey)), pickle::add_shape(pickle, variable.shape),
         pickle.add_text(std::string(kSplitPartsKey)), pickle.add(Container{Kind::List, std::move(keys)})}});
    put(own(to_container(*place.split_entry)), variable.name, entry);
    if (place.name_entry) {
        put_internal_name(variable);
    }
}

void PickleEditor::change(const std::string& stored_name, const Variable& variable, bool takes_values) {
    const PicklePlace& place = contents_.places.at(stored_name);
    const bool is_renamed = variable.name != stored_name;
    if (place.split_entry && (takes_values || is_renamed)) {
        remove(stored_name);
        add_split(variable, place);
        return;
    }
    if (takes_values) {
        const Id array = add_array(variable, Box::whole(variable.shape));
        slot(place.array) = array;
    }
    if (is_renamed && can_rename_in_place(stored_name, variable.name)) {
        const std::string key = variable.name.substr(place.scope->size());
        set_key(place.holders[0], key);
        if (place.name_entry) {
            set_key(*place.name_entry, key);
        }
    } else if (is_renamed) {
        const Id value = slot(place.holders[0]);
        remove(stored_name);
        put(own(*root_dict_), variable.name, value);
        put_internal_name(variable);
    }
}

void PickleEditor::require_distinct_keys() const {
    for (const Id dict : rekeyed_) {
        std::set<std::string> keys;
        const std::span<const Id> items = contents_.pickle.children(dict);
        for (std::size_t index = 0; index < items.size(); index += 2) {
            const std::optional<std::string> key = contents_.pickle.text(items[index]);
            if (key && !keys.insert(*key).second) {
                throw bad_request(fmt::format(
                    "a variable cannot have the key {}, as something else in the pickle has", *key));
            }
        }
    }
}

Producer PickleEditor::finish() && {
    require_distinct_keys();
    const auto edited = std::make_shared<const PickleEditor>(std::move(*this));
    return [edited](ReadContext& context, const Sink& sink) {
        const pickle::Pickle& pickle = edited->contents_.pickle;
        const pickle::Supplier supplier{
            .stored = [&context](const Extent& extent,
                                 const Sink& out) { stream_extent(extent, context, out); },
            .deferred =
                [&](std::size_t number, const Sink& out) {
                    const Part& part = edited->parts_[number];
                    stream_box(part.variable, part.box, context,
                               [&out](const Values& values) { out(chars_of(values.bytes())); });
                }};
        pickle::write(pickle, supplier, sink);
        if (pickle.file) {
            stream_extent(Extent::whole(pickle.file).part(pickle.end, pickle.file->size() - pickle.end),
                          context, sink);
        }
    };
}

}  // namespace ckptscope::paddle
