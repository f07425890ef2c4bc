#pragma once

#include <set>

#include "core/model/results/comparison.h"
#include "ui/widgets/cell_model.h"

namespace ckptscope::ui {

class ComparisonModel final : public CellModel {
public:
    enum Section : std::uint8_t {
        NameColumn,
        ShapeColumn,
        StatusColumn,
        RelativeColumn,
        BarColumn,
        CountColumn,
        LargestColumn,
        CosineColumn,
        NotFiniteColumn
    };
    enum class Show : std::uint8_t { Different, Same, All };

    struct Options {
        Show show = Show::Different;
        bool lists_slots = false;
        std::string search;
        int sort_by = RelativeColumn;
        bool descending = true;
    };

    explicit ComparisonModel(QObject* parent);

    /// `comparison` may be null.
    void set_comparison(std::shared_ptr<const Comparison> comparison, const Options& options);

    /// The variables of B that are ticked, by stored name. Ticks last while B is the same save.
    const std::set<std::string>& ticked() const { return ticked_; }
    void set_ticked(const QModelIndexList& rows, bool on);
    bool can_restore(const ComparisonRow& row) const;
    /// Ticks every listed row that can be restored. If all are ticked already, clears the ticks.
    void toggle_all();

    /// How many rows each choice of `Show` would list.
    const std::array<std::size_t, 3>& counts() const { return counts_; }
    const ComparisonRow& row(const QModelIndex& index) const {
        return *rows_.at(static_cast<std::size_t>(index.row()));
    }
    QModelIndex index_of(const ComparisonRow& row) const;

    Cell cell(const QModelIndex& index) const override;
    std::string key(const QModelIndex& index) const override { return row(index).pairing.name; }
    int rowCount(const QModelIndex& parent = {}) const override {
        return parent.isValid() ? 0 : static_cast<int>(rows_.size());
    }

private:
    void sort_rows(const Options& options);

    std::shared_ptr<const Comparison> comparison_;
    std::vector<const ComparisonRow*> rows_;
    std::set<std::string> ticked_;
    std::string ticked_in_;
    std::array<std::size_t, 3> counts_{};
    /// The largest finite relative change. It gets a full-length bar.
    double most_change_ = 0;
};

}  // namespace ckptscope::ui
