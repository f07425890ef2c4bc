#include "core/codec/message_view.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/codec/text_file.h"
#include "core/codec/text_syntax.h"
#include "core/codec/wire.h"

namespace ckptscope {
namespace {

std::uint64_t take_varint(const MessageFile& file, std::string_view& rest) {
    constexpr std::size_t kLongest = 10;
    std::uint64_t number = 0;
    for (std::size_t index = 0; index < std::min(rest.size(), kLongest); ++index) {
        const auto byte = static_cast<std::uint8_t>(rest[index]);
        number |= std::uint64_t{byte & 0x7FU} << (7 * index);
        if (byte < 0x80U) {
            rest.remove_prefix(index + 1);
            return number;
        }
    }
    throw file.damage(std::to_address(rest.begin()), "a number has no end");
}

void take_binary_field(std::string_view& rest, Field& field) {
    const MessageFile& file = *field.file;
    const std::string_view start = rest;
    const std::uint64_t tag = take_varint(file, rest);
    const auto type = static_cast<WireType>(tag & 7U);
    std::uint64_t length = 0;
    if (tag < 8 || tag > UINT32_MAX) {
        throw file.damage(std::to_address(start.begin()), "a field has an impossible number");
    }
    if (type == WireType::Varint) {
        std::string_view after = rest;
        take_varint(file, after);
        length = rest.size() - after.size();
        field.kind = Field::Kind::Varint;
    } else if (type == WireType::Delimited) {
        length = take_varint(file, rest);
        field.kind = Field::Kind::Delimited;
    } else if (type == WireType::Fixed32 || type == WireType::Fixed64) {
        length = type == WireType::Fixed32 ? 4 : 8;
        field.kind = Field::Kind::Fixed;
    } else {
        throw file.damage(std::to_address(start.begin()), "a field has an impossible type");
    }
    if (length > rest.size()) {
        throw file.damage(std::to_address(start.begin()), "a field is cut short");
    }
    field.key = {.number = static_cast<std::uint32_t>(tag >> 3U)};
    field.payload = rest.substr(0, length);
    rest.remove_prefix(length);
    field.whole = start.substr(0, start.size() - rest.size());
}

Error mistaken(const Field& field, std::string_view expected) {
    const std::string name = field.key.name.empty() ? fmt::format("field {}", field.key.number)
                                                    : fmt::format("`{}`", field.key.name);
    return field.file->damage(std::to_address(field.payload.begin()),
                              fmt::format("{} should be {}", name, expected));
}

std::string read_in_steps(const Extent& extent, JobContext& job) {
    constexpr std::size_t kStep = 16 * limits::kMiB;
    require_present(extent);
    if (extent.length > limits::kGraphBytes) {
        throw unsupported(extent.file->path(),
                          fmt::format("it has {}, and the limit for one message is {}",
                                      byte_text(extent.length), byte_text(limits::kGraphBytes)));
    }
    std::string bytes(extent.length, '\0');
    const std::unique_ptr<FileReader> reader = extent.file->open({});
    for (std::size_t done = 0; done < bytes.size(); done += kStep) {
        job.throw_if_cancelled();
        const std::size_t size = std::min(kStep, bytes.size() - done);
        reader->read(extent.offset + done, std::as_writable_bytes(std::span(bytes).subspan(done, size)));
    }
    return bytes;
}

}  // namespace

MessageFile MessageFile::read(const Extent& extent, Encoding encoding, JobContext& job) {
    MessageFile file{.path = extent.file->path(), .encoding = encoding, .bytes = read_in_steps(extent, job)};
    if (encoding == Encoding::Text) {
        file.bytes = without_byte_order_mark(std::move(file.bytes));
        check_text_syntax(file, job);
    }
    return file;
}

MessageView MessageFile::root() const {
    return {this, bytes};
}

Error MessageFile::damage(const char* place, std::string_view cause) const {
    if (encoding == Encoding::Text) {
        return damaged(path, fmt::format("line {}: {}", std::count(bytes.data(), place, '\n') + 1, cause));
    }
    return {Error::Kind::Damaged,
            {.file = path,
             .offset = static_cast<std::uint64_t>(place - bytes.data()),
             .cause = fmt::format("the protobuf message is damaged: {}", cause)}};
}

MessageView Field::message() const {
    if (kind != Kind::Delimited && kind != Kind::Block) {
        throw mistaken(*this, "a message");
    }
    return {file, payload};
}

std::string Field::bytes() const {
    if (kind != Kind::Delimited && kind != Kind::Quoted) {
        throw mistaken(*this, "a string");
    }
    return kind == Kind::Quoted ? unquoted(*file, payload) : std::string(payload);
}

std::int64_t Field::integer() const {
    if (kind == Kind::Varint) {
        std::string_view rest = payload;
        return static_cast<std::int64_t>(take_varint(*file, rest));
    }
    const std::optional<std::int64_t> number = kind == Kind::Word ? integer_from(payload) : std::nullopt;
    if (!number) {
        throw mistaken(*this, "a whole number");
    }
    return *number;
}

float Field::real() const {
    std::optional<float> number;
    if (kind == Kind::Fixed && payload.size() == sizeof(float)) {
        std::memcpy(&number.emplace(), payload.data(), payload.size());
    } else if (kind == Kind::Word) {
        const bool has_suffix = payload.ends_with('f') && !payload.ends_with("inf");
        number = parse_number<float>(payload.substr(0, payload.size() - (has_suffix ? 1 : 0)));
    }
    if (!number) {
        throw mistaken(*this, "a number");
    }
    return *number;
}

std::string_view Field::symbol() const {
    return kind == Kind::Word && !is_digit(payload[0]) && payload[0] != '-' ? payload : std::string_view();
}

MessageView::Iterator& MessageView::Iterator::operator++() {
    if (rest_.empty()) {
        is_done_ = true;
    } else if (field_.file->encoding == Encoding::Text) {
        is_done_ = !take_text_field(rest_, is_in_list_, field_);
    } else {
        take_binary_field(rest_, field_);
    }
    return *this;
}

MessageView::Iterator MessageView::begin() const {
    Iterator first;
    first.field_.file = file_;
    first.rest_ = body_;
    return ++first;
}

std::optional<Field> MessageView::find(const FieldKey& key) const {
    std::optional<Field> found;
    for (const Field& field : *this) {
        if (field.is(key)) {
            found = field;
        }
    }
    return found;
}

MessageView MessageView::message(const FieldKey& key) const {
    const std::optional<Field> field = find(key);
    return field ? field->message() : MessageView();
}

std::string MessageView::bytes(const FieldKey& key) const {
    const std::optional<Field> field = find(key);
    return field ? field->bytes() : std::string();
}

std::int64_t MessageView::integer(const FieldKey& key) const {
    const std::optional<Field> field = find(key);
    return field ? field->integer() : 0;
}

std::vector<MessageView> MessageView::messages(const FieldKey& key) const {
    std::vector<MessageView> values;
    for (const Field& field : *this) {
        if (field.is(key)) {
            values.push_back(field.message());
        }
    }
    return values;
}

std::vector<std::string> MessageView::strings(const FieldKey& key) const {
    std::vector<std::string> values;
    for (const Field& field : *this) {
        if (field.is(key)) {
            values.push_back(field.bytes());
        }
    }
    return values;
}

std::vector<std::int64_t> MessageView::integers(const FieldKey& key) const {
    std::vector<std::int64_t> values;
    for (const Field& field : *this) {
        if (field.is(key) && field.kind == Field::Kind::Delimited) {
            for (std::string_view packed = field.payload; !packed.empty();) {
                values.push_back(static_cast<std::int64_t>(take_varint(*file_, packed)));
            }
        } else if (field.is(key)) {
            values.push_back(field.integer());
        }
    }
    return values;
}

std::optional<MessageView> MessageView::lookup(const FieldKey& map, std::string_view key) const {
    std::optional<MessageView> found;
    for (const Field& field : *this) {
        if (field.is(map) && field.message().bytes(kMapKey) == key) {
            found = field.message().message(kMapValue);
        }
    }
    return found;
}

std::string_view MessageView::trailer() const {
    Iterator position = begin();
    while (position != end()) {
        ++position;
    }
    return position.rest_;
}

}  // namespace ckptscope
