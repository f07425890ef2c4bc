#include "core/workspace/archiver.h"

#include <fmt/format.h>

#include "core/archive/records.h"
#include "core/edit/archive/archiving.h"
#include "core/edit/archive/extracting.h"
#include "core/edit/archive/inventory.h"
#include "core/edit/commit/ledger.h"
#include "core/io/local_storage.h"
#include "core/workspace/archive_collector.h"

namespace ckptscope {
namespace {

std::string archive_path_for(const std::string& out) {
    if (out.empty()) {
        throw bad_request("there is no place to write to");
    }
    return absolute_path(out);
}

/// A save's folder can have its own ledger. Ledgers are never archived, so it would be lost with the save.
void require_nothing_kept(const Storage& storage, const std::string& path) {
    const Ledger ledger(Folder(storage, parent_path(path)), std::string(base_name(path)));
    const auto bytes_in = [&ledger](const std::string& name) {
        return ledger.folder().stamp(name).value_or(FileStamp()).bytes;
    };
    if (ledger.keeps_records() && bytes_in(ledger.root()) > bytes_in(ledger.journal())) {
        throw bad_request_for(
            path, "this has a trash, pins or saves set aside, which would go without being archived",
            "Open the folder that contains it, and clear those first.");
    }
}

/// `exact` are entries that are about to be removed. They must be archived, whatever `paths` expand to.
Plan plan_archive(const Workspace& workspace, const std::vector<std::string>& paths,
                  const std::vector<std::string>& exact, const std::string& out, JobContext& job) {
    const archive::Mounts& mounts = *workspace.mounts();
    require_archive_name(mounts, out);
    archive::TensorMap tensors;
    ArchiveCollector collector(workspace, &tensors, job.quiet());
    for (const std::string& path : paths) {
        mounts.require_changeable(path);
        collector.add(path);
    }
    ArchiveContents contents = collector.finish();
    for (const std::string& path : exact) {
        while (!is_within(path, contents.root)) {
            contents.root = parent_path(contents.root);
        }
        contents.paths.insert(path);
    }
    for (const std::string& path : contents.paths) {
        if (is_in_a_ledger(archive::name_within(contents.root, path))) {
            throw bad_request_for(path, "a save that is set aside needs an archive of its own",
                                  "Archive it apart from the others.");
        }
    }
    std::vector<archive::Item> items = items_of(mounts.outer(), contents, job);
    for (const std::string& ledger : exact.empty() ? std::vector<std::string>() : contents.ledgers) {
        require_nothing_kept(mounts.outer(), ledger);
    }
    for (const archive::Item& item : items) {
        if (item.file && !is_named_as_archived(item.file->name())) {
            collector.learn_from(item.file->path());
        }
    }
    if (!collector.has_met_a_checkpoint()) {
        contents.warnings.emplace_back("There is no checkpoint among these files.");
    }
    return plan_archiving(workspace.mounts(), contents, std::move(items), tensors, out, job);
}

}  // namespace

Plan Archiver::plan_packing(const std::vector<std::string>& paths, const std::string& out,
                            JobContext& job) const {
    if (paths.empty()) {
        throw bad_request("there is nothing to archive");
    }
    std::vector<std::string> absolute;
    std::ranges::transform(paths, std::back_inserter(absolute), absolute_path);
    return plan_archive(workspace_, absolute, {}, archive_path_for(out), job);
}

Plan Archiver::plan_unpacking(const std::string& path, const std::string& out, JobContext& job) const {
    const archive::Mounts& mounts = *workspace_.mounts();
    const std::string absolute = absolute_path(path);
    const std::optional<std::string> archive = mounts.archive_around(absolute);
    if (!archive) {
        throw bad_request_for(absolute,
                              mounts.status(absolute) ? "this is no archive" : "there is no such archive",
                              fmt::format("An archive is a file whose name ends in {}.", kArchiveExtension));
    }
    std::ignore = mounts.open(*archive);  // Throws the reason if it does not open.
    ArchiveCollector collector(workspace_, nullptr, job.quiet());
    collector.add(absolute);
    return plan_extraction(workspace_.mounts(), collector.finish(), archive_path_for(out), job);
}

void Archiver::archive_first(std::span<Plan> plans, const std::string& out, JobContext& job) const {
    const std::string absolute = archive_path_for(out);
    std::vector<std::string> saves;
    std::vector<std::string> entries;
    for (const Plan& plan : plans) {
        const Run run = plan.is_empty() ? Run() : workspace_.list_run(plan.folder, job);
        std::vector<const Save*> known = run.with_increments();
        std::ranges::transform(run.shelved, std::back_inserter(known),
                               [](const Save& save) { return &save; });
        std::set<std::string> leaving;
        for (const Step& step : plan.steps) {
            if (step.leaves()) {
                leaving.insert(step.name);
                entries.push_back(Folder(workspace_.storage(), plan.folder) / step.name);
            }
        }
        for (const Save* save : known) {
            if (!save->files.empty() && leaving.contains(save->files[0])) {
                saves.push_back(save->path);
            }
        }
    }
    if (!entries.empty()) {
        Plan prerequisite = plan_archive(workspace_, saves.empty() ? entries : saves, entries, absolute, job);
        prerequisite.notes.emplace_back(
            "No save is removed until the archive has been synced and completely read back.");
        std::ranges::find_if_not(plans, &Plan::is_empty)->prerequisite =
            std::make_shared<const Plan>(std::move(prerequisite));
    }
}

bool is_named_as_archived(std::string_view path) {
    return std::ranges::any_of(split(path, '/'),
                               [](std::string_view part) { return part.ends_with(kArchiveExtension); });
}

std::string archive_named_in(std::string path) {
    while (is_named_as_archived(parent_path(path))) {
        path = parent_path(path);
    }
    return path;
}

}  // namespace ckptscope
