#pragma once

#include <QObject>

#include <map>

#include "core/model/results/drift.h"
#include "ui/jobs/jobs.h"

namespace ckptscope::ui {

class Session;
struct Place;

/// What reading all values shows: the open save's statistics, and each open run's drift. Both are worked out
/// unasked, and arrive bit by bit.
class ScanResults : public QObject {
    Q_OBJECT

public:
    explicit ScanResults(Session& session);

    /// Of a variable of the session's document. Null until it has been read.
    const Outcome<Statistics>* statistics(std::size_t variable) const;
    /// Whether any of those has shown a NaN or an Inf.
    bool has_not_finite() const { return has_not_finite_; }
    /// Of the values of one of its keyed tables, without a histogram. Nothing until all parts have been read.
    std::optional<Outcome<Statistics>> statistics(const KeyedTable& table) const;
    /// Of the run in this folder. Null until its first saves have been read, and for a run of one save.
    std::shared_ptr<const Drift> drift(const std::string& folder) const;
    /// Of the session's run.
    std::shared_ptr<const Drift> drift() const;

    /// Whether a job was cancelled or failed before it had all its figures.
    bool is_halted() const;
    void resume();

Q_SIGNALS:
    void statistics_changed();
    void drift_changed();

private:
    struct Tracing {
        explicit Tracing(Jobs& jobs) : job(jobs) {}

        std::shared_ptr<const Drift> drift;
        JobSlot job;
        bool is_under_way = false;
        bool is_halted = false;
        /// Saves have come or gone since the job began.
        bool is_outdated = false;
    };

    void measure_document();
    void take_batch(std::vector<VariableStatistics> batch);
    void trace_run();
    void extend_drift(const Place& place);
    void trace(const Place& place);
    void take_drift(const std::string& folder, Drift drift);
    void forget_closed_runs();

    Session* session_;
    std::vector<std::optional<Outcome<Statistics>>> statistics_;
    bool has_not_finite_ = false;
    JobSlot measuring_;
    bool is_measuring_halted_ = false;
    std::map<std::string, Tracing> tracings_;
};

}  // namespace ckptscope::ui
