#pragma once

#include "ui/compare/comparison_model.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/table_view.h"

namespace ckptscope::ui {

/// A comparison's variables as a table that can be filtered, sorted and ticked.
class DifferenceList : public QWidget {
    Q_OBJECT

public:
    /// `tolerances` is shown beside the filters.
    DifferenceList(Session& session, QWidget* tolerances);

    /// If `comparison` is null, shows `absence`.
    void show_comparison(std::shared_ptr<const Comparison> comparison, const QString& absence);
    void set_search(const std::string& text);

    /// Selects `wanted` if it is listed, and else the first row, without emitting `row_chosen`. Returns the
    /// selected row. Both may be null.
    const ComparisonRow* select_or_first(const ComparisonRow* wanted);
    /// Selects a row without emitting `row_chosen`, and widens the filters if they hide it.
    void reveal(const ComparisonRow& row);
    /// The variables of B that are ticked, by stored name.
    const std::set<std::string>& ticked() const { return model_->ticked(); }
    std::vector<const ComparisonRow*> selected_rows() const;
    /// The selected variables that A can give to B.
    std::set<std::string> selected_restorables() const;
    TableView& table() const { return *table_; }

Q_SIGNALS:
    /// The user has moved to a row.
    void row_chosen(const ckptscope::ComparisonRow* row);
    /// The user has filtered or sorted the rows, so that the current one must be selected again.
    void relisted();
    void ticks_changed();

protected:
    void resizeEvent(QResizeEvent* /*event*/) override { title_kinds(); }

private:
    void title_kinds();
    void list();
    QString why_nothing_is_found() const;
    void sort_by(int column);

    Segments* kinds_ = new Segments({"Different", "Same", "All"});
    QCheckBox* slots_too_ = check_box("List slots");
    ComparisonModel* model_ = new ComparisonModel(this);
    TableView* table_;
    ComparisonModel::Options options_;
    std::shared_ptr<const Comparison> comparison_;
    QString absence_;
};

}  // namespace ckptscope::ui
