#pragma once

#include <google/protobuf/io/coded_stream.h>

#include <any>

#include "core/backend/protocol/checks.h"
#include "core/backend/protocol/kinds.h"
#include "core/codec/wire.h"

namespace ckptscope::protocol {

/// Reads what an `Encoder` has written. It refuses anything else, and what exceeds the limits, by `require`.
class Decoder {
public:
    /// Reads a message's fields 1, 2, ... into these values.
    static void read(std::string_view message, Translator& translator, auto&&... values) {
        Decoder decoder(message, translator);
        decoder.read_all(values...);
        decoder.require_end();
    }

    /// For `fields`.
    void operator()(const auto& /*whole*/, auto&&... members) { read_all(members...); }

private:
    Decoder(std::string_view message, Translator& translator);

    void read_all(auto&... members) {
        [[maybe_unused]] std::uint32_t number = 0;
        (read_field(++number, members), ...);
    }

    template <typename T>
    void read_field(std::uint32_t number, T& member) {
        if constexpr (kIsA<T, Marked>) {
            const Text outer = std::exchange(text_, member.kind);
            read_field(number, *member.member);
            text_ = outer;
        } else if constexpr (kIsA<T, std::optional>) {
            member.reset();
            if (is_next(number)) {
                member.emplace(read_value<typename T::value_type>(number));
            }
        } else if constexpr (PackedList<T>) {
            member.clear();
            const int outer = begin_delimited(number);
            while (input_.BytesUntilLimit() > 0) {
                charge(sizeof(typename T::value_type));
                member.push_back(read_number<typename T::value_type>());
            }
            tag_ = 0;
            end_delimited(outer);
        } else if constexpr (List<T>) {
            member.clear();
            while (is_next(number)) {
                charge(sizeof(typename T::value_type));
                member.insert(member.end(), read_element<T>(number));
            }
        } else if constexpr (!std::same_as<T, Unsent>) {
            member = read_value<T>(number);
        }
    }

    template <typename T>
    auto read_element(std::uint32_t number) {
        if constexpr (requires { typename T::mapped_type; }) {
            return read_value<std::pair<typename T::key_type, typename T::mapped_type>>(number);
        } else {
            return read_value<typename T::value_type>(number);
        }
    }

    template <typename T>
    T read_value(std::uint32_t number) {
        if constexpr (Number<T>) {
            require_tag(number, Integer<T> ? WireType::Varint : WireType::Fixed64);
            const T value = read_number<T>();
            tag_ = input_.ReadTag();
            return value;
        } else if constexpr (std::same_as<T, std::string>) {
            return read_text(number);
        } else if constexpr (String<T>) {
            return interned(read_bytes(number));
        } else {
            const int outer = begin_delimited(number);
            tag_ = input_.ReadTag();
            T value = read_message<T>();
            end_delimited(outer);
            return value;
        }
    }

    template <typename T>
    T read_message() {
        if constexpr (HasForm<T>) {
            return read_message<Form<T>>().make(*translator_);
        } else if constexpr (kIsA<T, std::shared_ptr>) {
            return read_shared<typename T::element_type>();
        } else if constexpr (kIsA<T, std::variant>) {
            return read_alternative<T>();
        } else {
            T value = blank<T>();
            read_members(value);
            return value;
        }
    }

    /// A value to read into. Two types have no default.
    template <typename T>
    static T blank() {
        if constexpr (std::same_as<T, RenameSuggestion>) {
            return {.rule = Rename({}, {})};
        } else if constexpr (std::same_as<T, std::tuple<Values>>) {
            return T(Values(DType::Opaque));
        } else {
            return T();
        }
    }

    template <typename T>
    void read_members(T& value) {
        if constexpr (kIsA<T, std::optional> || List<T>) {
            read_all(value);
        } else if constexpr (Tuple<T>) {
            std::apply([this](auto&... members) { this->read_all(members...); }, value);
        } else {
            fields(*this, value);
            if constexpr (requires { static_cast<void (*)(const T&)>(&check); }) {
                check(value);
            }
        }
    }

    template <typename T, std::size_t Index = 0>
    T read_alternative() {
        if constexpr (Index + 1 < std::variant_size_v<T>) {
            if (!is_next(Index + 1)) {
                return read_alternative<T, Index + 1>();
            }
        }
        return read_value<std::variant_alternative_t<Index, T>>(Index + 1);
    }

    template <typename T>
    std::shared_ptr<T> read_shared() {
        using Object = std::remove_const_t<T>;
        if (is_next(1)) {
            const auto place = read_value<std::size_t>(1);
            const auto* known =
                place < shared_.size() ? std::any_cast<std::shared_ptr<T>>(&shared_[place]) : nullptr;
            require(known != nullptr, "reference");
            return *known;
        }
        if (!is_next(2)) {
            return nullptr;
        }
        charge(sizeof(Object));
        std::shared_ptr<T> object;
        if constexpr (HasForm<Object>) {
            object = read_value<Form<Object>>(2).make(*translator_);
        } else {
            object = std::make_shared<T>(read_value<Object>(2));
        }
        shared_.emplace_back(object);
        return object;
    }

    template <typename T>
    T read_number() {
        if constexpr (std::same_as<T, double>) {
            return read_double();
        } else if constexpr (std::is_enum_v<T>) {
            return static_cast<T>(read_unsigned(static_cast<std::uint64_t>(std::get<T>(kLastValues))));
        } else if constexpr (std::same_as<T, char>) {
            return static_cast<char>(read_number<unsigned char>());
        } else if constexpr (std::signed_integral<T>) {
            const std::int64_t number = read_signed();
            require(std::in_range<T>(number), "number");
            return static_cast<T>(number);
        } else {
            return static_cast<T>(read_unsigned(std::numeric_limits<T>::max()));
        }
    }

    bool is_next(std::uint32_t number) const { return tag_ >> 3U == number; }
    void require_tag(std::uint32_t number, WireType type) const;
    void require_end() const;
    void charge(std::uint64_t bytes);
    std::uint64_t read_unsigned(std::uint64_t most);
    std::int64_t read_signed();
    double read_double();
    std::string read_bytes(std::uint32_t number);
    std::string read_text(std::uint32_t number);
    /// Returns the limit of the enclosing message.
    int begin_delimited(std::uint32_t number);
    void end_delimited(int outer);

    google::protobuf::io::CodedInputStream input_;
    Translator* translator_;
    /// Of the next field. 0 at the end of a message.
    std::uint32_t tag_ = 0;
    Text text_ = Text::Plain;
    std::uint64_t memory_ = 0;
    std::vector<std::any> shared_;
};

}  // namespace ckptscope::protocol
