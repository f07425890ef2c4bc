#include "core/codec/text_syntax.h"

#include <fmt/format.h>
#include <utf8.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "core/base/limits.h"
#include "core/base/text.h"

namespace ckptscope {
namespace {

class CharacterSet {
public:
    constexpr explicit CharacterSet(std::string_view members) {
        for (const char member : members) {
            has_.at(static_cast<std::uint8_t>(member)) = true;
        }
    }

    constexpr bool operator()(char character) const { return has_.at(static_cast<std::uint8_t>(character)); }

private:
    std::array<bool, 256> has_{};
};

constexpr CharacterSet kSpace(" \t\n\r\f\v");
constexpr CharacterSet kSpaceInLine(" \t\r");
constexpr CharacterSet kLineEnd("\r\n");
constexpr CharacterSet kWord("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.+-");
constexpr CharacterSet kStructure("{}<>\"'#");
constexpr CharacterSet kStringStop("\"'\\\n");

constexpr std::string_view kEscapeLetters = "nrt\"'\\abfv?";
constexpr std::string_view kEscapedBytes = "\n\r\t\"'\\\a\b\f\v?";
/// The other escapes are accepted in input, but printed in octal.
constexpr std::size_t kPrintedEscapes = 6;

class Scanner {
public:
    /// With a `job`, nested blocks are validated. Without one they are only skipped.
    Scanner(const MessageFile& file, std::string_view text, JobContext* job = nullptr)
        : file_(&file), at_(std::to_address(text.begin())), end_(at_ + text.size()), job_(job) {}

    std::string_view rest() const { return {at_, end_}; }

    bool take_field(bool& is_in_list, Field& field) {
        const char* start = at_;
        while (!is_in_list) {
            skip_blanks();
            if (at_ == end_ || is_at('}') || is_at('>')) {
                at_ = start;
                return false;
            }
            if (!take_name_and_list(field)) {
                take_value(field);
                end_field();
                field.whole = {start, at_};
                return true;
            }
            skip_blanks();
            is_in_list = !take(']');
            if (!is_in_list) {
                end_field();
                start = at_;
            }
        }
        take_value(field);
        field.whole = {};
        is_in_list = take_list_separator();
        return true;
    }

    void check_fields() {
        Field field;
        bool is_in_list = false;
        while (take_field(is_in_list, field)) {
            if (constexpr unsigned kStride = 65536; ++fields_ % kStride == 0) {
                job_->throw_if_cancelled();
            }
        }
        skip_blanks();
    }

    Error mistake(std::string_view expected) const {
        return file_->damage(at_, at_ == end_ ? fmt::format("the text is cut short before {}", expected)
                                              : fmt::format("there is `{}` where {} should be",
                                                            printable({at_, 1}), expected));
    }

    /// The text between the quotes of the next literal, if there is one.
    std::optional<std::string_view> take_literal() {
        const char* before = at_;
        skip_blanks();
        if (!is_at('"') && !is_at('\'')) {
            at_ = before;
            return std::nullopt;
        }
        const char* start = at_ + 1;
        skip_string();
        return std::string_view(start, at_ - 1);
    }

private:
    bool is_at(char character) const { return at_ != end_ && *at_ == character; }

    bool take(char character) {
        const bool is_there = is_at(character);
        at_ += is_there ? 1 : 0;
        return is_there;
    }

    void skip(const CharacterSet& set) { at_ = std::find_if_not(at_, end_, std::cref(set)); }
    void skip_to(const CharacterSet& set) { at_ = std::find_if(at_, end_, std::cref(set)); }
    void skip_comment() {
        skip_to(kLineEnd);
        at_ += rest().starts_with("\r\n") ? 1 : 0;
    }

    void skip_blanks() {
        for (skip(kSpace); is_at('#'); skip(kSpace)) {
            skip_comment();
        }
    }

    /// Moves to the next line, unless this one holds more than a comment.
    void finish_line() {
        const char* before = at_;
        skip(kSpaceInLine);
        if (is_at('#')) {
            skip_comment();
        }
        at_ = take('\n') ? at_ : before;
    }

    void end_field() {
        const char* before = at_;
        skip_blanks();
        at_ = take(',') || take(';') ? at_ : before;
        finish_line();
    }

    void skip_string() {
        const char quote = *at_++;
        for (skip_to(kStringStop); !take(quote); skip_to(kStringStop)) {
            if (at_ == end_ || is_at('\n')) {
                throw file_->damage(at_, "a string has no closing quote");
            }
            at_ += is_at('\\') && at_ + 1 != end_ ? 2 : 1;
        }
    }

    /// Returns whether a list begins.
    bool take_name_and_list(Field& field) {
        const char* start = at_;
        if (take('[')) {  // An extension's name.
            while (take('/') || (at_ != end_ && kWord(*at_))) {
                skip(kWord);
            }
            if (!take(']')) {
                throw mistake("`]`");
            }
        } else if (skip(kWord); at_ == start) {
            throw mistake("a field's name");
        }
        field.key = {.name = {start, at_}};
        skip_blanks();
        if (take(':')) {
            skip_blanks();
        } else if (!is_at('{') && !is_at('<') && !is_at('[')) {
            throw mistake("`:` or `{`");
        }
        return take('[');
    }

    bool take_list_separator() {
        skip_blanks();
        if (take(',')) {
            return true;
        }
        if (!take(']')) {
            throw mistake("`,` or `]`");
        }
        end_field();
        return false;
    }

