#include "core/edit/pinning.h"

#include <fmt/format.h>

#include "core/base/path.h"
#include "core/edit/planner.h"

namespace ckptscope {
namespace {

/// Links are followed, since their targets are within a trainer's reach too.
void add_copies(const Storage& storage, const std::string& path, const std::string& name, std::size_t depth,
                std::vector<NewFile>& files) {
    constexpr std::size_t kDeepest = 8;
    if (!storage.is_folder(path) || depth == kDeepest) {
        files.push_back(NewFile::copy_of(name, storage.file(path)));
        files.back().like = path;
        return;
    }
    const std::shared_ptr<const Listing> listing = storage.list(path);
    for (const Entry& entry : *listing) {
        add_copies(storage, join_path(path, entry.name), join_path(name, entry.name), depth + 1, files);
    }
}

}  // namespace

Plan plan_pin(const Site& site, const Save& save, bool keeps_copy) {
    if (save.state == SaveState::Missing || (keeps_copy && save.state != SaveState::Complete)) {
        throw Error(Error::Kind::BadRequest,
                    {.file = save.path, .cause = "it cannot be kept: " + save.remark});
    }
    Planner planner(site, fmt::format("Pin {}{}", save.name, keeps_copy ? " with a copy" : ""));
    Plan& plan = planner.plan();
    const Folder& folder = site.folder();
    const std::string pin = site.ledger.pin(save.name);
    const std::string copy = site.ledger.pinned_copy(save.name);
    std::vector<NewFile> files;
    if (!save.is_pinned) {
        files.push_back(NewFile::with_text(join_path(pin, "version"), fmt::format("{}\n", kLedgerVersion)));
        files.back().like = folder.path();
    }
    if (keeps_copy && !folder.has(copy)) {
        for (const std::string& name : save.files) {
            add_copies(folder.storage(), folder / name, join_path(copy, base_name(name)), 0, files);
        }
    }
    plan.steps = writes_of(std::move(files), save.is_pinned ? pin : folder_of(pin));
    std::ranges::for_each(plan.steps, [&folder](Step& step) { step.like = folder.path(); });
    if (plan.steps.empty()) {
        plan.notes.push_back(save.name + " is pinned already.");
    }
    plan.notes.push_back(
        keeps_copy || folder.has(copy)
            ? fmt::format("A trainer may still rotate {} away, but not the copy in {}.", save.name, copy)
            : "A pin binds only ckptscope: a trainer may still rotate the save away or write over it. "
              "Pinning with a copy guards against that.");
    return std::move(planner).finish();
}

Plan plan_unpin(const Site& site, const std::string& save) {
    Planner planner(site, "Unpin " + save);
    const std::string pin = site.ledger.pin(save);
    if (!site.folder().has(pin)) {
        planner.plan().notes.push_back(save + " is not pinned.");
        return std::move(planner).finish();
    }
    Step& step = planner.plan().steps.emplace_back(departure_of(site.folder(), pin, Step::Action::Trash));
    if (site.folder().has(site.ledger.pinned_copy(save))) {
        step.save = save;
        step.reason = "with its copy";
        if (const Save* original = site.run.find(save);
            original == nullptr || original->state != SaveState::Complete) {
            planner.plan().warnings.push_back(fmt::format("The copy is all that is left of {}.", save));
        }
    }
    return std::move(planner).finish();
}

}  // namespace ckptscope
