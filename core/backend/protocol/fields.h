#pragma once

#include "core/backend/protocol/translator.h"

// A struct is sent as a protobuf message whose fields are its members, numbered from 1. An overload of
// `fields` lists them for both the encoder and the decoder, and does not compile if it leaves one out.
namespace ckptscope::protocol {

/// `T`, const or not.
template <typename Given, typename T>
concept Is = std::same_as<std::remove_const_t<Given>, T>;

/// A member whose strings are all of one kind.
template <typename T>
struct Marked {
    T* member;
    Text kind;
};

template <typename T>
Marked<T> as_path(T& member) {
    return {&member, Text::Path};
}

/// A member that only the backend which made it uses.
struct Unsent {};

template <typename Base, typename T>
auto& base(T& whole) {
    return static_cast<std::conditional_t<std::is_const_v<T>, const Base&, Base&>>(whole);
}

/// The struct that is sent for a type which is no plain struct. It has `of(value, translator)`, and
/// `make(translator)` for the way back.
template <typename T>
struct Form {};

}  // namespace ckptscope::protocol
