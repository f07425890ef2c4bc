#include "core/edit/commit/commit.h"

#include <fmt/format.h>

#include <thread>

#include "core/base/path.h"
#include "core/edit/commit/lease.h"
#include "core/edit/commit/recovery.h"
#include "core/edit/commit/rename_transaction.h"
#include "core/edit/commit/staging.h"

namespace ckptscope {
namespace {

using Action = Step::Action;

Error with_hint(const Failure& error, const Hint& more) {
    Problem problem = error.problem();
    problem.hint += more;
    return {error.kind(), std::move(problem)};
}

/// For cleanup, whose failure must not hide the real outcome. Leftovers are reported until the next change.
bool succeeds(const std::function<void()>& action) {
    try {
        action();
        return true;
    } catch (const Error&) {
        return false;
    }
}

/// Retries, because a program that only reads the run also takes the lock briefly.
std::unique_ptr<Lock> wait_for_lock(const Ledger& ledger) {
    constexpr int kTries = 12;
    for (int tries = 0; tries < kTries; ++tries) {
        if (!ledger.keeps_records()) {
            ledger.folder().make_folders(ledger.root(), {});
        }
        if (std::unique_ptr<Lock> lock = ledger.try_lock()) {
            return lock;
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    throw Error(Error::Kind::Conflict, {.file = ledger.folder().path(),
                                        .cause = "another ckptscope is changing this folder",
                                        .hint = "Try again when it has finished."});
}

class Committer {
public:
    Committer(const Folder& folder, const Plan& plan, JobContext& job)
        : folder_(&folder),
          plan_(&plan),
          job_(&job),
          ledger_(plan.kind == Plan::Kind::Unrecorded
                      ? Ledger::for_unrecorded(folder, base_name(plan.written))
                      : Ledger(folder)) {}

    void commit() {
        folder_->writer().require_writable(folder_->path());
        const bool is_settled = recover_if_there_is_room();
        const std::unique_ptr<Lock> lock = wait_for_lock(ledger_);
        if (plan_->kind == Plan::Kind::Purge || !is_settled) {
            require_as_planned();
            delete_directly();
            return;
        }
        if (!ledger_.pending().empty()) {  // The program that began it died while we waited.
            throw changed_since_planned(folder_->path());
        }
        std::optional<Lease> lease;
        const std::optional<JournalRecord> change = prepare(lease);
        change ? publish(*change) : delete_directly();
    }

private:
    bool frees_space() const { return plan_->is_permanent() && plan_->bytes_needed() == 0; }

    bool recover_if_there_is_room() const {
        try {
            recover(*folder_);
            return true;
        } catch (const Error& error) {
            if (error.kind() != Error::Kind::NoSpace || !frees_space()) {
                throw;
            }
            return false;
        }
    }

    void require_as_planned() const {
        if (plan_->confirm) {
            plan_->confirm(folder_->storage(), job_->quiet());
        }
        for (const KeptFile& file : plan_->kept) {
            require_unchanged(*folder_, file.name, file.stamp);
        }
        std::set<std::string> vacated;
        for (const Step& step : plan_->steps) {
            if (step.leaves() || step.action == Action::Return) {
                const std::string& name = step.leaves() ? step.name : step.from;
                require_unchanged(*folder_, name, step.stamp);
                // Moving a folder writes to it.
                folder_->writer().require_writable(*folder_ /
                                                   (step.stamp.is_folder ? name : folder_of(name)));
            }
            if (step.action == Action::Delete) {
                folder_->require_removable(step.name);
            }
            if (step.action == Action::Point && !vacated.contains(step.name) &&
                folder_->read_text(step.name) != step.before) {
                throw changed_since_planned(*folder_ / step.name);
            }
            if (step.arrives() && !vacated.contains(step.name) && !is_vacant(step.name)) {
                throw changed_since_planned(*folder_ / step.name);
            }
            if (step.leaves() || step.action == Action::Point) {
                vacated.insert(step.name);
            }
        }
    }

    bool is_vacant(const std::string& name) const {
        const std::optional<Node> node = folder_->node(name);
        return !node || (!ledger_.keeps_records() && node->is_folder && folder_->names_in(name).empty());
    }

    /// Returns nothing if the disk is too full even for the journal, and the plan can run without one.
    std::optional<JournalRecord> prepare(std::optional<Lease>& lease) const {
        try {
            if (ledger_.keeps_records() && ledger_.next_number() > plan_->number) {
                throw changed_since_planned(folder_->path());
            }
            require_as_planned();
            require_room(folder_->path(), plan_->bytes_needed(), folder_->writer().space(folder_->path()));
            lease.emplace(ledger_, plan_->number);
            JournalRecord change = stage(ledger_, *plan_, *job_);
            job_->throw_if_cancelled();
            require_as_planned();
            RenameTransaction(ledger_, change).begin();
            return change;
        } catch (const Failure& error) {
            const bool is_clean = succeeds([this] { settle(ledger_); });
            if (error.kind() == Error::Kind::NoSpace && frees_space() && is_clean) {
                return std::nullopt;
            }
            const bool could_be_permanent =
                error.kind() == Error::Kind::NoSpace && plan_->bytes_needed() == 0;
            throw with_hint(
                error,
                could_be_permanent
                    ? "Nothing was changed. Deleting for good, or emptying the trash, needs no free space."
                    : "Nothing was changed.");
        } catch (...) {
            succeeds([this] { settle(ledger_); });
            throw;
        }
    }

    void publish(const JournalRecord& change) const {
        const RenameTransaction transaction(ledger_, change);
        try {
            transaction.finish();
        } catch (const Error& error) {
            std::optional<RenameTransaction::Outcome> outcome;
            if (!succeeds([&] { outcome = transaction.settle(); })) {
                throw with_hint(error,
                                "Nothing is lost. The next change finishes this one or rolls it back." +
                                    Hint(Remedy::Recover, "does so now"));
            }
            if (outcome != RenameTransaction::Outcome::Finished) {
                succeeds([this] { sweep(ledger_); });
                throw with_hint(error,
                                outcome == RenameTransaction::Outcome::RolledBack
                                    ? "Nothing was changed."
                                    : "The change stopped half way. Undo reverts the part that was done.");
            }
        }
        // The sweep does the permanent deletion, so its failure must then be reported.
        if (!succeeds([this] { sweep(ledger_); }) && plan_->is_permanent()) {
            sweep(ledger_);
        }
    }

    /// Deletes without a journal, so it works on a full disk. A save loses its commit marker first, so that a
    /// crash never leaves a partial save that looks complete.
    void delete_directly() const {
        for (const Step& step : plan_->steps) {
            if (step.action == Action::Point) {
                repoint_directly(step);
                continue;
            }
            require_unchanged(*folder_, step.name, step.stamp);
            if (step.stamp.is_folder && !step.save.empty() && !is_in_a_ledger(step.name) &&
                succeeds([&] { folder_->writer().rename(*folder_ / step.name, *folder_ / kDeletingName); })) {
                folder_->sync({});
                folder_->remove_all(std::string(kDeletingName));
            } else if (!step.commit_marker.empty() &&
                       (step.stamp.is_folder || step.commit_marker == step.name)) {
                folder_->remove_all(step.commit_marker);
                folder_->sync(folder_of(step.commit_marker));
            }
            folder_->keeping_time_of(step.enclosing_save(), [&] { folder_->remove_all(step.name); });
        }
        folder_->sync({});
        if (plan_->kind == Plan::Kind::Recorded) {
            succeeds([this] { record_afterwards(); });
        }
        succeeds([this] { ledger_.pending().empty() ? sweep(ledger_) : void(); });
    }

    void repoint_directly(const Step& step) const {
        const std::string draft = std::string(kLedgerName) + ".tmp";
        if (folder_->read_text(step.name) != step.before) {
            throw changed_since_planned(*folder_ / step.name);
        }
        folder_->remove_all(step.after ? draft : step.name);
        try {
            if (step.after) {
                folder_->write_text(draft, *step.after, step.like);
                folder_->writer().replace(*folder_ / draft, *folder_ / step.name);
            }
        } catch (const Error& error) {
            folder_->remove_all(draft);
            if (error.kind() != Error::Kind::NoSpace) {
                throw;
            }
            folder_->writer().overwrite(*folder_ / step.name, *step.after);
        }
        folder_->sync({});
    }

    /// Undo needs to know which change was the last.
    void record_afterwards() const {
        const std::string staging = ledger_.area(Ledger::Area::Staging, plan_->number);
        folder_->make_folders(staging, folder_->path());
        folder_->make_folders(ledger_.journal(), folder_->path());
        folder_->write_text(join_path(staging, "record"), JournalRecord::of(*plan_, *folder_).text(),
                            folder_->path());
        folder_->writer().rename(*folder_ / join_path(staging, "record"),
                                 *folder_ / ledger_.record(plan_->number));
    }

    const Folder* folder_;
    const Plan* plan_;
    JobContext* job_;
    Ledger ledger_;
};

void commit_alone(const Storage& storage, const Plan& plan, JobContext& job) {
    const Folder above(storage, nearest_folder(storage, plan.folder));
    const std::string missing =
        plan.folder.substr(std::min(plan.folder.size(), join_path(above.path(), {}).size()));
    try {
        above.make_folders(missing, {});
        Committer(Folder(storage, plan.folder, plan.keeps_ledger_beside), plan, job).commit();
    } catch (const Failure&) {
        for (std::string_view made = missing; !made.empty(); made = folder_of(made)) {
            succeeds([&] { above.remove_if_empty(made); });
        }
        throw;
    }
}

}  // namespace

void commit(const Storage& storage, const Plan& plan, JobContext& job) {
    if (plan.is_empty()) {
        return;
    }
    if (!plan.prerequisite) {
        commit_alone(storage, plan, job);
        return;
    }
    if (plan.confirm) {
        plan.confirm(storage, job.quiet());  // The prerequisite may take hours.
    }
    commit(storage, *plan.prerequisite, job);
    try {
        commit_alone(storage, plan, job);
    } catch (const Failure& error) {
        throw with_hint(error, fmt::format("{} has been written, and stays.", plan.prerequisite->written));
    }
}

void require_room(const std::string& folder, std::uint64_t bytes, Space space) {
    if (!space.holds(bytes)) {
        throw Error(Error::Kind::NoSpace,
                    {.file = folder,
                     .cause = fmt::format("this needs {}, and only {} is free", byte_text(bytes),
                                          byte_text(space.free)),
                     .hint = "Empty the trash, delete a save permanently, or write to another disk."});
    }
}

}  // namespace ckptscope
