#include "core/codec/message_builder.h"

#include <fmt/format.h>

#include "core/codec/text_syntax.h"
#include "core/codec/wire.h"

namespace ckptscope {

MessageBuilder::MessageBuilder(const MessageFile& file) : encoding_(file.encoding) {
    if (encoding_ == Encoding::Text &&
        std::string_view(file.bytes).substr(0, file.bytes.find('\n')).ends_with('\r')) {
        line_end_ = "\r\n";
    }
}

MessageBuilder MessageBuilder::nested() const {
    return {encoding_, line_end_, depth_ + 1};
}

void MessageBuilder::keep(const Field& field) {
    if (!field.whole.empty()) {
        bytes_ += field.whole;
    } else if (field.kind == Field::Kind::Block) {
        add_block(field.key.name, field.payload);
    } else {
        add_line(fmt::format("{}: {}", field.key.name, field.payload));
    }
}

void MessageBuilder::add(const FieldKey& key, std::string_view bytes) {
    if (encoding_ == Encoding::Text) {
        add_line(fmt::format("{}: {}", key.name, quoted_text(bytes)));
    } else {
        bytes_.append(field_head(key.number, bytes.size())).append(bytes);
    }
}

void MessageBuilder::add(const FieldKey& key, const MessageBuilder& message) {
    if (encoding_ == Encoding::Text) {
        add_block(key.name, message.bytes_);
    } else {
        add(key, message.bytes_);
    }
}

void MessageBuilder::replace(const Field& field, const MessageBuilder& message) {
    if (encoding_ == Encoding::Binary || field.whole.empty()) {
        add(field.key, message);
        return;
    }
    bytes_.append(field.whole.begin(), field.payload.begin())
        .append(message.bytes_)
        .append(field.payload.end(), field.whole.end());
}

void MessageBuilder::add_line(std::string_view text) {
    if (!bytes_.empty() && !bytes_.ends_with('\n')) {
        bytes_ += line_end_;
    }
    bytes_.append(2 * depth_, ' ').append(text).append(line_end_);
}

void MessageBuilder::add_block(std::string_view name, std::string_view body) {
    add_line(fmt::format("{} {{", name));
    bytes_ += body;
    add_line("}");
}

}  // namespace ckptscope
