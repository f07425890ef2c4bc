#include "core/edit/plan/pointer_steps.h"

#include <fmt/format.h>

#include "core/base/limits.h"
#include "core/codec/text_file.h"
#include "core/edit/plan/pinning.h"

namespace ckptscope {
namespace {

std::optional<std::string> present_pointer(const EditTarget& target) {
    const std::string name(target.policy()->pointer());
    const std::optional<Node> node = target.folder().node(name);
    const bool may_be_one = !node || (!node->is_folder && node->size <= limits::kTextBytes);
    std::optional<std::string> text = may_be_one ? target.folder().read_text(name) : std::nullopt;
    // A crash can leave a file of zeros.
    if (!may_be_one ||
        (text && !looks_like_text(*text) && text->find_first_not_of('\0') != std::string::npos)) {
        throw bad_request_for(target.folder() / name,
                              "the run's state file must be written here, but this is not a state file",
                              "Move it away first.");
    }
    return text;
}

void add_pointer_step(const EditTarget& target, const PointerText& pointer,
                      const std::optional<std::string>& present, Plan& plan) {
    if (pointer.text == present) {
        return;
    }
    const Save* sibling = target.run.representative();
    const std::optional<Node> own = target.folder().node(pointer.name);
    const std::string other = sibling != nullptr && !sibling->files.empty() ? sibling->files[0] : "";
    const std::string model = own ? pointer.name : other;
    if (own && own->is_link) {
        plan.warnings.push_back(fmt::format(
            "{} is a link, and becomes a file of its own. Its target stays as it is.", pointer.name));
    }
    plan.steps.push_back({.action = Step::Action::Point,
                          .name = pointer.name,
                          .bytes = pointer.text.value_or("").size(),
                          .reason = pointer.reason,
                          .like = model.empty() ? "" : target.folder() / model,
                          .before = present,
                          .after = pointer.text});
}

void note_rotation(const EditTarget& target, const std::string& pointer, const PointerUndo& undo,
                   Plan& plan) {
    const std::vector<std::string> names = target.policy()->rotated_by(pointer);
    for (const std::string& name : names) {
        const Save* save = target.run.find(name);
        if (save == nullptr || save->is_rotated || !target.run.pointed_at || undo.restored ||
            target.folder().has(target.ledger.pinned_copy(name))) {
            continue;
        }
        if (plan.is_permanent()) {
            throw bad_request_for(save->path,
                                  "training would resume from this save and later rotate it away (delete "
                                  "it), though it was kept permanently",
                                  Hint(Remedy::PinWithCopy, "keeps a copy of it first") +
                                      Hint(Remedy::ResumeFrom, "chooses another save"));
        }
        const std::vector<Step> pin = steps_of_pin(target, *save, true);
        plan.steps.insert(plan.steps.begin(), pin.begin(), pin.end());
        plan.notes.push_back(
            fmt::format("{} was kept permanently. A trainer that resumes from it may rotate it away (delete "
                        "it), so it is pinned with a copy.",
                        name));
    }
    if (!names.empty()) {
        plan.notes.push_back(
            fmt::format("The trainer may later rotate away (delete) the saves that the state file lists: {}.",
                        listed(names, 20)));
    }
}

}  // namespace

void add_state_file_steps(const EditTarget& target, SaveList saves, const std::vector<Step>& swaps,
                          const PointerUndo& undo, Plan& plan) {
    const RunPolicy& policy = *target.policy();
    const std::optional<std::string> original = present_pointer(target);
    std::optional<std::string> present = original;
    const auto point = [&](const std::optional<std::string>& text, std::string reason) {
        add_pointer_step(target, {std::string(policy.pointer()), text, std::move(reason)},
                         std::exchange(present, text), plan);
    };
    std::set<std::string> returning = std::exchange(saves.returning, {});
    saves.earlier = undo.merged.value_or("");
    if (plan.resumed_before && std::ranges::count(swaps, *plan.resumed_before, &Step::save) > 0) {
        for (const Step& step : swaps) {
            if (step.arrives() && step.save == plan.resumed_before) {
                plan.steps.push_back({.action = Step::Action::Spare,
                                      .name = step.name,
                                      .save = step.save,
                                      .bytes = step.bytes,
                                      .reason = "a spare, to resume from during the swap",
                                      .from = step.from});
            }
        }
        saves.resume = *plan.resumed_before;
        saves.detour = target.ledger.area(Ledger::Area::Spare, plan.number) + "/";
        point(policy.repoint(original.value_or(""), saves), "to the spare");
        saves.detour.clear();
    }
    plan.steps.insert(plan.steps.end(), swaps.begin(), swaps.end());
    saves.resume = plan.resumed_after.value_or("");
    saves.returning = std::move(returning);
    if (undo.restored) {
        point(*undo.restored, "as it was");
    } else if (plan.resumed_after) {
        point(policy.repoint(original.value_or(""), saves), "resumes from " + saves.resume);
    } else {
        point(std::nullopt, "no complete save is left");
    }
    note_rotation(target, present.value_or(""), undo, plan);
    if (!undo.restored && original &&
        policy.points_outside(target.folder().storage(), plan.folder, *original)) {
        plan.notes.emplace_back(
            "The state file named saves in another folder. It will name only those in this one.");
    }
}

void add_other_pointer_steps(const EditTarget& target, const SaveList& saves,
                             std::vector<EarlierPointer> earlier, Plan& plan) {
    std::erase_if(earlier, [&plan](const EarlierPointer& each) {
        const bool was_made = !each.text && each.is_still_ours;
        return !was_made && (each.resumed != plan.resumed_after ||
                             (!each.is_still_ours && plan.resumed_after == plan.resumed_before));
    });
    std::vector<PointerText> pointers;
    pointers.reserve(earlier.size());
    for (const EarlierPointer& each : earlier) {
        pointers.push_back({each.name, each.text, "as it was"});
    }
    if (pointers.empty()) {
        pointers = target.policy()->repoint_others(target.folder().storage(), target.run, saves, plan);
    }
    const std::ptrdiff_t main =
        std::ranges::find(plan.steps, Step::Action::Point, &Step::action) - plan.steps.begin();
    const std::ptrdiff_t count = std::ssize(plan.steps);
    for (const PointerText& pointer : pointers) {
        add_pointer_step(target, pointer, target.folder().read_text(pointer.name), plan);
    }
    const Save* before = target.run.find(plan.resumed_before.value_or(""));
    const auto resumed = std::ranges::find(saves.saves, saves.resume, &Save::name);
    if (earlier.empty() || before == nullptr || resumed == saves.saves.end() ||
        resumed->step <= before->step) {
        std::rotate(plan.steps.begin() + main, plan.steps.begin() + count, plan.steps.end());
    }
}

}  // namespace ckptscope
