#include "ui/session/open_folder.h"

#include <ranges>
#include <variant>

#include "core/base/path.h"
#include "core/model/run/titles.h"
#include "ui/session/scan_results.h"
#include "ui/session/session.h"
#include "ui/style/text.h"

namespace ckptscope::ui {

namespace {

constexpr std::chrono::milliseconds kAnnouncingPause{120};
/// The search has the disk and the cores to itself for this long.
constexpr std::chrono::milliseconds kHeadStart{2000};
constexpr std::chrono::seconds kFollowingPause{15};

QString path_below(const std::string& folder, const std::string& path) {
    return qstr(path.size() > folder.size() ? path.substr(join_path(folder, {}).size())
                                            : title_of_path(folder));
}

bool has_same_saves(const Run& before, const Run& after) {
    return std::ranges::equal(before.saves, after.saves, is_unchanged) && before.resume == after.resume &&
           std::ranges::equal(before.increments, after.increments, is_unchanged);
}

}  // namespace

OpenFolder::OpenFolder(Session& session, std::string path)
    : session_(&session),
      path_(std::move(path)),
      searching_(session.jobs()),
      summarising_(session.jobs()),
      checking_(session.jobs()) {
    announcing_.setSingleShot(true);
    announcing_.setInterval(kAnnouncingPause);
    connect(&announcing_, &QTimer::timeout, this, &OpenFolder::changed);
    connect(&announcing_, &QTimer::timeout, this, [this] {
        if (search_age_.hasExpired(kHeadStart.count())) {
            summarise_waiting();
        }
    });
    connect(&following_, &QTimer::timeout, this, &OpenFolder::follow_recent_runs);
    if (!is_in_a_store(path_)) {  // There every request costs money.
        following_.start(kFollowingPause);
    }
    connect(&session, &Session::saves_changed, this, [this](const OpenItem& item) { refresh(item.path); });
    connect(&session.scans(), &ScanResults::drift_changed, this, &OpenFolder::adopt_diagnoses);
    reload();
}

const FolderRun* OpenFolder::find(const std::string& path) const {
    const auto found = runs_.find(path);
    return found != runs_.end() ? &found->second : nullptr;
}

void OpenFolder::reload() {
    const auto paths = runs_ | std::views::keys;
    unseen_ = {paths.begin(), paths.end()};
    search_.reset();
    search_age_.start();
    QTimer::singleShot(kHeadStart, this, &OpenFolder::summarise_waiting);
    searching_.start_streaming<std::variant<FoundRun, FolderSearch>>(
        {qformat("Searching %1", base_name(path_)), Download::index("Search for runs")},
        [backend = session_->backend(), path = path_](JobContext& job, const auto& send) {
            send(backend->find_runs(path, send, job));
        },
        [this](std::variant<FoundRun, FolderSearch> part) {
            auto* found = std::get_if<FoundRun>(&part);
            found != nullptr ? take_found(std::move(*found))
                             : finish_search(std::get<FolderSearch>(std::move(part)));
        },
        [this](const Error& error) {
            session_->report(error);
            Q_EMIT changed();
        });
    announce();
}

void OpenFolder::take_found(FoundRun found) {
    const std::string path = found.path;
    unseen_.erase(path);
    const auto [entry, is_new] = runs_.try_emplace(path);
    entry->second.found = std::move(found);
    if (is_new) {
        give_title(entry->second);
    }
    to_summarise_.insert(path);
    announce();
}

void OpenFolder::give_title(FolderRun& run) {
    const std::string& path = run.found.path;
    const std::string telling = telling_part_of(path);
    const bool is_too_short = telling.size() <= path_.size() && path != path_ && !run.found.is_model;
    const QString title = path_below(path_, is_too_short ? path : telling).replace("/lightning_logs/", "/");
    run.title =
        short_titles_.try_emplace(title, path).first->second == path ? title : path_below(path_, path);
}

void OpenFolder::finish_search(FolderSearch search) {
    searching_.drop();
    search_ = std::move(search);
    std::ranges::for_each(std::exchange(unseen_, {}), std::bind_front(&OpenFolder::remove, this));
    std::erase_if(selection_, [this](const std::string& path) { return !runs_.contains(path); });
    summarise_waiting();
    Q_EMIT changed();
}

void OpenFolder::remove(const std::string& path) {
    std::erase(to_check_, path);
    to_summarise_.erase(path);
    const auto kept_meanwhile = runs_.extract(path);
    Q_EMIT runs_removed();
    if (selection_.erase(path) > 0) {
        Q_EMIT selection_changed();
    }
    announce();
}

void OpenFolder::refresh(const std::string& path) {
    for (auto run = runs_.lower_bound(path); run != runs_.end() && run->first.starts_with(path); ++run) {
        if (run->first == path || (run->second.found.is_model && parent_path(run->first) == path)) {
            to_summarise_.insert(run->first);
        }
    }
    summarise_waiting();
}

void OpenFolder::follow_recent_runs() {
    // In a folder that has just been copied, every run is recent.
    constexpr std::size_t kMostRecent = 32;
    const Time since = std::chrono::system_clock::now() - std::chrono::minutes(30);
    std::size_t recent = 0;
    for (const auto& [path, run] : runs_) {
        const bool is_recent = run.summary && !run.found.is_model && run.summary->last_written > since;
        if (run.is_training() || (is_recent && ++recent <= kMostRecent)) {
            to_summarise_.insert(path);
        }
    }
    summarise_waiting();
}

void OpenFolder::summarise_waiting() {
    if (summarising_.is_busy() || to_summarise_.empty()) {
        return;
    }
    std::vector<FoundRun> batch;
    batch.reserve(to_summarise_.size());
    for (const std::string& path : std::exchange(to_summarise_, {})) {
        batch.push_back(runs_.at(path).found);
    }
    // The table starts with the largest.
    std::ranges::stable_sort(batch, std::greater(), &FoundRun::bytes);
    summarising_.start_streaming<std::optional<Summarised>>(
        {qformat("Reading the indexes of %1", count_of(batch.size(), "run")),
         Download::index("Indexes and logs")},
        [backend = session_->backend(), batch](JobContext& job, const auto& send) {
            job.expect(batch.size());
            for (const FoundRun& found : batch) {
                Summarised summarised{.path = found.path};
                try {
                    summarised.summary = std::make_shared<const RunSummary>(backend->summarise(found, job));
                } catch (const Error& error) {
                    summarised.failure = error;
                }
                send(std::move(summarised));
                job.advance(1);
            }
            send(std::nullopt);
        },
        [this](std::optional<Summarised> summarised) {
            if (summarised) {
                take_summary(*std::move(summarised));
                return;
            }
            summarising_.drop();
            summarise_waiting();
            Q_EMIT changed();
        },
        session_->reporter());
}

void OpenFolder::take_summary(Summarised summarised) {
    auto& [path, summary, failure] = summarised;
    const auto entry = runs_.find(path);
    if (entry == runs_.end()) {
        return;
    }
    if (failure && failure->kind() == Error::Kind::NotFound) {
        remove(path);
        return;
    }
    FolderRun& run = entry->second;
    run.failure = std::move(failure);
    run.summary = std::move(summary);
    run.diagnosis =
        run.summary ? std::shared_ptr<const Diagnosis>(run.summary, &run.summary->diagnosis) : nullptr;
    if (search_ && run.summary && run.summary->space.total == search_->space.total &&
        run.found.link_target.empty()) {
        search_->space = run.summary->space;
    }
    if (run.summary && !run.found.is_model) {
        std::string link_target = std::move(run.found.link_target);
        run.found = FoundRun::of(run.summary->run);
        run.found.link_target = std::move(link_target);
    }
    if (session_->find_item(path) != nullptr) {
        adopt_diagnoses();
    }
    announce();
}

void OpenFolder::adopt_diagnoses() {
    for (const std::unique_ptr<OpenItem>& item : session_->items()) {
        const auto entry = runs_.find(item->path);
        const std::shared_ptr<const Diagnosis> diagnosis = session_->scans().diagnosis(item->path);
        if (entry != runs_.end() && entry->second.summary && item->run && diagnosis &&
            diagnosis->is_complete && has_same_saves(entry->second.summary->run, *item->run)) {
            entry->second.diagnosis = diagnosis;
            announce();
        }
    }
}

void OpenFolder::check(const std::vector<std::string>& paths) {
    for (const std::string& path : paths) {
        if (const auto entry = runs_.find(path);
            entry != runs_.end() && !std::exchange(entry->second.is_checking, true)) {
            to_check_.push_back(path);
        }
    }
    if (!checking_.is_busy()) {
        check_next();
    }
    Q_EMIT changed();
}

void OpenFolder::check_next() {
    if (to_check_.empty()) {
        Q_EMIT changed();
        return;
    }
    const FolderRun& run = runs_.at(to_check_.front());
    to_check_.pop_front();
    const auto finish = [this, path = run.found.path](std::shared_ptr<const Diagnosis> diagnosis,
                                                      std::optional<Error> failure) {
        if (const auto entry = runs_.find(path); entry != runs_.end()) {
            entry->second.is_checking = false;
            entry->second.diagnosis = diagnosis ? std::move(diagnosis) : entry->second.diagnosis;
            entry->second.failure = std::move(failure);
        }
        announce();
        check_next();
    };
    checking_.start(
        {qformat("Checking %1%2", run.title,
                 to_check_.empty() ? QString() : qformat(", and then %1 more", to_check_.size())),
         Download::asked(ReadCost::at(path_, run.found.bytes))},
        [backend = session_->backend(), path = run.found.path](JobContext& job) {
            return std::make_shared<const Diagnosis>(backend->check(path, job).diagnosis);
        },
        [finish](std::shared_ptr<const Diagnosis> diagnosis) { finish(std::move(diagnosis), std::nullopt); },
        [this, finish](const Error& error) {
            error.kind() == Error::Kind::Cancelled ? stop_checking() : finish(nullptr, error);
        });
}

void OpenFolder::stop_checking() {
    checking_.drop();
    to_check_.clear();
    for (FolderRun& run : runs_ | std::views::values) {
        run.is_checking = false;
    }
    Q_EMIT changed();
}

void OpenFolder::select(std::set<std::string> paths) {
    if (paths != selection_) {
        selection_ = std::move(paths);
        Q_EMIT selection_changed();
    }
}

void OpenFolder::announce() {
    if (!announcing_.isActive()) {
        announcing_.start();
    }
}

}  // namespace ckptscope::ui
