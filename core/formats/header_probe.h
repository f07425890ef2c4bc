#pragma once

#include <functional>
#include <map>
#include <string>

namespace ckptscope {

/// Looks among a folder's files for a format that only its header identifies. A script may have written a
/// million pictures there, so it gives up on a kind of name after a few files that are something else.
class HeaderProbe {
public:
    /// The result of `read_header`, or false without calling it.
    bool matches(std::string_view name, const std::function<bool()>& read_header);

private:
    struct Tries {
        int misses = 0;
        bool has_matched = false;
    };

    std::map<std::string, Tries> by_kind_;
};

}  // namespace ckptscope
