#include "core/model/checkpoint/layers.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <set>

#include "core/base/natural_order.h"
#include "core/base/text.h"

namespace ckptscope {

namespace {

constexpr std::string_view kScopeSeparators = "./:";

/// A number in a name, with any letters that follow it: the "1a" of `block1a_conv`.
struct NumberInName {
    std::size_t start = 0;
    std::size_t end = 0;
    /// The word before it, in lower case.
    std::string word;
    /// It is a scope of its own, as in `layers.3.`, and not the end of one, as in `layer3.`.
    bool stands_alone = false;
};

bool is_ascii_letter(char character) {
    return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z');
}

std::vector<NumberInName> numbers_in_name(std::string_view name) {
    std::vector<NumberInName> numbers;
    // The name of a save's part, as in `model_1.safetensors:w`, has no layer's number.
    const std::size_t colon = name.find(':');
    std::size_t at = colon < name.size() - 1 && !is_digit(name[colon + 1]) ? colon + 1 : 0;
    while ((at = name.find_first_of("0123456789", at)) != std::string_view::npos) {
        NumberInName number{.start = at};
        while (at < name.size() && (is_digit(name[at]) || is_ascii_letter(name[at]))) {
            ++at;
        }
        number.end = at;
        number.stands_alone =
            number.start == 0 || kScopeSeparators.find(name[number.start - 1]) != std::string_view::npos;
        const std::string_view before =
            name.substr(0, number.start - (number.stands_alone && number.start > 0 ? 1 : 0));
        number.word = lower_case(before.substr(before.find_last_of(kScopeSeparators) + 1));
        numbers.push_back(std::move(number));
    }
    return numbers;
}

bool counts_experts(const NumberInName& number) {
    return number.word.find("expert") != std::string::npos || number.word.ends_with("_exps");
}

bool may_count_layers(const NumberInName& number) {
    return !counts_experts(number) && number.word != "part_";
}

std::string without_ending(std::string_view name) {
    constexpr std::array<std::string_view, 12> kEndings = {"weight",    "weights",    "bias", "biases",
                                                           "kernel",    "gamma",      "beta", "scale",
                                                           "embedding", "embeddings", "w_0",  "b_0"};
    const std::size_t last = name.find_last_of(kScopeSeparators);
    const bool has_ending =
        last != std::string_view::npos && last > 0 && std::ranges::count(kEndings, name.substr(last + 1)) > 0;
    return std::string(has_ending ? name.substr(0, last) : name);
}

using NumbersByStack = std::map<std::string_view, std::set<std::string_view>>;

Layers::Placement placement_of(std::string_view name, const NumbersByStack& stacks) {
    const std::vector<NumberInName> numbers = numbers_in_name(name);
    auto layer = std::ranges::find_if(numbers, [&](const NumberInName& number) {
        return may_count_layers(number) && stacks.at(name.substr(0, number.start)).size() > 1;
    });
    Layers::Placement place;
    std::size_t rest = 0;
    if (layer != numbers.end()) {
        const std::size_t start = layer->start;
        const auto next = std::next(layer);
        // A ResNet numbers its stages, and the blocks within them.
        if (!layer->stands_alone && next != numbers.end() && next->stands_alone &&
            next->start == layer->end + 1) {
            layer = next;
        }
        place.stack = name.substr(0, start);
        place.number = name.substr(start, layer->end - start);
        rest = std::min(name.size(), name.find_first_not_of("./:_-", layer->end));
    }
    // PyTorch's recurrent layers have the number last, as in `rnn.weight_hh_l0`.
    if (layer != numbers.end() && (rest == name.size() || layer->word.ends_with("_l"))) {
        const std::size_t scope = place.stack.find_last_of(kScopeSeparators) + 1;
        place.name_in_layer = name.substr(scope);
        place.module = place.stack.substr(scope).append("*").append(name.substr(layer->end));
        place.stack.resize(scope);
        return place;
    }
    place.name_in_layer = name.substr(rest);
    std::string module(name.substr(rest));
    if (const auto expert = std::ranges::find_if(numbers, counts_experts);
        expert != numbers.end() && expert->start >= rest) {
        place.expert = parse_number<std::uint64_t>(name.substr(expert->start, expert->end - expert->start));
        module.replace(expert->start - rest, expert->end - expert->start, "*");
    }
    place.module = without_ending(module);
    return place;
}

/// 0 for what comes before the layers, 1 for the layers, 2 for what follows them.
int section_of(const Layers::Placement& place) {
    if (place.is_in_a_layer()) {
        return 1;
    }
    constexpr std::array<std::string_view, 6> kInputs = {"emb", "wte", "wpe", "stem", "input", "pos"};
    const std::string name = lower_case(place.module);
    return std::ranges::any_of(
               kInputs, [&name](std::string_view word) { return name.find(word) != std::string::npos; })
               ? 0
               : 2;
}

}  // namespace

Layers::Layers(const std::vector<std::string>& names) {
    NumbersByStack stacks;
    for (const std::string_view name : names) {
        for (const NumberInName& number : numbers_in_name(name)) {
            stacks[name.substr(0, number.start)].insert(name.substr(number.start, number.end - number.start));
        }
    }
    std::set<std::string> used;
    for (const std::string& name : names) {
        if (const Placement& place = placements_.emplace_back(placement_of(name, stacks));
            place.is_in_a_layer()) {
            used.insert(place.stack);
        }
    }
    has_one_stack_ = used.size() < 2;
    if (!has_one_stack_) {
        const std::string& first = *used.begin();
        const auto shared = std::ranges::mismatch(first, *used.rbegin()).in1 - first.begin();
        shared_scopes_ = first.substr(0, static_cast<std::size_t>(shared)).find_last_of(kScopeSeparators) + 1;
    }
}

std::string Layers::title_of(const Placement& place) const {
    return has_one_stack_ ? "Layer " + place.number : place.layer().substr(shared_scopes_);
}

std::vector<WeightGroup> Layers::groups(GroupBy by) const {
    std::vector<std::size_t> order(size());
    std::iota(order.begin(), order.end(), std::size_t{0});
    std::vector<std::string> names;
    names.reserve(size());
    for (const Placement& place : placements_) {
        names.push_back(place.layer() + "." + place.name_in_layer);
    }
    sort_naturally(order, [&names](std::size_t weight) -> std::string_view { return names[weight]; });
    std::ranges::stable_sort(order, {},
                             [this](std::size_t weight) { return section_of(placements_[weight]); });
    std::vector<WeightGroup> groups;
    std::map<std::string, std::size_t> index_of;
    for (const std::size_t weight : order) {
        const Placement& place = placements_[weight];
        const bool is_a_layer = by == GroupBy::Layer && place.is_in_a_layer();
        WeightGroup group{.name = is_a_layer ? place.layer() : place.module,
                          .title = is_a_layer ? title_of(place) : place.module,
                          .is_outside = !place.is_in_a_layer()};
        if (!is_a_layer && place.is_in_a_layer() && !has_one_stack_) {
            group.name = place.stack + "*." + place.module;
            group.title = group.name.substr(shared_scopes_);
        }
        const auto [found, is_new] = index_of.emplace(group.name, groups.size());
        (is_new ? groups.emplace_back(std::move(group)) : groups[found->second]).members.push_back(weight);
    }
    return groups;
}

std::string Layers::text_of(std::span<const std::size_t> weights) const {
    std::set<std::string, bool (*)(std::string_view, std::string_view)> layers(natural_less);
    for (const std::size_t weight : weights) {
        const Placement& place = placements_.at(weight);
        if (!place.is_in_a_layer()) {
            return {};
        }
        layers.insert(has_one_stack_ ? place.number : title_of(place));
    }
    std::vector<std::string> ranges;
    std::optional<std::uint64_t> next;
    std::string first;
    for (const std::string& layer : layers) {
        const std::optional<std::uint64_t> number = parse_number<std::uint64_t>(layer);
        if (number && number == next) {
            ranges.back() = fmt::format("{}–{}", first, layer);
        } else {
            ranges.push_back(first = layer);
        }
        next = number ? std::optional(*number + 1) : std::nullopt;
    }
    return (layers.size() == 1 ? "layer " : "layers ") + listed(ranges, 4);
}

std::vector<WeightGroup> group_weights_by(GroupBy by, const Checkpoint& checkpoint,
                                          const std::vector<std::size_t>& variables) {
    // All weights decide what a layer is, even if only one layer's are wanted.
    std::vector<std::size_t> weights;
    std::vector<std::string> names;
    for (std::size_t index = 0; index < checkpoint.variables.size(); ++index) {
        if (is_float_parameter(checkpoint.variables[index])) {
            weights.push_back(index);
            names.push_back(checkpoint.variables[index].display_name());
        }
    }
    const std::set<std::size_t> wanted(variables.begin(), variables.end());
    std::vector<WeightGroup> groups = Layers(names).groups(by);
    for (WeightGroup& group : groups) {
        std::ranges::for_each(group.members, [&weights](std::size_t& member) { member = weights[member]; });
        std::erase_if(group.members, [&wanted](std::size_t member) { return !wanted.contains(member); });
    }
    std::erase_if(groups, [](const WeightGroup& group) { return group.members.empty(); });
    return groups;
}

}  // namespace ckptscope
