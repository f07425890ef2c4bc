#include "core/model/edit/word_moves.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.h"

namespace ckptscope {

namespace {

/// A hash table of millions of words would take more memory than the words do.
class SortedWords {
public:
    struct Entry {
        std::uint32_t hash = 0;
        std::uint32_t id = 0;
    };

    explicit SortedWords(const Vocabulary& vocabulary) : vocabulary_(&vocabulary) {
        entries.reserve(vocabulary.words.size());
        for (std::uint32_t id = 0; const std::string_view word : vocabulary.words.all()) {
            if (vocabulary.has_word(id)) {
                entries.push_back({static_cast<std::uint32_t>(std::hash<std::string_view>()(word)), id});
            }
            ++id;
        }
        std::ranges::sort(entries, [this](const Entry& a, const Entry& b) {
            const std::strong_ordering order = compare(a, *this, b);
            return std::is_eq(order) ? a.id < b.id : std::is_lt(order);
        });
        reject_repeats();
    }

    std::strong_ordering compare(const Entry& own, const SortedWords& others, const Entry& other) const {
        return own.hash != other.hash ? own.hash <=> other.hash
                                      : vocabulary_->words[own.id] <=> others.vocabulary_->words[other.id];
    }

    std::vector<Entry> entries;

private:
    void reject_repeats() const {
        const auto twin = std::ranges::adjacent_find(
            entries, [this](const Entry& a, const Entry& b) { return std::is_eq(compare(a, *this, b)); });
        if (twin == entries.end()) {
            return;
        }
        const std::string_view word = vocabulary_->words[twin->id];
        const std::uint32_t first = vocabulary_->states_ids ? 0 : 1;
        throw bad_request_for(
            vocabulary_->path,
            fmt::format("it has {} twice, {} {} and {}",
                        word.empty() ? "a blank line" : fmt::format("the word \"{}\"", printable(word)),
                        vocabulary_->states_ids ? "with the ids" : "on lines", twin->id + first,
                        std::next(twin)->id + first),
            "It is unknown which of the two rows is meant. Each row needs a word of its own.");
    }

    const Vocabulary* vocabulary_;
};

/// Counts the words that are not shared, and lists the first few.
std::uint64_t count_unshared(const Vocabulary& vocabulary, const std::function<bool(std::size_t)>& is_shared,
                             std::vector<std::string>& some) {
    constexpr std::uint64_t kMostListed = 8;
    std::uint64_t count = 0;
    for (std::size_t id = 0; id < vocabulary.words.size(); ++id) {
        if (vocabulary.has_word(id) && !is_shared(id) && count++ < kMostListed) {
            some.emplace_back(vocabulary.words[id]);
        }
    }
    return count;
}

}  // namespace

std::string WordCounts::text() const {
    return fmt::format("{} kept, {} new, {} dropped", grouped(kept), grouped(added), grouped(dropped));
}

WordMoves::WordMoves(const Vocabulary& from, const Vocabulary& to) : old_ids_(to.words.size(), kNew) {
    const SortedWords old_words(from);
    const SortedWords new_words(to);
    std::vector<bool> is_kept(from.words.size());
    auto old = old_words.entries.begin();
    for (const SortedWords::Entry& entry : new_words.entries) {
        while (old != old_words.entries.end() && std::is_lt(old_words.compare(*old, new_words, entry))) {
            ++old;
        }
        if (old != old_words.entries.end() && std::is_eq(old_words.compare(*old, new_words, entry))) {
            old_ids_[entry.id] = old->id;
            is_kept[old->id] = true;
            ++counts_.kept;
        }
    }
    if (counts_.kept == 0) {
        throw bad_request_for(to.path, fmt::format("it has no word in common with {}", from.path));
    }
    counts_.added =
        count_unshared(to, [this](std::size_t id) { return old_ids_[id] != kNew; }, counts_.some_added);
    counts_.dropped = count_unshared(
        from, [&is_kept](std::size_t id) { return static_cast<bool>(is_kept[id]); }, counts_.some_dropped);
}

}  // namespace ckptscope
