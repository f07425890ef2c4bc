#pragma once

#include <fmt/format.h>

#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/bytes.h"

namespace ckptscope {

/// Streams one JSON value, so that a million rows need no tree in memory. The text is always UTF-8, and a
/// number that is not finite is `null`.
class JsonWriter {
public:
    explicit JsonWriter(Sink sink) : sink_(std::move(sink)) {}

    void begin_object() { open('{'); }
    void end_object() { close('}'); }
    void begin_array() { open('['); }
    void end_array() { close(']'); }
    JsonWriter& key(std::string_view name);

    void value(std::string_view text);
    void value(const char* text) { value(std::string_view(text)); }
    void value(double number);
    void value(bool truth) { literal(truth ? "true" : "false"); }
    void value(std::integral auto number) {
        const fmt::format_int digits(number);
        literal({digits.data(), digits.size()});
    }
    void null() { literal("null"); }
    /// Text that is already a JSON value.
    void literal(std::string_view json);

    template <typename T>
    void value(const std::optional<T>& maybe) {
        maybe ? value(*maybe) : null();
    }

    template <typename T>
    void value(const std::vector<T>& items) {
        begin_array();
        for (const T& item : items) {
            value(item);
        }
        end_array();
    }

    template <typename T>
    void field(std::string_view name, const T& content) {
        key(name).value(content);
    }

    /// A field that holds an object for each item, whose fields `write_fields(item)` writes.
    void objects(std::string_view name, const auto& items, const auto& write_fields) {
        key(name).begin_array();
        for (const auto& item : items) {
            begin_object();
            write_fields(item);
            end_object();
        }
        end_array();
    }

    /// Like `objects`, on all cores for a long list. `write_fields(json, index)` writes one object's fields.
    void many_objects(std::string_view name, std::size_t count,
                      const std::function<void(JsonWriter&, std::size_t)>& write_fields);

private:
    void open(char bracket);
    void close(char bracket);
    void separate();
    void put(std::string_view text);
    void put_escaped(std::string_view text);
    void flush();

    Sink sink_;
    fmt::memory_buffer buffer_;
    bool after_value_ = false;
    std::size_t depth_ = 0;
};

}  // namespace ckptscope
