#include "core/model/checkpoint/shard_names.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "core/base/path.h"
#include "core/base/text.h"

namespace ckptscope {

namespace {

/// Numbers from `first` to `last`.
struct RankRange {
    std::uint64_t first = 0;
    std::uint64_t last = 0;
};

/// The position without the number that `rank_number` gives.
RankPosition outer_position(const Shard& shard) {
    RankPosition outer = shard.rank;
    (outer.data ? outer.data : outer.tensor).reset();
    return outer;
}

/// Chosen shards that differ only in their `rank_number`, or a single one without that number.
struct RankList {
    const Shard* first = nullptr;
    std::vector<RankRange> ranges;

    bool takes(const Shard& shard) const {
        return !ranges.empty() && shard.rank_number() &&
               shard.rank.data.has_value() == first->rank.data.has_value() &&
               outer_position(shard) == outer_position(*first);
    }

    void add(std::uint64_t number) {
        if (ranges.empty() || ranges.back().last + 1 < number) {
            ranges.push_back({.first = number});
        }
        ranges.back().last = number;
    }

    std::string numbers_text() const {
        constexpr std::size_t kMostRanges = 6;
        std::vector<std::string> texts;
        std::uint64_t left_out = 0;
        for (const auto& [low, high] : ranges) {
            if (texts.size() == kMostRanges) {
                left_out += high - low + 1;
            } else {
                texts.push_back(low == high ? std::to_string(low) : fmt::format("{}–{}", low, high));
            }
        }
        return fmt::format("{}{}", fmt::join(texts, ", "),
                           left_out > 0 ? fmt::format(" and {} more", grouped(left_out)) : "");
    }

    std::string text() const {
        if (ranges.empty()) {
            return first->short_name;
        }
        const std::string outer = outer_position(*first).text();
        const std::string_view contents = first->rank.contents;
        return fmt::format("{} rank{} {}{}{}", first->rank.data ? "data" : "tensor",
                           ranges.front().first == ranges.back().last ? "" : "s", numbers_text(),
                           outer.empty() ? "" : " of " + outer,
                           contents.empty() ? "" : fmt::format(" ({})", contents));
    }
};

}  // namespace

std::string shard_name(const Checkpoint& checkpoint, const File& file) {
    const std::string home = join_path(
        is_within(parent_path(file.path()), checkpoint.path) ? checkpoint.path : parent_path(checkpoint.path),
        {});
    return file.path().starts_with(home) ? file.path().substr(home.size()) : std::string(file.name());
}

void shorten_names(std::span<Shard> shards, const Checkpoint& checkpoint) {
    const auto folder_of = [](const Shard& shard) {
        return std::string_view(shard.name).substr(0, shard.name.find('/'));
    };
    std::unordered_map<std::string_view, std::size_t> files_in;
    std::set<std::string_view> folders;
    for (const Shard& shard : shards) {
        ++files_in[folder_of(shard)];
        if (folder_of(shard) != shard.name) {
            folders.insert(folder_of(shard));
        }
    }
    const std::string count = fmt::format("-of-{:05}", shards.size());
    for (Shard& shard : shards) {
        // A folder stands for its only file. One that has several is left out, if it is the only folder.
        std::string_view name = folder_of(shard);
        if (name != shard.name && files_in[name] > 1) {
            name = std::string_view(shard.name).substr(folders.size() == 1 ? name.size() + 1 : 0);
        }
        const std::size_t own = checkpoint.name.size();
        if (name.starts_with(checkpoint.name) && name.size() > own + 1 &&
            (name[own] == '.' || name[own] == '-')) {
            name.remove_prefix(own + 1);
        }
        const std::size_t at = name.rfind(count);
        shard.short_name = at > 0 ? name.substr(0, at) : name;
    }
}

std::string shards_text(const ShardLayout& layout, std::span<const std::size_t> chosen) {
    std::vector<RankList> lists;
    for (const std::size_t index : chosen) {
        const Shard& shard = layout.shards.at(index);
        if (lists.empty() || !lists.back().takes(shard)) {
            lists.push_back({.first = &shard});
        }
        if (const std::optional<std::uint64_t> number = shard.rank_number()) {
            lists.back().add(*number);
        }
    }
    std::vector<std::string> texts;
    std::ranges::transform(lists, std::back_inserter(texts), &RankList::text);
    return listed(texts);
}

std::string rank_counts_text(std::span<const Shard> shards, StageCount stages) {
    std::vector<std::string> counts;
    for (const auto& [noun, number] : {std::pair("data rank", &RankPosition::data),
                                       {"tensor rank", &RankPosition::tensor},
                                       {"pipeline stage", &RankPosition::pipeline}}) {
        std::set<std::optional<std::uint64_t>> numbers;
        for (const Shard& shard : shards) {
            numbers.insert(shard.rank.*number);
        }
        numbers.erase(std::nullopt);
        if (!numbers.empty() && (number != &RankPosition::pipeline || stages == StageCount::Include)) {
            counts.push_back(count_of(numbers.size(), noun));
        }
    }
    return fmt::format("{}", fmt::join(counts, " × "));
}

}  // namespace ckptscope
