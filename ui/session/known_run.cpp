#include "ui/session/known_run.h"

#include <algorithm>

#include "core/base/path.h"
#include "ui/session/run_status.h"
#include "ui/session/scan_results.h"
#include "ui/style/text.h"

namespace ckptscope::ui {

KnownRun KnownRun::of(const Session& session, const OpenItem& item) {
    return {.path = item.path,
            .title = qstr(item.title),
            .item = &item,
            .run = item.run ? &*item.run : nullptr,
            .diagnosis = session.scans().diagnosis(item.path),
            .is_model = !item.run && !item.is_graph,
            .bytes = item.run ? std::optional(item.run->bytes()) : std::nullopt};
}

KnownRun KnownRun::of(const Session& session, OpenFolder& folder, const FolderRun& listed) {
    const OpenItem* item = session.find_item(listed.found.path);
    KnownRun known = item != nullptr ? of(session, *item)
                                     : KnownRun{.path = listed.found.path, .is_model = listed.found.is_model};
    known.title = listed.title;
    known.folder = &folder;
    known.summary = listed.summary;
    known.bytes = known.bytes.value_or(listed.found.bytes);
    if (item == nullptr && listed.summary && !known.is_model) {
        known.run = &listed.summary->run;
    }
    if (!known.diagnosis || (!known.diagnosis->is_complete && listed.is_checked())) {
        known.diagnosis = listed.diagnosis;
    }
    return known;
}

std::optional<KnownRun> KnownRun::at(const Session& session, const std::string& path) {
    if (OpenFolder* folder = session.folder_of(path)) {
        return of(session, *folder, *folder->find(path));
    }
    const OpenItem* item = session.find_item(path);
    return item != nullptr ? std::optional(of(session, *item)) : std::nullopt;
}

std::optional<KnownRun> KnownRun::holding(const Session& session, const std::string& path) {
    for (std::string above = path;; above = parent_path(above)) {
        if (std::optional<KnownRun> known = at(session, above);
            known && (above == path || std::ranges::count(known->all_saves(), path, &Save::path) > 0)) {
            return known;
        }
        if (above == parent_path(above)) {
            return std::nullopt;
        }
    }
}

std::vector<const Save*> KnownRun::all_saves() const {
    if (run == nullptr) {
        return {};
    }
    std::vector<const Save*> saves = run->with_increments();
    std::ranges::transform(run->shelved, std::back_inserter(saves), [](const Save& save) { return &save; });
    return saves;
}

QString KnownRun::name_saves(std::span<const std::string> paths) const {
    constexpr std::size_t kMostNamed = 3;
    const std::vector<const Save*> saves =
        paths.size() <= kMostNamed ? all_saves() : std::vector<const Save*>();
    std::vector<std::string> steps;
    QString words = paths.empty() ? "saves" : qstr(count_of(paths.size(), "save"));
    for (const Save* save : saves) {
        if (std::ranges::count(paths, save->path) == 0) {
            continue;
        }
        const bool is_told_by_label = std::ranges::count(saves, save->label, &Save::label) == 1;
        if (paths.size() == 1) {
            words = is_told_by_label ? save_in_words(*run, *save) : qstr(save->name);
        } else if (const auto step = parse_number<std::uint64_t>(save->label); step && is_told_by_label) {
            steps.push_back(grouped(*step));
        }
    }
    if (!steps.empty() && steps.size() == paths.size()) {
        words = qformat(run->unit.ends_with('s') ? "%1es %2" : "%1s %2", run->unit, listed(steps));
    }
    return qformat("%1 of %2", words, title);
}

QString name_with_run(const Session& session, const std::string& path) {
    const std::optional<KnownRun> known = KnownRun::holding(session, path);
    if (!known) {
        return qstr(base_name(path));
    }
    return known->path == path ? known->title : known->name_saves(std::array{path});
}

}  // namespace ckptscope::ui
