#pragma once

#include "core/codec/message_view.h"

namespace ckptscope {

/// Builds an edited message in its file's encoding. An unchanged field keeps its bytes, and in the text
/// format its comments. New text is laid out as protobuf prints it.
class MessageBuilder {
public:
    explicit MessageBuilder(const MessageFile& file);

    /// A builder for a message nested in this one.
    MessageBuilder nested() const;

    void keep(const Field& field);
    void add(const FieldKey& key, std::string_view bytes);
    void add(const FieldKey& key, const MessageBuilder& message);
    /// Adds `field` with `message` as its new contents.
    void replace(const Field& field, const MessageBuilder& message);
    /// Keeps what follows the last field of the message that is being edited.
    void end_like(const MessageView& original) { bytes_ += original.trailer(); }

    std::string take() && { return std::move(bytes_); }

private:
    MessageBuilder(Encoding encoding, std::string_view line_end, std::size_t depth)
        : encoding_(encoding), line_end_(line_end), depth_(depth) {}

    void add_line(std::string_view text);
    void add_block(std::string_view name, std::string_view body);

    Encoding encoding_;
    std::string_view line_end_ = "\n";
    std::size_t depth_ = 0;
    std::string bytes_;
};

}  // namespace ckptscope
