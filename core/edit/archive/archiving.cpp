#include "core/edit/archive/archiving.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include "core/archive/records.h"
#include "core/archive/unpacking.h"
#include "core/codec/crc32c.h"
#include "core/edit/commit/rename_transaction.h"
#include "core/edit/plan/planner.h"

namespace ckptscope {
namespace {

using archive::name_within;

/// A checksum of both ends of the file's first `size` bytes. Appending to the file does not change it.
std::uint32_t crc_of_ends(const FilePtr& file, std::uint64_t size) {
    const std::uint64_t length = std::min<std::uint64_t>(size, 4096);
    return crc32c(
        bytes_of(read_bytes({file, 0, length}, length) + read_bytes({file, size - length, length}, length)));
}

/// A checkpoint's files must not change. Other files, such as logs, may grow, and are packed up to their
/// planned size. A file that is rewritten and gets longer would be truncated, so it counts as changed.
decltype(Plan::confirm) watch_over(const ArchiveContents& contents, const std::vector<archive::Item>& items,
                                   const archive::TensorMap& tensors) {
    std::vector<std::pair<FilePtr, std::optional<std::uint32_t>>> files;
    for (const auto& [member, file] : items) {
        if (file) {
            const bool may_grow = !contents.place_of(file->path()) && !tensors.knows(file->path());
            files.emplace_back(file,
                               may_grow ? std::optional(crc_of_ends(file, file->size())) : std::nullopt);
        }
    }
    return [files = std::move(files)](const Storage& storage, JobContext& /*job*/) {
        for (const auto& [file, ends] : files) {
            const FilePtr now = storage.file(file->path());
            const bool is_same = now->fault() == nullptr && now->size() == file->size() &&
                                 (file->identity().empty() || now->identity() == file->identity());
            const bool has_grown =
                ends && now->size() > file->size() && crc_of_ends(now, file->size()) == ends;
            if (!is_same && !has_grown) {
                throw changed_since_planned(file->path());
            }
        }
    };
}

/// The file or folder with the strictest permissions. The archive must be at least as private.
std::string most_private(const ArchiveContents& contents, const std::vector<archive::Item>& items) {
    const auto openness = [](const archive::Item& item) {
        const archive::Member& member = item.member;
        return std::tuple(member.is_link, member.mode & S_IROTH, member.mode & S_IRGRP, member.is_folder,
                          ~member.size);
    };
    const archive::Item& item = *std::ranges::min_element(items, {}, openness);
    return item.file ? item.file->path() : join_path(contents.root, item.member.name);
}

void warn_of_writers(const Storage& storage, const ArchiveContents& contents, Remarks& remarks) {
    for (const BusyFile& file : Folder(storage, contents.root).writer().busy_files(contents.root)) {
        if (contents.holds(file.path)) {
            remarks.warnings.push_back(fmt::format(
                "{} is open in {}. What that program writes from now on will not be in the archive.",
                name_within(contents.root, file.path), file.program));
            return;
        }
    }
}

/// The bytes that a killed job left in staging. The next commit frees them before it needs space.
std::uint64_t bytes_left_behind(const Folder& folder) {
    std::uint64_t bytes = 0;
    for (const Ledger& ledger : Ledger::all_in(folder)) {
        if (!ledger.keeps_records() && ledger.try_lock()) {
            bytes += folder.stamp(ledger.root()).value_or(FileStamp()).bytes;
        }
    }
    return bytes;
}

std::string saving_text(std::uint64_t bytes, std::uint64_t estimate) {
    if (estimate >= bytes) {
        return fmt::format("Going by a sample, these {} do not shrink.", byte_text(bytes));
    }
    return fmt::format("Going by a sample, {} shrinks to about {}, which saves {:.0f}%.", byte_text(bytes),
                       byte_text(estimate),
                       100 * static_cast<double>(bytes - estimate) / static_cast<double>(bytes));
}

}  // namespace

void require_archive_name(const archive::Mounts& mounts, const std::string& out) {
    mounts.require_changeable(parent_path(out));
    if (mounts.outer().is_folder(out) || !out.ends_with(kArchiveExtension) ||
        !is_plain_name(base_name(out))) {
        throw bad_request_for(out,
                              fmt::format("an archive is a file whose name ends in {}", kArchiveExtension));
    }
    if (Folder(mounts, parent_path(out)).has(base_name(out))) {
        throw bad_request_for(out, "this exists already, and an archive is never added to or replaced",
                              "Choose another name.");
    }
}

Plan unrecorded_plan(const Storage& storage, std::string title, std::string folder) {
    if (is_in_a_ledger(folder)) {
        throw bad_request_for(folder, "this is where ckptscope keeps a run's records and trash");
    }
    const Folder existing(storage, nearest_folder(storage, folder));
    existing.writer().require_writable(existing.path());
    Plan plan;
    plan.title = std::move(title);
    plan.kind = Plan::Kind::Unrecorded;
    plan.folder = std::move(folder);
    plan.number = 1;
    plan.space = existing.writer().space(existing.path());
    plan.space.free += plan.folder == existing.path() ? bytes_left_behind(existing) : 0;
    return plan;
}

Plan plan_archiving(const std::shared_ptr<const archive::Mounts>& mounts, const ArchiveContents& contents,
                    std::vector<archive::Item> items, const archive::TensorMap& tensors,
                    const std::string& out, const JobContext& job) {
    const auto file_count =
        std::ranges::count_if(items, [](const archive::Item& item) { return item.file != nullptr; });
    if (file_count == 0) {
        throw bad_request_for(contents.root, "there is no file here to pack");
    }
    if (contents.place_of(out)) {
        throw bad_request_for(out, "this lies in one of the saves that it would hold");
    }
    const std::string name(base_name(out));
    Plan plan =
        unrecorded_plan(*mounts, fmt::format("Archive {} as {}", contents.subject, name), parent_path(out));
    plan.written = out;
    plan.confirm = watch_over(contents, items, tensors);

    const std::string like = most_private(contents, items);
    for (const archive::Item& item : items) {
        if (item.file) {
            plan.sources.push_back(item.file->path());
        }
    }
    // The archive omits the folders above its root. If those kept others out, the root's mode must do so.
    if (!ReadLimit({parent_path(mounts->canonical(contents.root))}, plan.folder).is_open()) {
        items.front().member.mode &= ~std::uint32_t{S_IRWXO};
    }
    const auto packing = std::make_shared<const archive::Packing>(std::move(items), tensors);
    plan.bytes_packed = packing->catalog().bytes();
    plan.steps = writes_of(
        {{.name = name,
          .bytes = packing->estimate(job),
          .produce = [packing](ReadContext& /*context*/, const Sink& sink) { packing->write(sink); },
          .like = like,
          .is_self_checking = true}});
    plan.steps[0].reason = "holds " + count_of(static_cast<std::uint64_t>(file_count), "file");
    plan.check = [mounts, name](const std::string& staged, JobContext& checking) {
        archive::read_back(archive::Archive(mounts->outer().file(join_path(staged, name))), checking);
    };
    plan.notes.push_back(saving_text(*plan.bytes_packed, plan.bytes_needed()));
    plan.add(contents);
    warn_of_writers(*mounts, contents, plan);
    return plan;
}

}  // namespace ckptscope
