#include "core/edit/increments.h"

#include <fmt/format.h>

namespace ckptscope {

std::optional<Step> increment_pointer_step(const Site& site, std::optional<std::string> text,
                                           std::string reason) {
    const std::string name(site.keeper()->increment_pointer());
    std::optional<std::string> present = site.folder().read_text(name);
    if (present == text) {
        return std::nullopt;
    }
    return Step{.action = Step::Action::Point,
                .name = name,
                .bytes = text.value_or("").size(),
                .reason = std::move(reason),
                .like = site.folder() / (present ? name : site.keeper()->pointer()),
                .before = std::move(present),
                .after = std::move(text)};
}

std::optional<Step> repoint_increments(const Site& site, const IncrementOutlook& outlook, Remarks& remarks) {
    const Run& run = site.run;
    if (run.increments.empty()) {
        return std::nullopt;
    }
    const Save* resumed = outlook.resumed;
    Roster roster;
    for (const Increment& increment : run.increments) {
        const bool fits =
            resumed != nullptr && (increment.step <= resumed->step || increment.base == resumed->name);
        if (fits && increment.state == SaveState::Complete && !outlook.removed.contains(increment.name)) {
            roster.saves.push_back(increment);
        }
    }
    const std::string name(site.keeper()->increment_pointer());
    const std::string present = site.folder().read_text(name).value_or("");
    const std::optional<std::string> wanted = outlook.chosen ? outlook.chosen : run.latest_increment;
    const bool is_there = std::ranges::count(roster.saves, wanted, &Save::name) > 0;
    if ((!wanted || (is_there && wanted == run.latest_increment)) &&
        (present.empty() || (outlook.removed.empty() && !outlook.repairs))) {
        return std::nullopt;
    }
    if (roster.saves.empty()) {
        return increment_pointer_step(site, std::nullopt, "no increment is left");
    }
    roster.resume = is_there ? *wanted : roster.saves.back().name;
    const bool is_applied = run.find_increment(roster.resume)->step > resumed->step;
    if (is_applied && roster.resume != run.resume_increment) {
        remarks.notes.push_back(
            fmt::format("{} will be applied on top of {}.", roster.resume, resumed->name));
    }
    return increment_pointer_step(site, site.keeper()->repoint(present, roster),
                                  is_applied ? "applies " + roster.resume : "applies no increment");
}

}  // namespace ckptscope
