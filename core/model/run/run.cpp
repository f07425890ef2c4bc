#include "core/model/run/run.h"

#include <algorithm>

#include "core/base/path.h"

namespace ckptscope {

bool is_in_a_ledger(std::string_view path) {
    return std::ranges::any_of(split(path, '/'), [](std::string_view part) {
        return part == kLedgerName || part.starts_with(kLedgerBesideStem) ||
               part.starts_with(kUnrecordedStem);
    });
}

std::string_view name_of(SaveState state) {
    switch (state) {
        case SaveState::Complete: return "complete";
        case SaveState::Incomplete: return "incomplete";
        case SaveState::Missing: return "missing";
        case SaveState::Unknown: return "unknown";
    }
    return {};
}

std::string_view name_of(ShelvedSave::Shelf shelf) {
    return shelf == ShelvedSave::Shelf::SetAside ? "set aside" : "pinned copy";
}

void Save::mark_incomplete(std::string why) {
    if (may_be_complete()) {
        state = SaveState::Incomplete;
        remark = std::move(why);
    }
}

void Save::mark_failed(const Error& error) {
    if (const Finding finding = Finding::of(error); finding.is_error() || finding.is_stale) {
        mark_incomplete(finding.file == path || finding.file.empty()
                            ? finding.cause
                            : fmt::format("{}: {}", base_name(finding.file), finding.cause));
    } else if (state == SaveState::Complete) {
        state = SaveState::Unknown;
        remark = "it cannot be read: " + finding.cause;
        unread = finding;
    }
}

const Save* Run::find(std::string_view name) const {
    const auto found = std::ranges::find(saves, name, &Save::name);
    return found == saves.end() ? nullptr : &*found;
}

const Save* Run::find_increment(std::string_view name_or_path) const {
    const auto found = std::ranges::find_if(increments, [name_or_path](const Save& each) {
        return each.name == name_or_path || each.path == name_or_path || each.replayed_path == name_or_path;
    });
    return found != increments.end() ? &*found : nullptr;
}

std::vector<const Save*> Run::with_increments() const {
    std::vector<const Save*> all;
    const auto add_those_of = [&](std::string_view base) {
        for (const Save& increment : increments) {
            if (increment.base == base) {
                all.push_back(&increment);
            }
        }
    };
    add_those_of({});
    for (const Save& save : saves) {
        all.push_back(&save);
        if (!save.name.empty()) {
            add_those_of(save.name);
        }
    }
    return all;
}

const Save* Run::newest_complete() const {
    const auto found = std::ranges::find(saves.rbegin(), saves.rend(), SaveState::Complete, &Save::state);
    return found == saves.rend() ? nullptr : &*found;
}

const Save* Run::representative() const {
    if (resumed() != nullptr && resumed()->may_be_complete()) {
        return resumed();
    }
    const auto found = std::ranges::find_if(saves.rbegin(), saves.rend(), &Save::may_be_complete);
    return found == saves.rend() ? nullptr : &*found;
}

std::string Run::advice(bool has_not_finite) const {
    const Save* save = resumed();
    return save != nullptr && (has_not_finite || save->has_not_finite)
               ? resume_advice + " " + save->name + " holds NaN or Inf."
               : resume_advice;
}

std::uint64_t Run::bytes() const {
    std::uint64_t total = 0;
    const bool are_all_links = std::ranges::all_of(saves, &Save::is_link);
    for (const Save& save : saves) {
        total += save.is_link && save.pattern.empty() && !are_all_links ? 0 : save.bytes;
    }
    for (const Save& increment : increments) {
        total += increment.bytes;
    }
    return total;
}

bool is_unchanged(const Save& before, const Save& after) {
    return std::tie(before.path, before.state, before.files, before.bytes, before.time) ==
           std::tie(after.path, after.state, after.files, after.bytes, after.time);
}

std::optional<std::uint64_t> next_step(const Run& run, std::string_view base_path) {
    std::optional<std::uint64_t> highest;
    for (const Save& save : run.saves) {
        // The framework ignores a save that is still under its temporary name.
        highest = std::max(highest, save.can_resume || save.may_be_complete() ? save.step : std::nullopt);
    }
    // An increment counts too, or it would be applied on top. One that is saved in full keeps its step.
    for (const Save& increment : run.increments) {
        if (increment.replayed_path == base_path && &increment == &run.increments.back() &&
            increment.step > highest) {
            return increment.step;
        }
        highest = std::max(highest, increment.step);
    }
    return highest ? std::optional(*highest + 1) : std::nullopt;
}

}  // namespace ckptscope
