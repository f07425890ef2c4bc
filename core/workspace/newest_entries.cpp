#include "core/workspace/newest_entries.h"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <set>

#include "core/base/path.h"

namespace ckptscope {

namespace {

/// With fewer, there is little to gain.
constexpr std::size_t kLeastHidden = 3;

struct DigitRun {
    std::size_t start = 0;
    std::size_t end = 0;
    std::uint64_t value = 0;
};

struct SplitName {
    const Entry* entry = nullptr;
    std::vector<DigitRun> numbers;
};

std::vector<DigitRun> numbers_in(std::string_view name) {
    std::vector<DigitRun> numbers;
    for (std::size_t at = 0; at < name.size(); ++at) {
        if (!is_digit(name[at])) {
            continue;
        }
        if (numbers.empty() || numbers.back().end != at) {
            numbers.push_back({.start = at});
        }
        numbers.back().end = at + 1;
        numbers.back().value = (numbers.back().value * 10) + static_cast<std::uint64_t>(name[at] - '0');
    }
    return numbers;
}

std::string without_numbers(const SplitName& name) {
    std::string rest(name.entry->is_folder() ? "/" : "");
    std::size_t from = 0;
    for (const DigitRun& number : name.numbers) {
        rest.append(name.entry->name, from, number.start - from).push_back('/');
        from = number.end;
    }
    return rest.append(name.entry->name, from);
}

bool is_half_a_decimal(const SplitName& name, std::size_t place) {
    const auto are_joined = [&name](std::size_t first) {
        return first + 1 < name.numbers.size() &&
               name.numbers[first].end + 1 == name.numbers[first + 1].start &&
               name.entry->name[name.numbers[first].end] == '.';
    };
    return are_joined(place) || (place > 0 && are_joined(place - 1));
}

/// Whether the number counts the files of one save, as in `rank_3` or `model-00003-of-00004`.
bool counts_parts(std::string_view name, const DigitRun& number) {
    constexpr std::array<std::string_view, 4> kWords = {"rank", "shard", "part", "layer"};
    const std::string before = lower_case(name.substr(0, number.start));
    return name.substr(number.end).starts_with("-of-") ||
           std::ranges::any_of(
               kWords, [&before](std::string_view word) { return before.find(word) != std::string::npos; });
}

/// The entries that come before the last save of names that differ only in their numbers. Empty if the names
/// do not plainly show which save is the last.
std::vector<const Entry*> earlier_among(const std::vector<SplitName>& alike) {
    const SplitName& any = alike.front();
    const auto number_at = [](std::size_t place) {
        return [place](const SplitName& name) { return name.numbers[place].value; };
    };
    std::size_t counter = 0;
    while (counter < any.numbers.size() &&
           std::ranges::adjacent_find(alike, std::not_equal_to(), number_at(counter)) == alike.end()) {
        ++counter;
    }
    if (counter == any.numbers.size() || is_half_a_decimal(any, counter) ||
        counts_parts(any.entry->name, any.numbers[counter])) {
        return {};
    }
    const SplitName& last =
        *std::ranges::max_element(alike, [](const SplitName& one, const SplitName& other) {
            return std::ranges::lexicographical_compare(one.numbers, other.numbers, {}, &DigitRun::value,
                                                        &DigitRun::value);
        });
    std::vector<const Entry*> earlier;
    for (const SplitName& name : alike) {
        for (std::size_t place = counter + 1; place < name.numbers.size(); ++place) {
            if (name.numbers[place].value > last.numbers[place].value && !is_half_a_decimal(name, place)) {
                return {};
            }
        }
        if (name.entry->modified > last.entry->modified + kCopyingTime) {
            return {};  // Training has restarted.
        }
        if (name.numbers[counter].value != last.numbers[counter].value) {
            earlier.push_back(name.entry);
        }
    }
    return earlier;
}

/// Nullopt if it has folders, which a layout may count in its own way.
std::optional<std::uint64_t> bytes_of_entry(const Storage& storage, const std::string& folder,
                                            const Entry& entry) {
    std::uint64_t bytes = entry.size;
    if (entry.is_folder()) {
        for (const std::shared_ptr<const Listing> inside = storage.list(join_path(folder, entry.name));
             const Entry& file : *inside) {
            if (file.is_folder()) {
                return std::nullopt;
            }
            bytes += file.size;
        }
    }
    return bytes;
}

bool stands_for_the_whole(const Run& run) {
    const bool is_whole = std::ranges::all_of(run.saves, [](const Save& save) {
        return save.state == SaveState::Complete || save.state == SaveState::Missing;
    });
    const bool resumes_plainly = run.resumed() != nullptr ? run.resumed()->state == SaveState::Complete
                                                          : run.resuming == Resuming::ByName;
    // Paddle can resume from an earlier pass by the times of its files.
    return is_whole && resumes_plainly && run.unit != "pass";
}

}  // namespace

NewestEntries::NewestEntries(std::shared_ptr<const Listing> all) : all_(std::move(all)) {
    std::map<std::string, std::vector<SplitName>> by_rest;
    for (const Entry& entry : *all_) {
        SplitName name{.entry = &entry, .numbers = numbers_in(entry.name)};
        std::vector<SplitName>& alike = by_rest[without_numbers(name)];
        alike.push_back(std::move(name));
    }
    std::vector<bool> is_hidden(all_->size());
    const auto place_of = [this](const Entry* entry) {
        return static_cast<std::size_t>(entry - all_->data());
    };
    for (const std::vector<SplitName>& alike : by_rest | std::views::values) {
        if (std::vector<const Entry*> hidden = earlier_among(alike); hidden.size() >= kLeastHidden) {
            std::ranges::for_each(hidden, [&](const Entry* entry) { is_hidden[place_of(entry)] = true; });
            const auto last = std::ranges::find_if(
                alike, [&](const SplitName& name) { return !is_hidden[place_of(name.entry)]; });
            series_.push_back({.last = last->entry, .hidden = std::move(hidden)});
        }
    }
    Listing newest;
    std::ranges::copy_if(*all_, std::back_inserter(newest),
                         [&](const Entry& entry) { return !is_hidden[place_of(&entry)]; });
    newest_ = std::make_shared<const Listing>(std::move(newest));
}

std::optional<FoundRun> NewestEntries::whole_run(const Run& newest, const Storage& storage) const {
    if (!stands_for_the_whole(newest)) {
        return std::nullopt;
    }
    FoundRun found = FoundRun::of(newest);
    std::set<std::string> earlier_saves;
    for (const auto& [last, hidden] : series_) {
        const auto save = std::ranges::find_if(newest.saves, [&name = last->name](const Save& each) {
            return std::ranges::count(each.files, name) > 0;
        });
        if (save == newest.saves.end()) {
            continue;  // Logs or pictures.
        }
        if (save->pattern.empty()) {
            return std::nullopt;  // The numbers count something else, as in `best-v3.ckpt`.
        }
        // The files of a save start with its name, unless they only come with it, as an optimizer's may.
        const std::vector<DigitRun> own =
            last->name.starts_with(save->name) ? numbers_in(save->name) : std::vector<DigitRun>();
        for (const Entry* entry : hidden) {
            const std::optional<std::uint64_t> bytes = bytes_of_entry(storage, newest.folder, *entry);
            if (!bytes) {
                return std::nullopt;
            }
            found.bytes += *bytes;
            if (!own.empty()) {
                earlier_saves.insert(entry->name.substr(
                    0, numbers_in(entry->name).at(own.size() - 1).end + save->name.size() - own.back().end));
            }
        }
    }
    found.saves +=
        static_cast<std::size_t>(std::ranges::count_if(earlier_saves, [&newest](const std::string& name) {
            return newest.find(name) == nullptr || newest.find(name)->state == SaveState::Missing;
        }));
    return found;
}

std::vector<std::string> NewestEntries::folders_of_earlier_saves(const Run& newest) const {
    std::vector<std::string> names;
    for (const auto& [last, hidden] : series_) {
        if (last->is_folder() && newest.find(last->name) != nullptr) {
            std::ranges::transform(hidden, std::back_inserter(names), &Entry::name);
        }
    }
    return names;
}

}  // namespace ckptscope
