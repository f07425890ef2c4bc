#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace re2 {
class RE2;
}

namespace ckptscope {

/// Gives variables of one checkpoint the names that they have in another.
class Rename {
public:
    /// Replaces a prefix, which may be empty or a whole name.
    Rename(std::string from, std::string to) : from_(std::move(from)), to_(std::move(to)) {}

    /// "OLD=NEW". Mistakes throw `Error::Kind::BadRequest`.
    static Rename parse_prefix(std::string_view rule);
    /// "PATTERN=NEW", in RE2's syntax. Every match is replaced, and `\1` in NEW is the first group.
    static Rename parse_regex(std::string_view rule);

    /// Applies only to the name `from`, and to names that start with `from` and `separator`.
    static Rename of_scope(std::string from, std::string to, char separator);

    /// Nullopt where the rule does not apply.
    std::optional<std::string> apply(std::string_view name) const;
    const std::string& from() const { return from_; }
    const std::string& to() const { return to_; }
    bool is_a_regex() const { return pattern_ != nullptr; }
    /// Set by `of_scope`.
    std::optional<char> separator() const { return separator_; }
    std::string text() const { return from_ + "=" + to_; }
    /// Whether `parse_prefix(text())` gives this rule back.
    bool is_a_plain_prefix() const {
        return !pattern_ && !separator_ && from_.find('=') == std::string::npos;
    }
    /// The same rule, as `parse_regex` takes it.
    std::string as_regex() const;

private:
    std::string from_;
    std::string to_;
    std::shared_ptr<const re2::RE2> pattern_;
    std::optional<char> separator_;
};

/// Applies the first rule that matches. Returns `name` unchanged if none does.
std::string renamed(const std::vector<Rename>& rules, std::string_view name);

}  // namespace ckptscope
