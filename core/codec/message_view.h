#pragma once

#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/job_context.h"
#include "core/io/file.h"

// Reads a text or binary protobuf message in place, without its schema. Only the requested fields are
// decoded, and every field keeps its original bytes, so an edit can preserve unknown fields.
namespace ckptscope {

enum class Encoding : std::uint8_t { Binary, Text };

/// The binary format identifies a field by its number, and the text format by its name.
struct FieldKey {
    std::uint32_t number = 0;
    std::string_view name;
};

class MessageView;

/// The bytes of one message, which must outlive its views and fields.
struct MessageFile {
    std::string path;
    Encoding encoding = Encoding::Binary;
    std::string bytes;

    /// Text is fully validated here. Binary is validated later, as it is read.
    static MessageFile read(const Extent& extent, Encoding encoding, JobContext& job);

    MessageView root() const;
    /// An error at the line or offset of `place`, which points into `bytes`.
    Error damage(const char* place, std::string_view cause) const;
};

/// One value of a field. Reading it as the wrong type throws.
struct Field {
    enum class Kind : std::uint8_t { Varint, Fixed, Delimited, Word, Quoted, Block };

    const MessageFile* file = nullptr;
    /// Has only the number (binary) or only the name (text).
    FieldKey key;
    Kind kind = Kind::Varint;
    /// Without its length or its braces.
    std::string_view payload;
    /// With its tag, or with the comments before it and the rest of its line. Empty in a `[list]`.
    std::string_view whole;

    bool is(const FieldKey& other) const {
        return key.name.empty() ? key.number == other.number : key.name == other.name;
    }

    MessageView message() const;
    std::string bytes() const;
    /// Also reads a boolean.
    std::int64_t integer() const;
    float real() const;
    /// The name of an enum value in the text format; empty for a number.
    std::string_view symbol() const;
};

class MessageView {
public:
    class Iterator {
    public:
        const Field& operator*() const { return field_; }
        Iterator& operator++();
        bool operator==(std::default_sentinel_t /*end*/) const { return is_done_; }

    private:
        friend class MessageView;

        Field field_;
        std::string_view rest_;
        bool is_in_list_ = false;
        bool is_done_ = false;
    };

    MessageView() = default;
    MessageView(const MessageFile* file, std::string_view body) : file_(file), body_(body) {}

    Iterator begin() const;
    static std::default_sentinel_t end() { return {}; }

    /// These give the last value of the field, or the default.
    std::optional<Field> find(const FieldKey& key) const;
    MessageView message(const FieldKey& key) const;
    std::string bytes(const FieldKey& key) const;
    std::int64_t integer(const FieldKey& key) const;

    std::vector<MessageView> messages(const FieldKey& key) const;
    std::vector<std::string> strings(const FieldKey& key) const;
    /// Reads both packed and unpacked fields.
    std::vector<std::int64_t> integers(const FieldKey& key) const;
    /// Looks up `key` in a map from strings to messages.
    std::optional<MessageView> lookup(const FieldKey& map, std::string_view key) const;

    /// The spaces and comments after the last field.
    std::string_view trailer() const;

private:
    const MessageFile* file_ = nullptr;
    std::string_view body_;
};

inline constexpr FieldKey kMapKey{1, "key"};
inline constexpr FieldKey kMapValue{2, "value"};

}  // namespace ckptscope
