#pragma once

#include <cstdint>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

namespace ckptscope {

/// Short strings, stored end to end. Each takes 4 bytes beyond its text, where a `std::string` takes 32.
class WordList {
public:
    /// The text of all words together must stay under 4 GiB.
    void push_back(std::string_view word) {
        text_ += word;
        ends_.push_back(static_cast<std::uint32_t>(text_.size()));
    }
    void reserve(std::size_t words, std::size_t bytes) {
        ends_.reserve(words);
        text_.reserve(bytes);
    }

    bool empty() const { return ends_.empty(); }
    std::size_t size() const { return ends_.size(); }
    std::string_view operator[](std::size_t index) const {
        const std::uint32_t start = index == 0 ? 0 : ends_[index - 1];
        return std::string_view(text_).substr(start, ends_[index] - start);
    }
    /// The words, as a range that must not outlive the list.
    auto all() const {
        return std::views::iota(std::size_t{0}, size()) |
               std::views::transform([this](std::size_t index) { return (*this)[index]; });
    }

    bool operator==(const WordList&) const = default;

private:
    std::string text_;
    std::vector<std::uint32_t> ends_;
};

}  // namespace ckptscope
