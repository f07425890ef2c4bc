#include "core/edit/plan/metrics_in_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/base/path.h"
#include "core/model/run/numbered_name.h"

namespace ckptscope {
namespace {

/// With as many digits as the others have. Nothing if none of them is finite.
std::optional<std::string> middle_of(const std::vector<std::string_view>& metrics) {
    std::map<double, std::string_view> finite;
    for (const std::string_view text : metrics) {
        if (const std::optional<double> value = parse_number<double>(text); value && std::isfinite(*value)) {
            finite.emplace(*value, text);
        }
    }
    if (finite.empty()) {
        return std::nullopt;
    }
    const auto [lowest, example] = *finite.begin();
    const double middle = (lowest + finite.rbegin()->first) / 2;
    const std::size_t end = std::min(example.find_first_of("eE"), example.size());
    const std::size_t digits = example.find('.') < end ? end - example.find('.') - 1 : 0;
    return end < example.size() ? fmt::format("{:.{}e}", middle, digits)
                                : fmt::format("{:.{}f}", middle, digits);
}

}  // namespace

std::string with_fair_metrics(const std::string& name, const Run& run, const ResolvedEdit& resolved,
                              Remarks& remarks) {
    std::vector<std::string> texts;
    std::ranges::transform(run.saves, std::back_inserter(texts), &Save::name);
    texts.push_back(name);
    const std::vector<NumberedName> names = NumberedName::of_all(texts);
    const NumberedName& own = names.back();
    if (!own.has_metric()) {
        return name;
    }
    const bool is_a_copy = std::ranges::none_of(resolved.items, [&resolved](const ResolvedEdit::Item& item) {
        return item.variable.role == Role::Weight && !resolved.keeps_values(item);
    });
    const std::string pattern = own.pattern();
    const std::vector<std::string_view> given = own.metrics();
    std::vector<std::vector<std::string_view>> columns(given.size());
    for (std::size_t index = 0; index < run.saves.size(); ++index) {
        if (names[index].pattern() != pattern) {
            continue;
        }
        const std::vector<std::string_view> metrics = names[index].metrics();
        if (is_a_copy && is_within(resolved.base->path, run.saves[index].path)) {
            return own.with_metrics({metrics.begin(), metrics.end()});
        }
        for (std::size_t column = 0; column < columns.size(); ++column) {
            columns[column].push_back(metrics.at(column));
        }
    }
    if (columns[0].empty()) {
        return name;
    }
    std::vector<std::string> middles;
    middles.reserve(columns.size());
    for (std::size_t column = 0; column < columns.size(); ++column) {
        middles.push_back(middle_of(columns[column]).value_or(std::string(given[column])));
    }
    remarks.notes.emplace_back(
        "The metric in the new name was not measured. It is the middle of the run's range, so that no script "
        "takes this save for the best.");
    return own.with_metrics(middles);
}

}  // namespace ckptscope
