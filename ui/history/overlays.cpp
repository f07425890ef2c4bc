#include "ui/history/overlays.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/path.h"
#include "core/model/checkpoint/read_cost.h"
#include "core/model/checkpoint/source_paths.h"
#include "ui/style/names.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

/// Rank 2 is left out, because the eval loss has its blue.
constexpr std::array<std::size_t, 4> kOverlayHues = {1, 0, 4, 3};

/// Changes whenever a complete save is added, rewritten or removed.
std::string comparable_saves(const Run& run) {
    std::string saves;
    for (const Save& save : run.saves) {
        if (save.state == SaveState::Complete) {
            saves +=
                fmt::format("{} {} {}\n", save.name, save.bytes, unix_seconds(save.time.value_or(Time())));
        }
    }
    return saves;
}

std::pair<Run, RunLog> read_overlaid_run(const Backend& backend, const std::string& path, JobContext& job) {
    Run run = backend.inspect_saves(backend.list_run(path, job), job);
    RunLog log = backend.read_log(run, job);
    return {std::move(run), std::move(log)};
}

struct OverlayComparison {
    RunComparison comparison;
    std::vector<std::string> sources;
};

OverlayComparison compare_with_overlaid_run(const Backend& backend, const Run& own, const Run& other,
                                            JobContext& job) {
    OverlayComparison result{.comparison =
                                 backend.compare_runs(backend.inspect_saves(own, job.quiet()),
                                                      backend.inspect_saves(other, job.quiet()), job)};
    try {
        if (const Save* save = other.representative()) {
            result.sources = source_paths(*backend.open(save->path, Opening::Plain, job.quiet()));
        }
    } catch (const Error&) {
        // Ignored: nothing is shown from a save that does not open.
    }
    return result;
}

}  // namespace

Overlays::Overlays(Session& session, QObject* parent) : QObject(parent), session_(&session) {
    connect(&session, &Session::items_changed, this, &Overlays::follow_session);
    connect(&session, &Session::document_changed, this, &Overlays::follow_session);
}

bool Overlays::has(const std::string& path) const {
    return std::ranges::count(overlays_, path, &Overlay::path) > 0;
}

void Overlays::add(const std::string& path) {
    if (has(path)) {
        return;
    }
    const std::size_t hue = std::ranges::min(kOverlayHues, {}, [this](std::size_t each) {
        return std::ranges::count(overlays_, each, &Overlay::hue);
    });
    Overlay& overlay = overlays_.emplace_back(session_->jobs());
    overlay.path = path;
    overlay.title = base_name(path);
    overlay.hue = hue;
    overlay.note = "Reading…";
    follow_session();
    Q_EMIT changed();
}

void Overlays::remove(const std::string& path) {
    overlays_.remove_if([&path](const Overlay& overlay) { return overlay.path == path; });
    Q_EMIT changed();
}

std::vector<const Overlay*> Overlays::shown() const {
    std::vector<const Overlay*> all;
    for (const Overlay& overlay : overlays_) {
        if (session_->run() != nullptr && overlay.path != session_->item()->path) {
            all.push_back(&overlay);
        }
    }
    return all;
}

const Run* Overlays::run_of(const Overlay& overlay) const {
    const OpenItem* item = session_->find_item(overlay.path);
    const std::optional<Run>& run = item != nullptr && item->run ? item->run : overlay.run;
    return run ? &*run : nullptr;
}

const RunLog& Overlays::log_of(const Overlay& overlay) const {
    static const RunLog none;
    const Run* run = run_of(overlay);
    if (run == nullptr || session_->run() == nullptr || run->unit != session_->run()->unit) {
        return none;
    }
    const OpenItem* item = session_->find_item(overlay.path);
    return item != nullptr && item->log ? *item->log : overlay.log;
}

void Overlays::follow_session() {
    for (Overlay& overlay : overlays_) {
        if (const OpenItem* item = session_->find_item(overlay.path); item != nullptr && item->run) {
            overlay.title = item->title;
            // If it is closed, it is read again as it is then.
            overlay.reading.drop();
            overlay.run.reset();
        } else if (!overlay.run && !overlay.reading.is_busy()) {
            read(overlay);
        }
        compare(overlay);
    }
}

void Overlays::read(Overlay& overlay) {
    overlay.reading.start(
        {qformat("Reading %1", overlay.title), Download::index("Overlaid run")},
        session_->backend_call(read_overlaid_run, overlay.path),
        [this, &overlay](std::pair<Run, RunLog> result) {
            // The chosen path may lead to the run by a link, or be one of its saves.
            if (const std::string path = overlay.path;
                result.first.folder != path && has(result.first.folder)) {
                remove(path);
                return;
            }
            overlay.path = result.first.folder;
            overlay.title = base_name(overlay.path);
            if (session_->run() != nullptr && overlay.title == session_->item()->title) {
                overlay.title = fmt::format("{}/{}", base_name(folder_of(overlay.path)), overlay.title);
            }
            overlay.run = std::move(result.first);
            overlay.log = std::move(result.second);
            follow_session();
            Q_EMIT changed();
        },
        [this, path = overlay.path](const Error& error) {
            remove(path);
            session_->report(error);
        });
}

void Overlays::compare(Overlay& overlay) {
    const Run* own = session_->run();
    const Run* other = run_of(overlay);
    const std::string folder = own != nullptr ? own->folder : "";
    if (std::exchange(overlay.compared_folder, folder) != folder) {
        overlay.comparing.drop();
        overlay.comparison.reset();
        overlay.compared_saves.clear();
        overlay.note = "Reading…";
    }
    // A comparison under way is not restarted: on runs that save often, it might never finish.
    if (own == nullptr || other == nullptr || other->folder == folder || overlay.comparing.is_busy()) {
        return;
    }
    const std::string saves = comparable_saves(*own) + "\n" + comparable_saves(*other);
    if (std::exchange(overlay.compared_saves, saves) == saves) {
        return;
    }
    const Download download = Download::scan(
        "Distance", ReadCost::of_pair(own->folder, own->bytes(), other->folder, other->bytes()));
    overlay.note = download.note("Comparing the runs…");
    overlay.comparing.start(
        {qformat("Comparing with %1", overlay.title), download},
        session_->backend_call(compare_with_overlaid_run, *own, *other),
        [this, &overlay](OverlayComparison result) {
            RunComparison& comparison = result.comparison;
            overlay.sources = std::move(result.sources);
            overlay.note = comparison.findings.empty()
                               ? QString()
                               : capitalised(qstr(comparison.findings.front().cause)) + ".";
            overlay.comparison = std::move(comparison);
            compare(overlay);
            Q_EMIT changed();
        },
        [this, &overlay](const Error& error) {
            overlay.note = as_sentence(error);
            Q_EMIT changed();
        });
}

}  // namespace ckptscope::ui
