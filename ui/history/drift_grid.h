#pragma once

#include <memory>

#include "core/base/job_context.h"
#include "core/model/results/diagnosis.h"
#include "core/model/results/pace.h"

namespace ckptscope::ui {

enum class Grouping : std::uint8_t { ByLayer, ByModule, Variables };

/// One variable of a drift, or a group of them that is totalled.
struct DriftRow {
    struct Cell {
        /// The chosen figure, or NaN.
        double value = kUndefined;
        std::uint64_t not_finite = 0;
        /// The change divided by the usual change, or NaN.
        float times_usual = 0;
        Drift::Cell::State state = Drift::Cell::State::Absent;
        bool is_huge = false;
    };

    /// A group's title, or a variable's name within its group.
    std::string title;
    /// Its variables, as a range of `DriftGrid::variables`.
    std::size_t first = 0;
    std::size_t count = 1;
    bool is_group = false;
    /// It has only slots and counters, and nothing is wrong with them.
    bool is_slot = false;
    std::size_t frozen = 0;
    /// The first of the diagnosis's faults that names any of its variables, and how many that names.
    const Fault* fault = nullptr;
    std::size_t culprits = 0;
    /// Its rank when the groups, or the variables, are sorted by name.
    std::size_t name_rank = 0;
    std::vector<Cell> cells;

    bool holds(std::size_t variable) const { return variable >= first && variable < first + count; }
};

/// All that the drift map draws. It is built off the GUI thread and is immutable.
class DriftGrid {
public:
    /// A cell that moved this many times as far as usual is labelled.
    static constexpr float kUnusual = 4;

    struct Request {
        Run run;
        std::shared_ptr<const Drift> drift;
        /// May be null.
        std::shared_ptr<const Diagnosis> diagnosis;
        /// By default, by layer if the model has layers.
        std::optional<Grouping> grouping;
        DriftFigure figure = DriftFigure::Change;
    };

    DriftGrid(Request request, JobContext& job);
    DriftGrid(const DriftGrid&) = delete;
    DriftGrid& operator=(const DriftGrid&) = delete;

    const Run& run() const { return request_.run; }
    const Drift& drift() const { return *request_.drift; }
    const Diagnosis* diagnosis() const { return request_.diagnosis.get(); }
    const SaveSpacing& spacing() const { return spacing_; }
    DriftFigure figure() const { return request_.figure; }
    Grouping grouping() const { return grouping_; }

    /// In the model's order, with slots and counters last.
    const std::vector<DriftRow>& variables() const { return variables_; }
    /// Empty if the variables are not grouped.
    const std::vector<DriftRow>& groups() const { return groups_; }
    TrackSpan tracks_of(const DriftRow& row) const {
        return TrackSpan(tracks_).subspan(row.first, row.count);
    }
    const Drift::Track& track_of(const DriftRow& row) const { return *tracks_.at(row.first); }
    /// The index in `variables` for a stored name.
    std::optional<std::size_t> find(std::string_view variable) const;
    /// The column with which a cell was compared. For the first column, that column itself.
    std::size_t column_before(const DriftRow& row, std::size_t column) const;
    /// The column in which a row's fault began.
    std::optional<std::size_t> fault_column(const DriftRow& row) const;
    std::optional<std::size_t> first_not_finite() const { return first_not_finite_; }
    /// False if no variable has the figure in any save.
    bool has_values() const { return has_values_; }

    /// The value that decides a cell's colour. A change is scaled to `usual_length`, so that a long gap
    /// between two saves does not look like a fault.
    double shade_of(const DriftRow& row, std::size_t column) const {
        return row.cells[column].value / length_factors_[column];
    }
    /// The usual number of steps between saves. Empty unless some changes are scaled to it.
    std::optional<double> usual_length() const { return usual_length_; }

private:
    void list_variables();
    void add_group(std::string title, TrackSpan tracks, std::span<const std::string> names);
    void mark_faults();
    void measure(DriftRow& row) const;
    DriftRow::Cell cell_of(TrackSpan tracks, std::size_t column) const;
    void measure_intervals();

    Request request_;
    SaveSpacing spacing_;
    Grouping grouping_ = Grouping::Variables;
    /// Parallel to `variables_`.
    std::vector<const Drift::Track*> tracks_;
    /// For each of the drift's tracks, its index in `variables_`.
    std::vector<std::size_t> index_of_track_;
    std::vector<DriftRow> variables_;
    std::vector<DriftRow> groups_;
    std::vector<double> length_factors_;
    std::optional<double> usual_length_;
    std::optional<std::size_t> first_not_finite_;
    bool has_values_ = false;
};

}  // namespace ckptscope::ui
