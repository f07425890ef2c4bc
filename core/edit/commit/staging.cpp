#include "core/edit/commit/staging.h"

#include "core/base/limits.h"
#include "core/base/parallel.h"
#include "core/base/path.h"
#include "core/codec/crc32c.h"
#include "core/edit/commit/rename_transaction.h"
#include "core/edit/commit/sharing_writer.h"

namespace ckptscope {
namespace {

using Action = Step::Action;

class Stager {
public:
    Stager(const Ledger& ledger, const Plan& plan, JobContext& job)
        : ledger_(&ledger),
          folder_(&ledger.folder()),
          plan_(&plan),
          job_(&job),
          context_(job.quiet()),
          like_(ledger.keeps_records() ? folder_->path() : ""),
          limit_(without_public(folder_->storage(), plan.sources), folder_->path()) {}

    JournalRecord stage() {
        const KeptOpen open = job_->keep_files_open();
        // Checking reads from the page cache, so it gets a small share of the progress bar.
        const std::uint64_t checking_share = plan_->check ? plan_->bytes_of(Action::Write) / 8 : 0;
        job_->expect(plan_->bytes_needed() + checking_share);
        JournalRecord change = JournalRecord::of(*plan_, *folder_);
        change.exchanges =
            std::ranges::any_of(plan_->steps, std::bind_front(&Stager::replaces_a_whole_save, this)) &&
            can_exchange();
        if (const auto step = std::ranges::find_if(plan_->steps, &Step::needs_exchange);
            step != plan_->steps.end() && !change.exchanges) {
            throw Error(
                plan_->undoes ? Error::Kind::NeedsForce : Error::Kind::Forbidden,
                {.file = *folder_ / step->name,
                 .cause = "this file system cannot swap two folders, so training could not resume if "
                          "the change were interrupted",
                 .hint = plan_->undoes ? Hint(Remedy::Force, "goes ahead") +
                                             Hint(Remedy::Recover, "then mends an interruption")
                                       : Hint(Remedy::Into, "adds the result to the run as a new save")});
        }
        copy_large_files();
        for (std::size_t index = 0; index < change.steps.size(); ++index) {
            stage_step(change.steps[index], index);
        }
        if (plan_->check) {
            JobContext checking(*job_, checking_share);
            check(checking);
        }
        for (const std::string& name : written_in_) {
            folder_->sync(name);
        }
        return change;
    }

private:
    /// One thread cannot keep a fast disk busy. Only plain copies go side by side, since other files may
    /// depend on each other, as an index does on its shards.
    void copy_large_files() {
        constexpr std::size_t kMostAtOnce = 4;
        constexpr std::uint64_t kWorthAThread = 4 * limits::kMiB;
        std::vector<const NewFile*> copies;
        for (const Step& step : plan_->steps) {
            for (const NewFile& file : step.files) {
                if (step.action == Action::Write && file.original && !file.former &&
                    file.bytes > kWorthAThread) {
                    folder_->make_folders(folder_of(ledger_->staged(plan_->number, step.name)), like_);
                    make_folder_for(ledger_->staged(plan_->number, file.name), step.like);
                    copies.push_back(&file);
                }
            }
        }
        std::vector<std::uint32_t> crcs(copies.size());
        std::atomic<std::size_t> next = 0;
        parallel_for(std::min(copies.size(), kMostAtOnce), [&](std::size_t /*task*/, std::size_t /*worker*/) {
            ReadContext context(job_->quiet());
            for (std::size_t index = next++; index < copies.size(); index = next++) {
                crcs[index] =
                    fill(*copies[index], ledger_->staged(plan_->number, copies[index]->name), context);
            }
        });
        for (std::size_t index = 0; index < copies.size(); ++index) {
            crcs_of_copies_.emplace(copies[index]->name, crcs[index]);
        }
    }

    /// The reader needs the whole save, so symbolic links stand in for the kept files meanwhile.
    void check(JobContext& job) {
        for (const NewFile& file : plan_->context) {
            write(file, ledger_->staged(plan_->number, file.name), like_);
        }
        std::vector<std::string> links;
        for (const KeptFile& file : plan_->kept) {
            const std::string place = ledger_->staged(plan_->number, file.name);
            folder_->make_folders(folder_of(place), *folder_ / folder_of(file.name));
            try {
                folder_->writer().make_link(*folder_ / place, *folder_ / file.name);
                links.push_back(place);
            } catch (const Error&) {  // FAT and mounts of object stores have no links.
                NewFile copy = NewFile::copy_of({}, folder_->storage().file(*folder_ / file.name));
                copy.like = *folder_ / file.name;
                write(copy, place, like_);
                folder_->writer().set_attributes(*folder_ / place, folder_->node(file.name).value_or(Node()));
            }
        }
        plan_->check(*folder_ / ledger_->staged(plan_->number, {}), job);
        for (const std::string& link : links) {
            folder_->remove_all(link);
            written_in_.emplace(folder_of(link));
        }
    }

