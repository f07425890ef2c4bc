#include "core/formats/pytorch/plain_values.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/text.h"
#include "core/codec/pickle_numpy.h"
#include "core/codec/text_file.h"
#include "core/formats/numpy/npy_array.h"
#include "core/model/checkpoint/other_values.h"
#include "core/model/tensor/values.h"

namespace ckptscope::pytorch {
namespace {

using pickle::Id;
using pickle::kAbsent;
using pickle::Object;
using pickle::Pickle;
using Kind = pickle::Container::Kind;

std::string shown_array(const pickle::Array& array) {
    constexpr std::uint64_t kLongestScalar = 32;
    Values value(numpy::dtype_of(array.type), 1);
    if (array.shape.empty() && is_numeric(value.dtype()) && array.data.length <= kLongestScalar) {
        const std::string stored = read_bytes(array.data, kLongestScalar);
        const std::string bytes = array.is_latin1 ? recoded(stored, "UTF-8", "LATIN1").value_or("") : stored;
        if (bytes.size() == width_of(value.dtype()) && !array.is_big_endian) {
            std::ranges::copy(bytes_of(bytes), value.bytes(0, 1).begin());
            return value.text(0);
        }
    }
    return fmt::format("NumPy array of {} [{}]", array.type, shape_text(array.shape));
}

std::optional<std::string> shown_items(const Pickle& pickle, std::span<const Id> items, int depth) {
    constexpr std::size_t kMostShown = 12;
    // Check all items, or a tensor further on would be missed.
    const auto has_parts = [&pickle](Id item) { return !pickle.children(item).empty(); };
    if (items.size() > kMostShown && std::ranges::any_of(items, has_parts)) {
        return std::nullopt;
    }
    std::vector<std::string> texts;
    for (const Id item : items.first(std::min(items.size(), kMostShown))) {
        const std::optional<std::string> text = shown_value(pickle, item, depth + 1);
        if (!text) {
            return std::nullopt;
        }
        texts.push_back(*text);
    }
    if (items.size() > kMostShown) {
        texts.push_back(fmt::format("and {} more", grouped(items.size() - kMostShown)));
    }
    return fmt::to_string(fmt::join(texts, ", "));
}

std::optional<std::string> shown_object(const Pickle& pickle, Id id, int depth) {
    if (pickle::is_array_of_values(pickle, id) || !route_to_wrapped(pickle, id).empty()) {
        return std::nullopt;
    }
    if (const std::optional<pickle::Array> array =
            pickle::is_array(pickle, id) ? pickle::array_at(pickle, id) : pickle::scalar_at(pickle, id)) {
        return shown_array(*array);
    }
    const std::string callee = pickle.callee(id);
    if (callee.starts_with("torch._") || dict_of(pickle, id) != kAbsent ||
        pickle.children(id)[Object::Items] != kAbsent) {
        return std::nullopt;
    }
    return callee == "_codecs.encode"
               ? "bytes"
               : fmt::format("{}({})", callee.substr(callee.rfind('.') + 1),
                             shown_items(pickle, pickle.arguments(id), depth).value_or("…"));
}

void add_flattened(std::vector<Fact>& lines, const std::string& scope, const std::vector<Fact>& facts) {
    for (const Fact& fact : facts) {
        if (fact.children.empty()) {
            lines.push_back({.name = scope + fact.name, .value = fact.value});
        }
        add_flattened(lines, scope + fact.name + ".", fact.children);
    }
}

}  // namespace

std::optional<std::string> shown_value(const Pickle& pickle, Id id, int depth) {
    constexpr int kDeepest = 2;
    if (std::optional<std::string> text = pickle.plain_text(id)) {
        return text;
    }
    if (pickle.as<pickle::None>(id) != nullptr) {
        return "None";
    }
    if (const auto* string = pickle.as<pickle::String>(id)) {
        return byte_text(string->length);
    }
    if (const auto* global = pickle.as<pickle::Global>(id)) {
        return global->module + "." + global->name;
    }
    if (pickle.is(id, Kind::PersistentId)) {
        return "a storage";
    }
    if (id == kAbsent || depth > kDeepest || pickle.is(id, Kind::Dict)) {
        return std::nullopt;
    }
    if (pickle.as<Object>(id) != nullptr) {
        return shown_object(pickle, id, depth);
    }
    const std::optional<std::string> items = shown_items(pickle, pickle.children(id), depth);
    return items ? std::optional(pickle.is(id, Kind::Tuple) ? "(" + *items + ")" : "[" + *items + "]")
                 : std::nullopt;
}

Fact other_values_of(std::vector<Fact> values) {
    for (Fact& section : values) {
        add_flattened(section.children, {}, std::exchange(section.children, {}));
    }
    std::ranges::stable_sort(values, {}, [](const Fact& section) { return section.children.size(); });
    return plain_values_fact(std::move(values));
}

pickle::Route route_to_wrapped(const Pickle& pickle, Id id) {
    if (pickle::is_array_of_objects(pickle, id)) {
        return {Object::State, static_cast<std::uint32_t>(pickle::kElementsInState)};
    }
    const std::string callee = pickle.callee(id);
    if (callee.starts_with("torch.jit._pickle.") && !pickle.arguments(id).empty()) {
        return {Object::Arguments, 0};
    }
    const bool has_packed_state = (callee.starts_with("__torch__.") || callee == kScriptObject) &&
                                  pickle.is(pickle.children(id)[Object::State], Kind::Tuple);
    return has_packed_state ? pickle::Route{Object::State} : pickle::Route();
}

Id dict_of(const Pickle& pickle, Id id) {
    if (const auto* object = pickle.as<Object>(id)) {
        id = object->parts[object->parts[Object::Entries] != kAbsent ? Object::Entries : Object::State];
    }
    return pickle.is(id, Kind::Dict) ? id : kAbsent;
}

}  // namespace ckptscope::pytorch
