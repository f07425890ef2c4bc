#pragma once

#include <unordered_map>

#include "core/backend/protocol/kinds.h"
#include "core/codec/wire.h"

namespace ckptscope::protocol {

/// Writes values as a protobuf message.
class Encoder {
public:
    /// A message whose fields 1, 2, ... are these values.
    static std::string message_of(Translator& translator, const auto&... values) {
        Encoder encoder(translator);
        encoder.write_all(values...);
        return std::move(encoder.bytes_);
    }

    /// For `fields`.
    template <typename T, typename... Members>
    void operator()(const T& /*whole*/, const Members&... members) {
        static_assert(HasMembers<T, sizeof...(Members)>, "`fields` must list every base and member");
        write_all(members...);
    }

private:
    explicit Encoder(Translator& translator) : translator_(&translator) {}

    void write_all(const auto&... members) {
        [[maybe_unused]] std::uint32_t number = 0;
        (write_field(++number, members), ...);
    }

    /// Only optional and repeated fields may be absent.
    template <typename T>
    void write_field(std::uint32_t number, const T& member) {
        if constexpr (kIsA<T, Marked>) {
            const Text outer = std::exchange(text_, member.kind);
            write_field(number, *member.member);
            text_ = outer;
        } else if constexpr (kIsA<T, std::optional>) {
            if (member) {
                write_value(number, *member);
            }
        } else if constexpr (PackedList<T>) {
            const std::size_t start = begin_delimited(number);
            for (const auto element : member) {
                write_number(element);
            }
            end_delimited(start);
        } else if constexpr (List<T>) {
            for (const auto& element : member) {
                write_value(number, element);
            }
        } else if constexpr (!std::same_as<T, Unsent>) {
            write_value(number, member);
        }
    }

    template <typename T>
    void write_value(std::uint32_t number, const T& value) {
        if constexpr (Number<T>) {
            write_tag(number, Integer<T> ? WireType::Varint : WireType::Fixed64);
            write_number(value);
        } else if constexpr (std::same_as<T, std::string>) {
            write_text(number, value);
        } else if constexpr (String<T>) {
            write_bytes(number, value);
        } else if constexpr (std::same_as<T, Bytes>) {
            write_bytes(number, chars_of(value));
        } else {
            const std::size_t start = begin_delimited(number);
            write_message(value);
            end_delimited(start);
        }
    }

    template <typename T>
    void write_message(const T& value) {
        if constexpr (HasForm<T>) {
            write_message(Form<T>::of(value, *translator_));
        } else if constexpr (kIsA<T, std::shared_ptr>) {
            write_shared(value);
        } else if constexpr (kIsA<T, std::optional> || List<T>) {
            write_all(value);
        } else if constexpr (Tuple<T>) {
            std::apply([this](const auto&... members) { this->write_all(members...); }, value);
        } else if constexpr (kIsA<T, std::variant>) {
            const auto number = static_cast<std::uint32_t>(value.index() + 1);
            std::visit([this, number](const auto& chosen) { this->write_value(number, chosen); }, value);
        } else {
            fields(*this, value);
        }
    }

    /// An object that several pointers share is sent once, as field 2. After that, field 1 gives its place
    /// among such objects. A null pointer has neither.
    template <typename T>
    void write_shared(const std::shared_ptr<T>& pointer) {
        if (const auto known = places_.find(pointer.get()); known != places_.end()) {
            write_value(1, known->second.first);
        } else if (pointer) {
            write_value(2, *pointer);
            places_.try_emplace(pointer.get(), places_.size(), pointer);
        }
    }

    template <typename T>
    void write_number(T number) {
        if constexpr (std::same_as<T, double>) {
            bytes_ += chars_of(bytes_of(number));
        } else if constexpr (std::signed_integral<T> && !std::same_as<T, char>) {
            write_signed(number);
        } else if constexpr (std::same_as<T, char>) {
            append_varint(bytes_, static_cast<unsigned char>(number));
        } else {
            append_varint(bytes_, static_cast<std::uint64_t>(number));
        }
    }

    void write_tag(std::uint32_t number, WireType type);
    void write_signed(std::int64_t number);
    void write_bytes(std::uint32_t number, std::string_view bytes);
    void write_text(std::uint32_t number, const std::string& text);
    /// Returns where the field's payload starts.
    std::size_t begin_delimited(std::uint32_t number);
    void end_delimited(std::size_t start);

    Translator* translator_;
    std::string bytes_;
    Text text_ = Text::Plain;
    /// It keeps the objects, so that no other gets the address of one.
    std::unordered_map<const void*, std::pair<std::size_t, std::shared_ptr<const void>>> places_;
};

}  // namespace ckptscope::protocol