    void stage_step(JournalRecord::Entry& step, std::size_t index) {
        if (step.action == Action::Point && step.after) {
            folder_->write_text(RenameTransaction::staged_pointer(*ledger_, plan_->number, index),
                                *step.after, step.like);
        }
        if (step.action == Action::Write) {
            const std::string place = ledger_->staged(plan_->number, step.name);
            folder_->make_folders(folder_of(place), like_);
            std::map<std::string, std::uint32_t> crcs;
            for (const NewFile& file : step.files) {
                const std::string name = ledger_->staged(plan_->number, file.name);
                if (file.former && (file.former->is_folder || file.former->is_link)) {
                    make(*file.former, name);
                } else {
                    const auto copied = crcs_of_copies_.find(file.name);
                    crcs.emplace(file.name, copied != crcs_of_copies_.end() ? copied->second
                                                                            : write(file, name, step.like));
                }
            }
            // Last, since filling a folder changes its time.
            for (const NewFile& file : step.files) {
                if (file.former) {
                    restore_attributes(*file.former, ledger_->staged(plan_->number, file.name));
                }
            }
            if (step.time) {
                Node dated = folder_->node(place).value_or(Node());
                dated.modified = *step.time;
                folder_->writer().set_attributes(*folder_ / place, dated);
            }
            step.crc = crc_of(crcs);
            step.stamp = folder_->stamp(place).value_or(FileStamp());
        }
        if (step.arrives()) {
            step.stamp += stamp_of_kept(plan_->kept, step.name);
            step.serial = folder_->node(ledger_->origin(plan_->number, step)).value_or(Node()).serial;
        }
    }

    /// A folder or a link.
    void make(const Node& former, const std::string& name) {
        written_in_.emplace(folder_of(name));
        if (former.is_link) {
            folder_->writer().make_link(*folder_ / name, former.target);
        } else {
            folder_->writer().make_folder(*folder_ / name, {});
            keep_private(*folder_ / name);
        }
    }

    /// Used until the folder gets its original mode back, which may be private.
    void keep_private(const std::string& path) const {
        folder_->writer().set_attributes(path, {.mode = 0700});
    }

    void restore_attributes(Node former, const std::string& name) const {
        if (!former.is_folder && !former.is_link) {  // Group and others get no more than `ReadLimit` allowed.
            former.mode &= 0700U | folder_->node(name).value_or(Node()).mode;
        }
        folder_->writer().set_attributes(*folder_ / name, former);
    }

    ReadLimit limit_for(const NewFile& file) const {
        const std::string& own = file.original ? file.original->path() : file.source;
        if (!own.starts_with('/') && !is_on_a_host(own)) {
            return limit_;
        }
        ReadLimit limit(without_public(folder_->storage(), {own}), folder_->path());
        if (const bool is_plain_copy = file.original && !is_on_a_host(own) && folder_->writer().node(own);
            !is_plain_copy) {
            limit.add(limit_);
        }
        return limit;
    }

    void make_folder_for(const std::string& name, const std::string& folder_like) {
        folder_->make_folders(folder_of(name), folder_like);
        written_in_.emplace(folder_of(name));
    }

    /// Returns the file's CRC.
    std::uint32_t write(const NewFile& file, const std::string& name, const std::string& folder_like) {
        make_folder_for(name, folder_like);
        return fill(file, name, context_);
    }

    std::uint32_t fill(const NewFile& file, const std::string& name, ReadContext& context) const {
        const std::string path = *folder_ / name;
        std::unique_ptr<FileWriter> out = folder_->writer().create(
            path, {.like = file.like,
                   .mode = file.former ? std::optional(file.former->mode | 0600U) : std::nullopt,
                   .limit = limit_for(file)});
        std::optional<std::uint32_t> crc;
        if (file.original && out->clone(file.original->path())) {
            job_->advance(file.bytes);
        } else {
            crc = 0;
            SharingWriter sharing(*out, file.copied);
            file.produce(context, [&](std::string_view bytes) {
                sharing.append(bytes);
                crc = crc32c(bytes_of(bytes), *crc);
                job_->advance(bytes.size());
            });
        }
        out->sync();
        out.reset();  // A mount of an object store has the file only once it is closed.
        // Only a record needs the CRC of a clone.
        if ((crc || !ledger_->keeps_records()) && file.is_self_checking && plan_->check) {
            return crc.value_or(0);
        }
        const FilePtr written = folder_->storage().file(path);
        const std::uint32_t read_back = context.sum(Extent::whole(written));
        if (written->fault() != nullptr || (crc && crc != read_back)) {
            throw Error(Error::Kind::InputOutput, {.file = path,
                                                   .cause = "it does not read back as it was written",
                                                   .hint = "The disk may be failing."});
        }
        return read_back;
    }

    bool replaces_a_whole_save(const Step& step) const {
        return step.leaves() && (step.stamp.is_folder || step.is_swapped) &&
               std::ranges::count(plan_->steps, step.name, &Step::name) > 1;
    }

    bool can_exchange() const {
        const std::string staging = ledger_->area(Ledger::Area::Staging, plan_->number);
        const std::array probes = {join_path(staging, "a"), join_path(staging, "b")};
        std::ranges::for_each(probes,
                              [this](const std::string& probe) { folder_->make_folders(probe, like_); });
        return folder_->writer().exchange(*folder_ / probes[0], *folder_ / probes[1]);
    }

    const Ledger* ledger_;
    const Folder* folder_;
    const Plan* plan_;
    JobContext* job_;
    /// Quiet, because progress is counted in bytes written, whatever the producers read.
    ReadContext context_;
    std::string like_;
    ReadLimit limit_;
    std::set<std::string> written_in_;
    std::map<std::string, std::uint32_t> crcs_of_copies_;
};

}  // namespace

JournalRecord stage(const Ledger& ledger, const Plan& plan, JobContext& job) {
    return Stager(ledger, plan, job).stage();
}

}  // namespace ckptscope
