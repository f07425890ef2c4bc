#include "core/formats/header_probe.h"

#include <re2/re2.h>

namespace ckptscope {
namespace {

/// Its extension, or else the name without its numbers.
std::string kind_of_name(std::string_view name) {
    static const RE2 extension(R"(.*(\.[[:alpha:]][[:alnum:]]{0,7}))", RE2::Latin1);
    static const RE2 number(R"([[:xdigit:]]{8,}|\d+)", RE2::Latin1);
    std::string kind(name);
    if (!RE2::FullMatch(name, extension, &kind) || kind == ".ckpt") {
        kind = name;
        RE2::GlobalReplace(&kind, number, "0");
    }
    return kind;
}

}  // namespace

bool HeaderProbe::matches(std::string_view name, const std::function<bool()>& read_header) {
    constexpr int kMostMisses = 8;
    Tries& tries = by_kind_[kind_of_name(name)];
    const bool is_match = (tries.has_matched || tries.misses < kMostMisses) && read_header();
    tries.has_matched = tries.has_matched || is_match;
    tries.misses = std::min(tries.misses + (is_match ? 0 : 1), kMostMisses);
    return is_match;
}

}  // namespace ckptscope
