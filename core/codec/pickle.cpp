#include "core/codec/pickle.h"

#include <fmt/format.h>

#include <utility>

#include "core/base/limits.h"

namespace ckptscope::pickle {

Id Pickle::add(Value value) {
    values.push_back(std::move(value));
    return static_cast<Id>(values.size() - 1);
}

Id Pickle::add_text(std::string text) {
    const std::uint64_t length = text.size();
    return add(String{.length = length, .held = std::move(text)});
}

Id Pickle::add_call(Global callee, std::vector<Id> arguments, Id state) {
    Object object;
    object.parts[Object::Callee] = add(std::move(callee));
    object.parts[Object::Arguments] = add_tuple(std::move(arguments));
    object.parts[Object::State] = state;
    return add(object);
}

bool Pickle::is(Id id, Container::Kind kind) const {
    const auto* container = as<Container>(id);
    return container != nullptr && container->kind == kind;
}

std::span<const Id> Pickle::children(Id id) const {
    if (const auto* container = as<Container>(id)) {
        return container->items;
    }
    const auto* object = as<Object>(id);
    return object != nullptr ? object->parts : std::span<const Id>();
}

std::span<Id> Pickle::children(Id id) {
    const std::span<const Id> ids = std::as_const(*this).children(id);
    return {const_cast<Id*>(ids.data()), ids.size()};
}

std::span<const Id> Pickle::items(Id id, Container::Kind kind) const {
    return is(id, kind) ? children(id) : std::span<const Id>();
}

std::optional<std::string> Pickle::text(Id id) const {
    const auto* string = as<String>(id);
    if (string == nullptr || string->length > limits::kNameBytes ||
        (string->kind != String::Kind::Text && string->kind != String::Kind::Legacy)) {
        return std::nullopt;
    }
    return string->is_held() ? string->held : read_bytes(extent(*string), limits::kNameBytes);
}

std::optional<std::uint64_t> Pickle::count(Id id) const {
    const auto* number = as<std::int64_t>(id);
    return number != nullptr && *number >= 0 ? std::optional(static_cast<std::uint64_t>(*number))
                                             : std::nullopt;
}

std::optional<std::string> Pickle::plain_text(Id id) const {
    constexpr std::uint64_t kLongestShown = 1024;
    if (const auto* number = as<std::int64_t>(id)) {
        return std::to_string(*number);
    }
    if (const auto* number = as<double>(id)) {
        return fmt::format("{}", *number);
    }
    if (const auto* flag = as<bool>(id)) {
        return *flag ? "True" : "False";
    }
    const auto* string = as<String>(id);
    return string != nullptr && string->length <= kLongestShown ? text(id) : std::nullopt;
}

Id Pickle::find(Id dict, std::string_view key) const {
    const std::span<const Id> entries = items(dict, Container::Kind::Dict);
    for (std::size_t index = 0; index < entries.size(); index += 2) {
        const auto* string = as<String>(entries[index]);
        if (string != nullptr && string->length == key.size() && text(entries[index]) == key) {
            return entries[index + 1];
        }
    }
    return kAbsent;
}

std::string Pickle::callee(Id object) const {
    const auto* made = as<Object>(object);
    const Global* global = made != nullptr ? as<Global>(made->parts[Object::Callee]) : nullptr;
    if (global == nullptr) {
        return {};
    }
    return (global->module == "__builtin__" ? "builtins" : global->module) + "." + global->name;
}

std::span<const Id> Pickle::arguments(Id object) const {
    const auto* made = as<Object>(object);
    return items(made != nullptr ? made->parts[Object::Arguments] : kAbsent, Container::Kind::Tuple);
}

bool starts_as_pickle(std::string_view head) {
    return head.size() >= 2 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5;
}

}  // namespace ckptscope::pickle
