#include "core/workspace/last_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/analysis/scan/results.pb.h"
#include "core/archive/mounts.h"
#include "core/codec/message.h"
#include "core/io/folder.h"
#include "core/model/run/loss_curve.h"

namespace ckptscope {

namespace {

std::string key_of_check(const Run& run, const RunLog& log) {
    const ScalarSeries* loss = find_loss(log.series);
    return fmt::format("check 1, {}\n{} {} {} {} {} {}", run.folder, run.resume.value_or(""),
                       run.resume_increment.value_or(""), run.needs_repair, run.is_interrupted,
                       run.shelved.size(), loss != nullptr && find_divergence(*loss));
}

/// Empty if a change to one of its files could go unnoticed.
std::string digest_of_save(const Folder& folder, const Save& save) {
    std::string state = fmt::format("{} {}", save.name, name_of(save.state));
    for (const std::string& entry : save.files) {
        for (const std::string& name : folder.files_in(entry)) {
            const std::string identity = folder.storage().file(folder / name)->identity();
            if (identity.empty()) {
                return {};
            }
            state += fmt::format("\n{} {}", name, identity);
        }
    }
    return digest_of(state);
}

}  // namespace

LastCheck::LastCheck(const Workspace& workspace, const Run& run, const RunLog& log)
    : cache_(&workspace.cache()) {
    try {
        workspace.mounts()->require_changeable(run.folder);
        const Folder folder(workspace.storage(), run.folder);
        for (const Save* save : cache_->is_on() ? run.with_increments() : std::vector<const Save*>()) {
            digests_.insert(digest_of_save(folder, *save));
        }
        key_ = digests_.empty() || digests_.contains("") ? "" : key_of_check(run, log);
        complete_saves_ =
            static_cast<std::size_t>(std::ranges::count(run.saves, SaveState::Complete, &Save::state));
        const Save* newest = run.newest_complete();
        newest_ = newest != nullptr ? newest->name : "";
    } catch (const Error&) {
        // Ignored: only a run on a disk, whose files can all be listed, is remembered.
    }
}

std::optional<Diagnosis> LastCheck::recall() const {
    const std::optional<std::string> bytes = key_.empty() ? std::nullopt : cache_->get(key_);
    wire::CheckedRun checked;
    if (!bytes || !parse_binary(*bytes, checked)) {
        return std::nullopt;
    }
    if (!std::ranges::includes(checked.digests(), digests_)) {
        return std::nullopt;
    }
    if (std::cmp_less(digests_.size(), checked.digests_size())) {
        return checked.faults().empty() && newest_ == checked.last_good()
                   ? std::optional(
                         Diagnosis{.last_good = newest_, .save_count = complete_saves_, .is_complete = true})
                   : std::nullopt;
    }
    Diagnosis diagnosis{
        .last_good = checked.last_good(), .save_count = checked.save_count(), .is_complete = true};
    for (const wire::CheckedRun::Fault& stored : checked.faults()) {
        Fault& fault = diagnosis.faults.emplace_back(Fault{.kind = static_cast<Fault::Kind>(stored.kind()),
                                                           .first_save = stored.first_save(),
                                                           .last_good = stored.last_good(),
                                                           .resolved_by = stored.resolved_by(),
                                                           .message = stored.message(),
                                                           .remark = stored.remark(),
                                                           .label = stored.label()});
        for (const std::string& save : stored.affected()) {
            fault.affected.push_back({.name = save});
        }
    }
    return diagnosis;
}

void LastCheck::remember(const Diagnosis& diagnosis) const {
    if (key_.empty() || !diagnosis.is_complete || !diagnosis.unread.empty()) {
        return;
    }
    wire::CheckedRun checked;
    checked.mutable_digests()->Add(digests_.begin(), digests_.end());
    checked.set_last_good(diagnosis.last_good);
    checked.set_save_count(diagnosis.save_count);
    for (const Fault& fault : diagnosis.faults) {
        wire::CheckedRun::Fault& stored = *checked.add_faults();
        stored.set_kind(static_cast<std::uint32_t>(fault.kind));
        stored.set_first_save(fault.first_save);
        stored.set_last_good(fault.last_good);
        stored.set_resolved_by(fault.resolved_by);
        stored.set_message(fault.message);
        stored.set_remark(fault.remark);
        stored.set_label(fault.label);
        for (const Fault::AffectedSave& save : fault.affected) {
            stored.add_affected(save.name);
        }
    }
    cache_->put(key_, checked.SerializeAsString());
}

}  // namespace ckptscope
