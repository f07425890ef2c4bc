#include "core/edit/plan/kept_since.h"

#include <fmt/format.h>

#include "core/base/path.h"
#include "core/edit/plan/own_files.h"

namespace ckptscope {
namespace {

bool is_in_the_trash(const EditTarget& target, const JournalRecord& change, const std::string& name) {
    return target.folder().has(
        target.ledger.slot(change.number, {.action = Step::Action::Trash, .name = name}));
}

/// JSON is left out, because it may be an index or a config.
bool is_a_users_file(const EditTarget& target, const std::string& save, const std::string& name) {
    const std::string_view inner = std::string_view(name).substr(std::min(name.size(), save.size() + 1));
    return name.starts_with(save + "/") && is_for_people(inner) && !inner.ends_with(".json") &&
           (target.policy() == nullptr || !target.policy()->is_own_file(inner));
}

}  // namespace

std::optional<Problem> change_in_kept_files(const EditTarget& target, const JournalRecord& change,
                                            bool force) {
    const Folder& folder = target.folder();
    const bool has_lost_its_times =
        change.home != home_of(folder) && std::ranges::none_of(change.kept, [&folder](const KeptFile& file) {
            return folder.stamp(file.name) == file.stamp;
        });
    for (const KeptFile& file : change.kept) {
        if (is_in_the_trash(target, change, file.name)) {
            continue;
        }
        const auto since = [&file](std::string_view what, Hint hint = {}) {
            return Problem{.cause = fmt::format("it replaced only some files of {}, and {} {}", file.save,
                                                file.name, what),
                           .hint = std::move(hint)};
        };
        const std::optional<FileStamp> stamp = folder.stamp(file.name);
        if (!stamp) {
            return since("is gone");
        }
        if (!stamp->has_size_of(file.stamp) || sample_crc_of(folder, file.name) != file.sample_crc) {
            return since("has been written since");
        }
        if (stamp->modified != file.stamp.modified && stamp->bytes > kSampledBytes && !has_lost_its_times &&
            !force) {
            return since("has another time now, so it may have been written since",
                         Hint(Remedy::Force, "goes ahead, if you know that its values are the same"));
        }
    }
    return std::nullopt;
}

void adopt_users_files(const EditTarget& target, JournalRecord& change) {
    if (change.kept.empty()) {
        return;
    }
    const std::string save = change.kept[0].save;
    const auto is_adopted = [&](const std::string& name) {
        return is_a_users_file(target, save, name) && !is_in_the_trash(target, change, name);
    };
    std::vector<KeptFile> kept = change.kept;
    std::erase_if(kept, [&](const KeptFile& file) { return is_adopted(file.name); });
    for (const std::string& name : target.folder().files_in(save)) {
        if (is_adopted(name)) {
            kept.push_back({.name = name,
                            .save = save,
                            .stamp = target.folder().stamp(name).value_or(FileStamp()),
                            .sample_crc = sample_crc_of(target.folder(), name)});
        }
    }
    for (Step& step : change.steps) {
        const FileStamp then = stamp_of_kept(change.kept, step.name);
        const FileStamp now = stamp_of_kept(kept, step.name);
        step.stamp.files += now.files - then.files;
        step.stamp.bytes += now.bytes - then.bytes;
    }
    change.kept = std::move(kept);
}

std::vector<KeptFile> files_to_keep(const EditTarget& target, const JournalRecord& change) {
    std::vector<KeptFile> files;
    for (const KeptFile& file : change.kept) {
        if (!is_in_the_trash(target, change, file.name)) {
            files.push_back(file);
            files.back().stamp = target.folder().stamp(file.name).value_or(FileStamp());
        }
    }
    return files;
}

}  // namespace ckptscope