    void take_value(Field& field) {
        skip_blanks();
        const char* start = at_;
        if (is_at('{') || is_at('<')) {
            take_block(field);
            return;
        }
        field.kind = is_at('"') || is_at('\'') ? Field::Kind::Quoted : Field::Kind::Word;
        if (field.kind == Field::Kind::Word) {
            skip(kWord);
        }
        while (field.kind == Field::Kind::Quoted && take_literal()) {
        }
        if (at_ == start) {
            throw mistake("a value");
        }
        field.payload = {start, at_};
    }

    void take_block(Field& field) {
        const char closer = *at_++ == '{' ? '}' : '>';
        finish_line();
        const char* start = at_;
        if (job_ == nullptr) {
            skip_block();
        } else {
            if (++depth_ > limits::kMessageDepth) {
                throw file_->damage(
                    at_, fmt::format("messages are nested more than {} deep", limits::kMessageDepth));
            }
            check_fields();
            --depth_;
        }
        field.kind = Field::Kind::Block;
        field.payload = {start, at_};
        if (!take(closer)) {
            throw mistake(closer == '}' ? "`}`" : "`>`");
        }
    }

    void skip_block() {
        std::size_t depth = 0;
        for (skip_to(kStructure); at_ != end_; skip_to(kStructure)) {
            if (is_at('#')) {
                skip_comment();
            } else if (is_at('"') || is_at('\'')) {
                skip_string();
            } else if (take('{') || take('<')) {
                ++depth;
            } else if (depth-- == 0) {
                return;
            } else {
                ++at_;
            }
        }
    }

    const MessageFile* file_;
    const char* at_;
    const char* end_;
    JobContext* job_;
    int depth_ = 0;
    unsigned fields_ = 0;
};

/// Consumes up to `most` digits from `rest`.
std::optional<std::uint32_t> take_digits(std::string_view& rest, std::size_t most, int base) {
    const char* start = std::to_address(rest.begin());
    std::uint32_t number = 0;
    const auto [stop, error] = std::from_chars(start, start + std::min(most, rest.size()), number, base);
    rest.remove_prefix(static_cast<std::size_t>(stop - start));
    return error == std::errc() ? std::optional(number) : std::nullopt;
}

/// `rest` begins after the backslash.
bool take_escape(std::string_view& rest, std::string& out) {
    const char letter = rest[0];
    rest.remove_prefix(is_digit(letter) ? 0 : 1);
    if (const std::size_t index = kEscapeLetters.find(letter); index != std::string_view::npos) {
        out += kEscapedBytes[index];
        return true;
    }
    std::optional<std::uint32_t> number;
    if (letter == 'u' || letter == 'U') {
        number = take_digits(rest, letter == 'u' ? 4 : 8, 16);
        constexpr std::uint32_t kHigh = 0xD800;
        constexpr std::uint32_t kLow = 0xDC00;
        if (number >= kHigh && number < kLow && rest.starts_with("\\u")) {
            rest.remove_prefix(2);
            number = 0x10000 + ((*number - kHigh) << 10U) + (take_digits(rest, 4, 16).value_or(kLow) - kLow);
        }
        utf8::unchecked::append(number.value_or(0), std::back_inserter(out));
    } else if (is_digit(letter) || letter == 'x' || letter == 'X') {
        number = is_digit(letter) ? take_digits(rest, 3, 8) : take_digits(rest, 2, 16);
        out += static_cast<char>(number.value_or(0));
    }
    return number.has_value();
}

}  // namespace

void check_text_syntax(const MessageFile& file, JobContext& job) {
    Scanner scanner(file, file.bytes, &job);
    scanner.check_fields();
    if (!scanner.rest().empty()) {
        throw scanner.mistake("a field's name");
    }
}

bool take_text_field(std::string_view& rest, bool& is_in_list, Field& field) {
    Scanner scanner(*field.file, rest);
    const bool is_taken = scanner.take_field(is_in_list, field);
    rest = scanner.rest();
    return is_taken;
}

std::string unquoted(const MessageFile& file, std::string_view literals) {
    std::string bytes;
    Scanner scanner(file, literals);
    while (std::optional<std::string_view> rest = scanner.take_literal()) {
        for (std::size_t plain = 0; (plain = rest->find('\\')) != std::string_view::npos;) {
            bytes += rest->substr(0, plain);
            rest->remove_prefix(plain + 1);
            if (!take_escape(*rest, bytes)) {
                throw file.damage(std::to_address(rest->begin()), "a string has an unknown escape");
            }
        }
        bytes += *rest;
    }
    return bytes;
}

std::string quoted_text(std::string_view bytes) {
    std::string text = "\"";
    for (const char byte : bytes) {
        if (const std::size_t index = kEscapedBytes.find(byte); index < kPrintedEscapes) {
            text += {'\\', kEscapeLetters[index]};
        } else if (const auto code = static_cast<std::uint8_t>(byte); code < ' ' || code > '~') {
            text += fmt::format("\\{:03o}", code);
        } else {
            text += byte;
        }
    }
    return text + '"';
}

std::optional<std::int64_t> integer_from(std::string_view word) {
    if (const std::string lower = lower_case(word);
        lower == "true" || lower == "false" || word == "t" || word == "f") {
        return lower[0] == 't' ? 1 : 0;
    }
    const bool is_negative = word.starts_with('-');
    word.remove_prefix(is_negative ? 1 : 0);
    int base = word.starts_with('0') ? 8 : 10;
    if (word.starts_with("0x") || word.starts_with("0X")) {
        word.remove_prefix(2);
        base = 16;
    }
    std::uint64_t number = 0;
    const char* const end = std::to_address(word.end());
    const auto [stop, error] = std::from_chars(std::to_address(word.begin()), end, number, base);
    if (error != std::errc() || stop != end) {
        return std::nullopt;
    }
    return static_cast<std::int64_t>(is_negative ? 0 - number : number);
}

}  // namespace ckptscope
