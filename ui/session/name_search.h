#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "core/base/name_pattern.h"
#include "core/base/text.h"

namespace ckptscope::ui {

/// Matches names that contain all the words, ignoring case. A word with `*` or `?` is a glob.
class NameSearch {
public:
    explicit NameSearch(std::string_view text) {
        const std::string lower = lower_case(text);
        for (const std::string_view word : split(lower, ' ')) {
            if (word.find_first_of("*?") != std::string_view::npos) {
                globs_.emplace_back("*" + std::string(word) + "*");
            } else if (!word.empty()) {
                words_.emplace_back(word);
            }
        }
    }

    bool finds_lower_case(std::string_view name) const {
        return std::ranges::all_of(
                   words_,
                   [name](const std::string& word) { return name.find(word) != std::string_view::npos; }) &&
               std::ranges::all_of(globs_, [name](const NamePattern& glob) { return glob.matches(name); });
    }
    bool finds(std::string_view name) const { return finds_lower_case(lower_case(name)); }

private:
    std::vector<std::string> words_;
    std::vector<NamePattern> globs_;
};

}  // namespace ckptscope::ui
