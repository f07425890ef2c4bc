#include "core/formats/paddle/pickle_editor.h"

#include <fmt/format.h>

#include "core/codec/pickle_numpy.h"
#include "core/codec/pickle_writer.h"
#include "core/formats/numpy/npy_header.h"
#include "core/formats/paddle/pickle_format.h"
#include "core/formats/storing.h"
#include "core/model/source/variable_reader.h"

namespace ckptscope::paddle {
namespace {

using pickle::Container;
using pickle::Id;
using pickle::to_container;
using Kind = Container::Kind;

PickleContents empty_state_dict() {
    PickleContents contents;
    pickle::Pickle& pickle = contents.pickle;
    pickle.root = pickle.add(Container{
        Kind::Dict, {pickle.add_text(std::string(kNameTableKey)), pickle.add(Container{Kind::Dict})}});
    return contents;
}

/// NumPy's code, as Paddle uses it. Empty for a dtype that has none.
std::string_view numpy_code_of(DType dtype) {
    if (dtype == DType::UInt16) {
        return {};
    }
    return dtype == DType::BFloat16 ? kBFloat16Code : numpy::code_of(dtype);
}

}  // namespace

PickleEditor::PickleEditor() : PickleEditor(empty_state_dict()) {}

PickleEditor::PickleEditor(PickleContents contents)
    : places_(std::move(contents.places)),
      edits_(std::move(contents.pickle), std::move(contents.shared)),
      root_dict_(edits_.root_dict()) {
    if (root_dict_) {
        name_table_ = edits_.pickle().find(edits_.own(*root_dict_), kNameTableKey);
    }
}

bool PickleEditor::can_rename_in_place(const std::string& stored_name, const std::string& name) const {
    const std::optional<std::string>& scope = places_.at(stored_name).scope;
    return scope && name.size() > scope->size() && name.starts_with(*scope);
}

void PickleEditor::put_internal_name(const Variable& variable) {
    if (edits_.pickle().is(name_table_, Kind::Dict)) {
        const std::string& internal = variable.program_name.empty() ? variable.name : variable.program_name;
        edits_.put(name_table_, variable.name, edits_.pickle().add_text(valid_utf8(internal)));
    }
}

Id PickleEditor::add_array(const Variable& variable, const Box& box) {
    const std::string_view code = numpy_code_of(variable.dtype);
    if (code.empty()) {
        throw cannot_store_dtype(variable, kPickleInfo);
    }
    parts_.push_back({.variable = variable, .box = box});
    return pickle::add_array(edits_.pickle(), code, box.shape,
                             {.number = parts_.size() - 1, .length = box.count() * width_of(variable.dtype)});
}

void PickleEditor::add(const Variable& variable) {
    edits_.put(edits_.own(*root_dict_), variable.name, add_array(variable, Box::whole(variable.shape)));
    put_internal_name(variable);
}

void PickleEditor::remove(const std::string& stored_name) {
    const PickleLocation& place = places_.at(stored_name);
    std::ranges::for_each(place.holders, std::bind_front(&pickle::Edits::erase, &edits_));
    for (const std::optional<Route>& entry : {place.name_entry, place.split_entry}) {
        if (entry) {
            edits_.erase(*entry);
        }
    }
}

void PickleEditor::add_split(const Variable& variable, const PickleLocation& place) {
    pickle::Pickle& pickle = edits_.pickle();
    const Variable flat = reshaped(variable, {variable.count()});
    const Id dict = edits_.own(to_container(place.holders[0]));
    std::vector<Id> keys;
    std::uint64_t first = 0;
    for (const std::uint64_t count : place.part_counts) {
        const std::string key = fmt::format("{}@@.{}", variable.name, keys.size());
        edits_.put(dict, key, add_array(flat, {.start = {first}, .shape = {count}}));
        keys.push_back(pickle.add_text(key));
        first += count;
    }
    const Id entry = pickle.add(Container{
        Kind::Dict,
        {pickle.add_text(std::string(kSplitShapeKey)), pickle::add_shape(pickle, variable.shape),
         pickle.add_text(std::string(kSplitPartsKey)), pickle.add(Container{Kind::List, std::move(keys)})}});
    edits_.put(edits_.own(to_container(*place.split_entry)), variable.name, entry);
    if (place.name_entry) {
        put_internal_name(variable);
    }
}

void PickleEditor::change(const std::string& stored_name, const Variable& variable, bool takes_values) {
    const PickleLocation& place = places_.at(stored_name);
    const bool is_renamed = variable.name != stored_name;
    if (place.split_entry && (takes_values || is_renamed)) {
        remove(stored_name);
        add_split(variable, place);
        return;
    }
    if (takes_values) {
        const Id array = add_array(variable, Box::whole(variable.shape));
        edits_.slot(place.array) = array;
    }
    if (is_renamed && can_rename_in_place(stored_name, variable.name)) {
        const std::string key = variable.name.substr(place.scope->size());
        edits_.set_key(place.holders[0], key);
        if (place.name_entry) {
            edits_.set_key(*place.name_entry, key);
        }
    } else if (is_renamed) {
        const Id value = edits_.slot(place.holders[0]);
        remove(stored_name);
        edits_.put(edits_.own(*root_dict_), variable.name, value);
        put_internal_name(variable);
    }
}

Producer PickleEditor::finish() && {
    edits_.require_distinct_keys();
    const auto edited = std::make_shared<const PickleEditor>(std::move(*this));
    return [edited](ReadContext& context, const Sink& sink) {
        const pickle::Pickle& pickle = edited->edits_.pickle();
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
