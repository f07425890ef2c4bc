#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace re2 {
class RE2;
}

namespace ckptscope {

/// An exact name, or a glob in which `*` is any text, `/` included, `?` one character and `[a-z]` one of a
/// set. Matching takes linear time.
class NamePattern {
public:
    explicit NamePattern(std::string pattern);

    bool matches(std::string_view name) const;
    const std::string& text() const { return pattern_; }

private:
    std::string pattern_;
    /// Null where only the exact name can match.
    std::shared_ptr<const re2::RE2> glob_;
};

/// "Did you mean a or b?" with the names closest to `wanted`, or nothing where none is close.
std::string suggest_names(std::string_view wanted, std::span<const std::string_view> names);

}  // namespace ckptscope
