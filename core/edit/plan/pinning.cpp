#include "core/edit/plan/pinning.h"

#include <fmt/format.h>

#include "core/base/path.h"
#include "core/edit/plan/planner.h"
#include "core/edit/retention/save_health.h"

namespace ckptscope {
namespace {

/// Links are followed, since a trainer may delete or overwrite their targets too.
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

/// Where a pinned copy has one of the save's files.
std::string place_in_copy(const EditTarget& target, const Save& save, const std::string& file) {
    const std::string& shelf = save.subfolder;
    return join_path(target.ledger.pinned_copy(save.name), file.substr(shelf.empty() ? 0 : shelf.size() + 1));
}

bool is_newer_than_its_copy(const EditTarget& target, const Save& save) {
    const std::optional<FileStamp> copy = target.folder().stamp(target.ledger.pinned_copy(save.name));
    // A copy of the whole run gives its files new times, in any order, so the contents decide.
    ReadContext context(*target.quiet_job);
    return copy && std::ranges::any_of(save.files, [&](const std::string& name) {
               const std::string kept = place_in_copy(target, save, name);
               return target.folder().stamp(name).value_or(FileStamp()).modified > copy->modified &&
                      (!target.folder().has(kept) ||
                       crc_of(target.folder(), name, context) != crc_of(target.folder(), kept, context));
           });
}

}  // namespace

std::vector<Step> steps_of_pin(const EditTarget& target, const Save& save, bool keeps_copy) {
    const Folder& folder = target.folder();
    const std::string pin = target.ledger.pin(save.name);
    std::vector<NewFile> files;
    if (!save.is_pinned) {
        files.push_back(NewFile::with_text(join_path(pin, "version"), fmt::format("{}\n", kLedgerVersion)));
        files.back().like = folder.path();
    }
    if (keeps_copy && !folder.has(target.ledger.pinned_copy(save.name))) {
        for (const std::string& name : save.files) {
            add_copies(folder.storage(), folder / name, place_in_copy(target, save, name), 0, files);
        }
    }
    std::vector<Step> steps = writes_of(std::move(files), save.is_pinned ? pin : folder_of(pin));
    std::ranges::for_each(steps, [&folder](Step& step) { step.like = folder.path(); });
    return steps;
}

Plan plan_pin(const EditTarget& target, const Save& save, bool keeps_copy, JobContext& job) {
    if (save.state == SaveState::Missing || (keeps_copy && save.state != SaveState::Complete)) {
        throw bad_request_for(save.path, "it cannot be kept: " + save.remark);
    }
    if (target.run.find_increment(save.path) != nullptr) {
        throw bad_request_for(save.path, "an increment cannot be pinned",
                              "Pin its base, or save it as a full checkpoint.");
    }
    if (keeps_copy && is_newer_than_its_copy(target, save)) {
        throw bad_request_for(save.path, "it has been written anew since its pinned copy was made",
                              "Unpin it first, which moves the earlier copy to the trash.");
    }
    Planner planner(target, fmt::format("Pin {}{}", save.name, keeps_copy ? " with a copy" : ""));
    Plan& plan = planner.plan();
    const Folder& folder = target.folder();
    const std::string copy = target.ledger.pinned_copy(save.name);
    if (const std::optional<Problem> damage =
            keeps_copy && !folder.has(copy) ? SaveHealth::of(target, save, job).damage : std::nullopt) {
        plan.warnings.push_back(Finding::error(*damage).summary() + " The copy will be damaged too.");
    }
    plan.steps = steps_of_pin(target, save, keeps_copy);
    if (plan.steps.empty()) {
        plan.notes.push_back(save.name + " is pinned already.");
    }
    plan.notes.push_back(
        keeps_copy || folder.has(copy)
            ? fmt::format("A trainer may still rotate away (delete) {}, but not the copy in {}.", save.name,
                          copy)
            : "A pin binds only ckptscope: a trainer may still delete or overwrite the save. Pinning with a "
              "copy protects against that.");
    return std::move(planner).finish();
}

Plan plan_unpin(const EditTarget& target, const std::string& save) {
    Planner planner(target, "Unpin " + save);
    const std::string pin = target.ledger.pin(save);
    if (!target.folder().has(pin)) {
        planner.plan().notes.push_back(save + " is not pinned.");
        return std::move(planner).finish();
    }
    planner.plan().steps.push_back(departure_of(target.folder(), pin, Step::Action::Trash));
    warn_of_a_lost_copy(target, planner.plan());
    return std::move(planner).finish();
}

void warn_of_a_lost_copy(const EditTarget& target, Plan& plan) {
    Step& step = plan.steps.back();
    for (const std::string& save : target.ledger.pins()) {
        if (const std::string copy = target.ledger.pinned_copy(save);
            is_within(copy, step.name) && target.folder().has(copy)) {
            step.save = save;
            step.reason = "with its copy";
            const Save* original = target.run.find(save);
            if (original == nullptr || original->state != SaveState::Complete ||
                is_newer_than_its_copy(target, *original)) {
                plan.warnings.push_back(fmt::format("The copy is all that is left of {}.", save));
            }
        }
    }
}

}  // namespace ckptscope
