#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/formats/deeprec/increment_layout.h"
#include "core/model/run/numbered_name.h"

namespace ckptscope::deeprec {
namespace {

constexpr std::string_view kIncrementState = ".incremental_checkpoint/checkpoint";

/// Whether a save of this name would be mistaken for the increment's base.
bool comes_between(std::string_view name, const Save& base, const Save& increment) {
    const NumberedName numbered(name);
    return numbered.pattern() == base.pattern && base.step < numbered.count() &&
           numbered.count() < increment.step;
}

}  // namespace

void IncrementLayout::require_fit(const Storage& storage, const Run& run, const ResolvedEdit& resolved,
                                  Destination::Kind kind, std::string_view name) const {
    if (kind == Destination::Kind::Into && run.saves.empty() &&
        storage.is_file(join_path(run.folder, kIncrementState))) {
        throw bad_request_for(join_path(run.folder, kIncrementFolder),
                              "these increments have lost their run, and would be applied to the new save",
                              "Move them away first.");
    }
    const Checkpoint& edited = *resolved.base;
    const Save* resumed = run.resumed();
    const Save* applied = run.applied_increment();
    const bool changes_values = kind == Destination::Kind::InPlace && !resolved.keeps_values();
    if (applied != nullptr && resumed != nullptr && edited.name == resumed->name &&
        storage.canonical(parent_path(edited.path)) == storage.canonical(run.folder) &&
        (changes_values || kind == Destination::Kind::Into)) {
        throw bad_request_for(
            edited.path,
            changes_values
                ? fmt::format("on resuming, DeepRec would apply {} on top of this change", applied->name)
                : fmt::format("training resumes with {} applied, and the new save would lack its updates",
                              applied->name),
            fmt::format("To keep those updates, name {} in place of this save.", applied->path) +
                Hint(Remedy::Into, "then adds the result to the run", run.folder) +
                Hint(Remedy::ResumeFrom, "drops them", resumed->path));
    }
    for (const Save& increment : run.increments | std::views::reverse) {
        const Save* base = run.find(increment.base);
        if (changes_values && increment.base == name) {
            throw bad_request_for(
                edited.path,
                fmt::format("{} is an increment on this save, and would be replayed on other values",
                            increment.name),
                Hint(Remedy::Out, "writes the result elsewhere") +
                    Hint(Remedy::Remove, "can delete this save's increments first"));
        }
        if (kind == Destination::Kind::Out && base != nullptr && comes_between(name, *base, increment)) {
            throw bad_request_for(
                edited.path,
                fmt::format("a save called {} would be taken for the base of {}", name, increment.name),
                "Choose another name or another folder.");
        }
    }
}

std::vector<PointerText> IncrementLayout::repoint_others(const Storage& storage, const Run& run,
                                                         const SaveList& save_list, Remarks& remarks) const {
    if (run.increments.empty()) {
        return {};
    }
    const auto resumed = std::ranges::find(save_list.saves, save_list.resume, &Save::name);
    SaveList own;
    std::ranges::copy_if(save_list.increments, std::back_inserter(own.saves), [&](const Save& increment) {
        return resumed != save_list.saves.end() && increment.state == SaveState::Complete &&
               (increment.step <= resumed->step || increment.base == resumed->name);
    });
    const std::string name(kIncrementState);
    const std::string path = join_path(run.folder, name);
    const std::string present =
        storage.status(path) ? read_bytes(Extent::whole(storage.file(path)), limits::kTextBytes) : "";
    const std::optional<std::string> wanted =
        save_list.increment ? save_list.increment : run.latest_increment;
    const bool is_there = std::ranges::count(own.saves, wanted, &Save::name) > 0;
    if ((!wanted || (is_there && wanted == run.latest_increment)) &&
        (present.empty() || (save_list.increments.size() == run.increments.size() && !save_list.repairs))) {
        return {};
    }
    if (own.saves.empty()) {
        return {{name, std::nullopt, "no increment is left"}};
    }
    own.resume = is_there ? *wanted : own.saves.back().name;
    const bool is_applied = run.find_increment(own.resume)->step > resumed->step;
    if (is_applied && own.resume != run.resume_increment) {
        remarks.notes.push_back(fmt::format("{} will be applied on top of {}.", own.resume, resumed->name));
    }
    return {{name, repoint(present, own), is_applied ? "applies " + own.resume : "applies no increment"}};
}

}  // namespace ckptscope::deeprec
