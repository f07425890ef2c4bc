#pragma once

#include <QObject>

#include <map>

#include "core/model/results/diagnosis.h"
#include "ui/jobs/jobs.h"

namespace ckptscope::ui {

class Session;
struct OpenItem;

/// Results that need all values to be read: the open save's statistics, and each open run's drift. Both
/// arrive in batches, and start by themselves unless they would download or take minutes.
class ScanResults : public QObject {
    Q_OBJECT

public:
    explicit ScanResults(Session& session);

    /// The statistics of a variable of the open checkpoint. Null until it has been read.
    const Outcome<Statistics>* statistics(std::size_t variable) const;
    /// Whether any variable read so far has a NaN or an Inf.
    bool has_not_finite() const { return has_not_finite_; }
    /// The statistics of a keyed table's values, without a histogram. Empty until all parts are read.
    std::optional<Outcome<Statistics>> statistics(const KeyedTable& table) const;
    /// The drift of the run in `folder`. Null until its first saves are read, and for a run of one save.
    std::shared_ptr<const Drift> drift(const std::string& folder) const;
    /// The drift of the session's run.
    std::shared_ptr<const Drift> drift() const;

    /// The verdict on the run in `folder`, and on the session's run. It follows the drift, and is null
    /// without one.
    std::shared_ptr<const Diagnosis> diagnosis(const std::string& folder) const;
    std::shared_ptr<const Diagnosis> diagnosis() const;

    /// Whether a scan was cancelled or failed before it finished.
    bool is_halted() const;
    /// Whether the drift of the session's run waits for the user to accept its size.
    bool is_drift_waiting() const;
    bool is_measuring() const { return measuring_.is_busy(); }
    void resume();

Q_SIGNALS:
    void statistics_changed();
    /// A drift or a diagnosis has changed.
    void drift_changed();

private:
    struct DriftScan {
        explicit DriftScan(Jobs& jobs) : job(jobs), diagnosing(jobs) {}

        std::shared_ptr<const Drift> drift;
        std::shared_ptr<const Diagnosis> diagnosis;
        /// What the last diagnosis knew of the run besides its drift.
        std::string diagnosed_state;
        JobSlot job;
        JobSlot diagnosing;
        /// `drift` has only the two saves that a bisection has found, until the whole one reaches a NaN too.
        bool is_bisected = false;
        bool is_under_way = false;
        bool is_halted = false;
        /// Saves were added or removed since the job began.
        bool is_outdated = false;
    };

    /// That of the session's run, or null.
    const DriftScan* shown_scan() const;
    void measure_document();
    void take_batch(std::vector<VariableStatistics> batch);
    void restart_drift();
    void extend_drift(const OpenItem& item);
    void measure_drift(const OpenItem& item);
    void bisect(const OpenItem& item);
    void read_drift(const OpenItem& item);
    void halt(DriftScan& scan, const Error& error);
    void take_drift(const std::string& folder, Drift drift);
    void diagnose(const OpenItem& item);
    void update_diagnoses();

    Session* session_;
    std::vector<std::optional<Outcome<Statistics>>> statistics_;
    bool has_not_finite_ = false;
    JobSlot measuring_;
    bool is_measuring_halted_ = false;
    std::map<std::string, DriftScan> drift_scans_;
};

}  // namespace ckptscope::ui
