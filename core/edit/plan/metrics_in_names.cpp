#include "core/edit/plan/metrics_in_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/base/path.h"
#include "core/model/run/numbered_name.h"
#include "core/model/run/save_metrics.h"

namespace ckptscope {
namespace {

struct MeasuredSave {
    const Save* save;
    const NumberedName* name;
    /// Of the first metric in its name.
    double value;
};

const MeasuredSave& worst_of(const std::vector<MeasuredSave>& series) {
    // If the name does not show which way is better, training is assumed to have improved it.
    const bool rises = is_better_when_higher(series[0].name->metrics()[0].word)
                           .value_or(series.back().value > series.front().value);
    const auto [lowest, highest] = std::ranges::minmax_element(series, {}, &MeasuredSave::value);
    return rises ? *lowest : *highest;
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
    const std::string pattern = own.pattern();
    std::vector<MeasuredSave> series;
    for (std::size_t index = 0; index < run.saves.size(); ++index) {
        if (const NumberedName& other = names[index]; other.pattern() == pattern) {
            if (const double value = parse_number<double>(other.metrics()[0].text).value_or(NAN);
                std::isfinite(value)) {
                series.push_back({.save = &run.saves[index], .name = &other, .value = value});
            }
        }
    }
    if (series.empty()) {
        return name;
    }
    const auto base = std::ranges::find_if(series, [&resolved](const MeasuredSave& each) {
        return is_within(resolved.base->path, each.save->path);
    });
    const auto is_a_new_weight = [&resolved](const ResolvedEdit::Item& item) {
        return item.variable.role == Role::Weight && !resolved.keeps_values(item);
    };
    if (base != series.end() && std::ranges::none_of(resolved.items, is_a_new_weight)) {
        return own.with_metrics_of(*base->name);
    }
    const MeasuredSave& worst = worst_of(series);
    remarks.notes.push_back(fmt::format(
        "These weights have not been evaluated. The metric in their name is that of {}, the worst save, so "
        "that no script takes them for the best.",
        worst.save->name));
    return own.with_metrics_of(*worst.name);
}

}  // namespace ckptscope
