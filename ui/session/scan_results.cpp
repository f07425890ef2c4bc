#include "ui/session/scan_results.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/model/checkpoint/read_cost.h"
#include "ui/session/session.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

constexpr std::size_t kHistogramBins = 64;

/// Changes whenever a run's verdict may change although its drift has not.
std::string state_of(const OpenItem& item) {
    const Run& run = item.run.value();
    const ScalarSeries* loss = item.log ? find_loss(item.log->series) : nullptr;
    std::string state = fmt::format("{} {} {} {}", run.resume.value_or(""), run.needs_repair,
                                    run.is_interrupted, loss != nullptr && find_divergence(*loss));
    for (const Save& save : run.saves) {
        state += fmt::format("\n{} {} {} {}", save.name, name_of(save.state), save.is_being_written,
                             save.damage.has_value());
    }
    return state;
}

/// With only a few saves, the whole drift reads no more. A bisection starts unasked, so it must be short.
bool is_worth_bisecting(const Run& run) {
    constexpr std::size_t kFewSaves = 4;
    const std::size_t saves = run.saves.size();
    const ReadCost cost = read_cost(run);
    return saves > kFewSaves && cost.remote == 0 &&
           !Download::takes_minutes({.local = cost.local / saves * (std::bit_width(saves) + 3)});
}

}  // namespace

ScanResults::ScanResults(Session& session) : session_(&session), measuring_(session.jobs()) {
    connect(&session, &Session::document_changed, this, [this] {
        statistics_.clear();
        has_not_finite_ = false;
        measure_document();
    });
    connect(&session, &Session::opened, this, &ScanResults::restart_drift);
    connect(&session, &Session::saves_changed, this, &ScanResults::extend_drift);
    connect(&session, &Session::items_changed, this, [this] {
        std::erase_if(drift_scans_,
                      [this](const auto& run) { return session_->find_item(run.first) == nullptr; });
        update_diagnoses();
    });
    connect(&session, &Session::log_changed, this, &ScanResults::update_diagnoses);
}

const Outcome<Statistics>* ScanResults::statistics(std::size_t variable) const {
    return variable < statistics_.size() && statistics_[variable] ? &*statistics_[variable] : nullptr;
}

std::optional<Outcome<Statistics>> ScanResults::statistics(const KeyedTable& table) const {
    Outcome<Statistics> whole;
    for (const KeyedTable::Part& part : table.parts) {
        const std::string name = table.name_of(part).append(table.scheme->admitted[KeyColumn::Values]);
        const Outcome<Statistics>* own = statistics(session_->document()->checkpoint.index_of(name).value());
        if (own == nullptr) {
            return std::nullopt;
        }
        whole.value = pooled(whole.value, own->value);
        whole.failure = whole.failure ? whole.failure : own->failure;
    }
    return whole;
}

std::shared_ptr<const Drift> ScanResults::drift(const std::string& folder) const {
    const auto found = drift_scans_.find(folder);
    return found != drift_scans_.end() ? found->second.drift : nullptr;
}

std::shared_ptr<const Drift> ScanResults::drift() const {
    return session_->run() != nullptr ? drift(session_->run()->folder) : nullptr;
}

std::shared_ptr<const Diagnosis> ScanResults::diagnosis(const std::string& folder) const {
    const auto found = drift_scans_.find(folder);
    return found != drift_scans_.end() ? found->second.diagnosis : nullptr;
}

std::shared_ptr<const Diagnosis> ScanResults::diagnosis() const {
    return session_->run() != nullptr ? diagnosis(session_->run()->folder) : nullptr;
}

const ScanResults::DriftScan* ScanResults::shown_scan() const {
    const auto scan =
        session_->run() != nullptr ? drift_scans_.find(session_->run()->folder) : drift_scans_.end();
    return scan != drift_scans_.end() ? &scan->second : nullptr;
}

bool ScanResults::is_halted() const {
    const DriftScan* scan = shown_scan();
    return is_measuring_halted_ || (scan != nullptr && scan->is_halted);
}

bool ScanResults::is_drift_waiting() const {
    const DriftScan* scan = shown_scan();
    return scan != nullptr && scan->job.is_busy() && !scan->job.is_running();
}

void ScanResults::resume() {
    measure_document();
    restart_drift();
    Q_EMIT statistics_changed();
}

void ScanResults::measure_document() {
    measuring_.drop();
    is_measuring_halted_ = false;
    const DocumentPtr& document = session_->document();
    if (!document) {
        return;
    }
    statistics_.resize(document->traits.size());
    std::vector<std::size_t> order(statistics_.size());
    std::iota(order.begin(), order.end(), 0);
    measuring_.start_streaming<std::vector<VariableStatistics>>(
        {qformat("Measuring %1", document->checkpoint.name),
         Download::scan("Statistics", read_cost(document->checkpoint)).or_by_slurm()},
        [backend = session_->backend(), document, order](JobContext& job, const auto& send) mutable {
            // Small variables first, so that most rows fill in at once.
            std::ranges::stable_sort(
                order, {}, [&document](std::size_t index) { return document->traits[index].bytes; });
            // Histograms take a second pass, which would download everything again.
            const bool is_remote = backend->location_of(document->checkpoint.path).is_remote;
            backend->statistics(document->handle, order, is_remote ? 0 : kHistogramBins, send, job);
        },
        [this](std::vector<VariableStatistics> batch) { take_batch(std::move(batch)); },
        [this](const Error& error) {
            is_measuring_halted_ = true;
            session_->report(error);
            Q_EMIT statistics_changed();
        });
}

