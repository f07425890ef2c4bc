#include "ui/compare/difference_list.h"

#include <QHeaderView>
#include <QMenu>

#include <algorithm>

#include "ui/style/text.h"

namespace ckptscope::ui {

DifferenceList::DifferenceList(Session& session, QWidget* tolerances)
    : table_(new TableView(session, model_, "Differences")) {
    table_->show_sort_order(options_.sort_by, Qt::DescendingOrder);
    stack({strip({kinds_, slots_too_, kStretch, tolerances}), table_}, table_, this);

    connect(slots_too_, &QCheckBox::toggled, this, [this](bool on) {
        options_.lists_slots = on;
        list();
        Q_EMIT relisted();
    });
    connect(kinds_, &Segments::chosen, this, [this](int index) {
        options_.show = static_cast<ComparisonModel::Show>(index);
        list();
        Q_EMIT relisted();
    });
    connect(table_->header(), &QHeaderView::sectionClicked, this, &DifferenceList::sort_by);
    connect(table_, &TableView::chosen, this,
            [this](const QModelIndex& index) { Q_EMIT row_chosen(&model_->row(index)); });
    connect(table_, &TableView::tick_toggled, this, [this](const QModelIndex& index) {
        model_->toggle(index);
        Q_EMIT ticks_changed();
    });
    connect(table_, &TableView::filling_menu, this, [this](QMenu* menu) {
        menu->addAction("&Tick all, or none", this, [this] {
            model_->toggle_all();
            table_->viewport()->update();
            Q_EMIT ticks_changed();
        });
    });
}

void DifferenceList::show_comparison(std::shared_ptr<const Comparison> comparison, const QString& absence) {
    comparison_ = std::move(comparison);
    absence_ = absence;
    list();
}

void DifferenceList::set_search(const std::string& text) {
    options_.search = text;
    list();
}

void DifferenceList::list() {
    model_->set_comparison(comparison_, options_);
    for (int kind = 0; const QString title : {"Different", "Same", "All"}) {
        kinds_->set_title(kind, comparison_
                                    ? title + " " + qstr(model_->counts().at(static_cast<std::size_t>(kind)))
                                    : title);
        ++kind;
    }
    const auto is_same = [](const ComparisonRow& row) { return row.status == Status::Same; };
    if (!comparison_) {
        table_->set_empty_note(absence_);
    } else if (std::ranges::all_of(comparison_->rows, is_same)) {
        const auto doubt = std::ranges::find_if(comparison_->findings, [](const Finding& finding) {
            return finding.is_error() || finding.is_unread();
        });
        table_->set_empty_note(comparison_->is_same() ? "The two hold the same values."
                                                      : qstr(doubt->summary()));
    } else {
        table_->set_empty_note(
            qformat("No variable matches this filter. In all: %1.", tally(comparison_->rows)));
    }
}

void DifferenceList::sort_by(int column) {
    column = column == ComparisonModel::BarColumn ? ComparisonModel::RelativeColumn : column;
    options_.descending =
        column == options_.sort_by ? !options_.descending : column != ComparisonModel::NameColumn;
    options_.sort_by = column;
    table_->show_sort_order(column, options_.descending ? Qt::DescendingOrder : Qt::AscendingOrder);
    list();
    Q_EMIT relisted();
}

const ComparisonRow* DifferenceList::select_or_first(const ComparisonRow* wanted) {
    const QModelIndex listed = wanted != nullptr ? model_->index_of(*wanted) : QModelIndex();
    const QModelIndex index = listed.isValid() ? listed : model_->index(0, 0);
    table_->select_index(index);
    return index.isValid() ? &model_->row(index) : nullptr;
}

void DifferenceList::reveal(const ComparisonRow& row) {
    const QSignalBlocker quiet(this);
    if (!model_->index_of(row).isValid() && comparison_->variable_of(row).role == Role::OptimizerState) {
        slots_too_->setChecked(true);
    }
    if (!model_->index_of(row).isValid()) {
        kinds_->set_current(static_cast<int>(ComparisonModel::Show::All));
    }
    table_->select_index(model_->index_of(row));
}

}  // namespace ckptscope::ui
