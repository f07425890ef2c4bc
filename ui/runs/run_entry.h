#pragma once

#include "ui/session/known_run.h"
#include "ui/session/run_status.h"
#include "ui/session/save_status.h"

namespace ckptscope::ui {

/// What the sidebar says beside a save.
struct SaveMarks {
    /// Never "pinned", which has a mark of its own.
    SaveStatus health;
    bool resumes = false;
    bool is_best = false;
    bool is_pinned = false;

    /// Training would resume from it, and fail or go on with a fault.
    bool resumes_badly() const {
        return resumes && (health.tone == Tone::Warning || health.tone == Tone::NotFinite);
    }
    QStringList words() const;
};

/// A run, a model or a graph in the sidebar. What takes a pass over all its saves is kept until it changes.
class RunEntry {
public:
    /// `on_measured` is called when the metric of a long run has arrived.
    RunEntry(Jobs& jobs, bool is_expanded, std::function<void()> on_measured)
        : on_measured_(std::move(on_measured)), measuring_(jobs), is_expanded_(is_expanded) {}

    void update(KnownRun known);
    /// Keeps the saves that match all words of the filter that the title does not. If no save does, the
    /// run's health may match instead.
    void filter_by(const QStringList& words);

    const KnownRun& known() const { return known_; }
    const std::string& sort_key() const { return sort_key_; }
    /// Nullopt for a model or a graph that was opened by itself.
    std::optional<RunStatus> status() const;
    bool matches() const { return matches_; }
    /// Those that match the filter.
    const std::vector<const Save*>& saves() const { return is_narrowed_ ? matching_ : saves_; }
    bool is_expanded() const { return known_.is_run() && (is_narrowed_ ? shows_matching_ : is_expanded_); }
    void set_expanded(bool on) { (is_narrowed_ ? shows_matching_ : is_expanded_) = on; }

    /// Null unless some save has a value.
    const RunMetric* metric() const;
    SaveMarks marks_of(const Save& save) const;
    /// "8,000", or the label if it is not a count.
    static QString label_of(const Save& save);
    // These two leave out increments, whose labels reach across the column of figures.
    const QString& longest_label() const { return longest_label_; }
    bool are_labels_counts() const { return are_labels_counts_; }
    /// "5 saves", or "2 of 5" under a filter.
    QString count_text() const;
    /// Where training resumes, or why it does not. Empty unless the run has been read.
    QString resume_text() const;

private:
    /// Changes with the run or its log, because each new one brings its own arrays.
    using Version = std::tuple<const void*, const void*, const void*, std::ptrdiff_t>;

    void read_run();
    void measure();
    SaveMarks marks_of(const Save& save, const Fault* fault) const;
    void find_matching(const QStringList& words);

    KnownRun known_;
    std::string sort_key_;
    Version version_;
    std::vector<const Save*> saves_;
    std::optional<RunMetric> own_metric_;
    std::function<void()> on_measured_;
    JobSlot measuring_;
    bool has_named_best_ = false;
    QString longest_label_;
    bool are_labels_counts_ = true;
    bool is_expanded_;

    QStringList filter_;
    bool is_filter_outdated_ = true;
    bool matches_ = true;
    /// The filter matches some saves, and not the run as a whole.
    bool is_narrowed_ = false;
    bool shows_matching_ = true;
    std::vector<const Save*> matching_;
};

}  // namespace ckptscope::ui