void ScanResults::take_batch(std::vector<VariableStatistics> batch) {
    bool shows_new_damage = false;
    for (auto& [index, outcome] : batch) {
        shows_new_damage =
            shows_new_damage || (outcome.failure && !session_->health().damaged_variables.contains(index));
        has_not_finite_ = has_not_finite_ || outcome.value.not_finite() > 0;
        statistics_[index] = std::move(outcome);
    }
    if (shows_new_damage && !session_->health().is_verified) {
        session_->explain_failure();
    }
    Q_EMIT statistics_changed();
}

void ScanResults::restart_drift() {
    if (session_->run() != nullptr) {
        drift_scans_.erase(session_->run()->folder);
        measure_drift(*session_->item());
    }
}

void ScanResults::extend_drift(const OpenItem& item) {
    const auto scan = drift_scans_.find(item.path);
    if (scan != drift_scans_.end() && (scan->second.is_halted || scan->second.is_under_way)) {
        // Do not restart: on a run that saves often, the job might never finish.
        scan->second.is_outdated = true;
    } else {
        measure_drift(item);
    }
}

void ScanResults::measure_drift(const OpenItem& item) {
    if (!item.run || std::ranges::count(item.run->saves, SaveState::Complete, &Save::state) < 2) {
        drift_scans_.erase(item.path);
        Q_EMIT drift_changed();
        return;
    }
    DriftScan& scan = drift_scans_.try_emplace(item.path, session_->jobs()).first->second;
    scan.is_under_way = true;
    scan.is_outdated = false;
    if (scan.drift == nullptr && is_worth_bisecting(*item.run)) {
        bisect(item);
    } else {
        read_drift(item);
    }
    Q_EMIT drift_changed();
}

void ScanResults::bisect(const OpenItem& item) {
    DriftScan& scan = drift_scans_.at(item.path);
    scan.job.start(
        qformat("Looking for NaN in %1", item.title),
        session_->backend_call(&Backend::bisect, item.run.value()),
        [this, &scan, folder = item.path](std::optional<Drift> drift) {
            if (drift) {
                scan.is_bisected = true;
                take_drift(folder, *std::move(drift));
            }
            if (const OpenItem* open = session_->find_item(folder);
                open != nullptr && drift_scans_.contains(folder)) {
                scan.is_outdated = false;
                read_drift(*open);
            }
        },
        std::bind_front(&ScanResults::halt, this, std::ref(scan)));
}

void ScanResults::halt(DriftScan& scan, const Error& error) {
    scan.is_halted = true;
    session_->report(error);
    Q_EMIT drift_changed();
}

void ScanResults::read_drift(const OpenItem& item) {
    DriftScan& scan = drift_scans_.at(item.path);
    // Keep showing the old drift until the new one is complete.
    const bool shows_parts = scan.drift == nullptr || scan.is_bisected;
    scan.job.start_streaming<Drift>(
        {qformat("Measuring the drift of %1", item.title),
         Download::scan("Drift", read_cost(*item.run)).of(item.path).or_by_slurm()},
        [backend = session_->backend(), listed = *item.run, shows_parts, is_bisected = scan.is_bisected](
            JobContext& job, const auto& send) {
            using Clock = std::chrono::steady_clock;
            constexpr std::chrono::milliseconds kPause(400);
            Clock::time_point last_sent = Clock::now();
            send(backend->drift(
                listed,
                [&](const Drift& so_far) {
                    if (shows_parts && (!is_bisected || so_far.first_not_finite()) &&
                        Clock::now() - last_sent > kPause) {
                        send(so_far);
                        last_sent = Clock::now();
                    }
                },
                job));
        },
        [this, folder = item.path](Drift drift) { take_drift(folder, std::move(drift)); },
        std::bind_front(&ScanResults::halt, this, std::ref(scan)));
}

void ScanResults::take_drift(const std::string& folder, Drift drift) {
    const auto taken = std::make_shared<const Drift>(std::move(drift));
    DriftScan& scan = drift_scans_.at(folder);
    scan.drift = taken;
    scan.is_under_way = !taken->is_complete;
    scan.is_bisected = scan.is_bisected && !taken->is_complete;
    // If the run has changed, an unreadable save may only have been rotated away or rewritten.
    const bool is_outdated = scan.is_outdated;
    for (const Drift::Column& column : taken->columns) {
        if (!column.failures.empty() && column.failures.front().is_error() && !is_outdated) {
            session_->note_damage(folder, column.save, column.failures.front());
        }
    }
    Q_EMIT drift_changed();
    if (is_outdated && taken->is_complete) {
        measure_drift(*session_->find_item(folder));
    }
    if (drift_scans_.contains(folder)) {
        diagnose(*session_->find_item(folder));
    }
}

void ScanResults::diagnose(const OpenItem& item) {
    DriftScan& scan = drift_scans_.at(item.path);
    scan.diagnosed_state = state_of(item);
    scan.diagnosing.start(
        {qformat("Checking %1", item.title), Download::index("Check").of(item.path)},
        [backend = session_->backend(), run = item.run.value(), drift = scan.drift](JobContext& job) {
            return std::make_shared<const Diagnosis>(
                backend->diagnose(run, *drift, Verifying::ResumedSave, job));
        },
        [this, &scan](std::shared_ptr<const Diagnosis> diagnosis) {
            scan.diagnosis = std::move(diagnosis);
            Q_EMIT drift_changed();
        },
        std::bind_front(&ScanResults::halt, this, std::ref(scan)));
}

void ScanResults::update_diagnoses() {
    for (const auto& [folder, scan] : drift_scans_) {
        const OpenItem* item = session_->find_item(folder);
        if (scan.drift && !scan.is_under_way && item != nullptr && item->run &&
            scan.diagnosed_state != state_of(*item)) {
            diagnose(*item);
        }
    }
}

}  // namespace ckptscope::ui
