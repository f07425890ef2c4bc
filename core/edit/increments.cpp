#include "core/edit/increments.h"

#include <fmt/format.h>

#include <ranges>

#include "core/base/path.h"

namespace ckptscope {
namespace {

/// As after a change of shards alone.
bool has_values_of_base(const Revision& revision) {
    return revision.keeps_names() &&
           std::ranges::all_of(revision.items, [&revision](const Revision::Item& item) {
               const Variable& before = revision.base->variables[item.origin];
               return item.variable.name == before.name &&
                      std::ranges::equal(item.variable.pieces, before.pieces, {}, &Piece::source,
                                         &Piece::source);
           });
}

/// Whether a save of this name would be taken for the increment's base.
bool comes_between(std::string_view name, const Save& base, const Increment& increment) {
    const std::size_t digits = name.find_last_not_of("0123456789") + 1;
    const std::optional<std::uint64_t> step = parse_number<std::uint64_t>(name.substr(digits));
    return base.name.substr(0, base.name.find_last_not_of("0123456789") + 1) == name.substr(0, digits) &&
           base.step < step && step < increment.step;
}

}  // namespace

void require_increments_fit(const Site& site, const Revision& revision, Destination::Kind kind,
                            std::string_view name) {
    const Run& run = site.run;
    const Checkpoint& edited = *revision.base;
    const auto refuse = [&edited](std::string cause, std::string hint) {
        throw Error(Error::Kind::BadRequest,
                    {.file = edited.path, .cause = std::move(cause), .hint = std::move(hint)});
    };
    const Save* resumed = run.find(run.resume.value_or(""));
    const Increment* applied = run.find_increment(run.resume_increment.value_or(""));
    const bool changes_values = kind == Destination::Kind::InPlace && !has_values_of_base(revision);
    if (applied != nullptr && resumed != nullptr && edited.name == resumed->name &&
        site.folder().storage().canonical(parent_path(edited.path)) ==
            site.folder().storage().canonical(run.folder) &&
        (changes_values || kind == Destination::Kind::Into)) {
        refuse(
            changes_values
                ? fmt::format("on resuming, DeepRec would apply {} on top of this change", applied->name)
                : fmt::format("training resumes with {} applied, and the new save would lack its updates",
                              applied->name),
            fmt::format("To keep those updates, name {} in place of this save or its run, with --into {}. To "
                        "drop them, first run `resume-from {}`.",
                        applied->path, run.folder, resumed->path));
    }
    for (const Increment& increment : run.increments | std::views::reverse) {
        const Save* base = run.find(increment.base);
        if (changes_values && increment.base == name) {
            refuse(
                fmt::format("{} is an increment on this save, and would be replayed on other values",
                            increment.name),
                "Write the result elsewhere with --out, or first delete this save's increments with `rm`.");
        }
        if (kind == Destination::Kind::Out && base != nullptr && comes_between(name, *base, increment)) {
            refuse(fmt::format("a save called {} would be taken for the base of {}", name, increment.name),
                   "Choose another name or another folder.");
        }
    }
}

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
