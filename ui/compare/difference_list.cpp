#include "ui/compare/difference_list.h"

#include <QHeaderView>
#include <QMenu>

#include <algorithm>

#include "ui/session/name_search.h"
#include "ui/style/names.h"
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
    connect(table_, &TableView::ticks_wanted, this, [this](const QModelIndexList& rows, bool on) {
        model_->set_ticked(rows, on);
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
    title_kinds();
    const auto is_same = [](const ComparisonRow& row) { return row.status == Status::Same; };
    if (!comparison_) {
        table_->set_empty_note(absence_);
    } else if (!trimmed(options_.search).empty()) {
        table_->set_empty_note(why_nothing_is_found());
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

/// The counts are left out where they would be clipped.
void DifferenceList::title_kinds() {
    for (const bool has_counts : {comparison_ != nullptr, false}) {
        for (int kind = 0; const QString title : {"Different", "Same", "All"}) {
            kinds_->set_title(
                kind,
                has_counts ? title + " " + qstr(model_->counts().at(static_cast<std::size_t>(kind))) : title);
            ++kind;
        }
        kinds_->updateGeometry();
        if (kinds_->parentWidget()->sizeHint().width() <= width()) {
            return;
        }
    }
}

QString DifferenceList::why_nothing_is_found() const {
    if (model_->counts().back() > 0) {
        return qformat(options_.show == ComparisonModel::Show::Same ? "All that matches “%1” is different."
                                                                    : "All that matches “%1” is the same.",
                       options_.search);
    }
    const NameSearch search(options_.search);
    const bool finds_a_slot =
        !options_.lists_slots && std::ranges::any_of(comparison_->rows, [&](const ComparisonRow& row) {
            const Variable& variable = comparison_->variable_of(row);
            return variable.role == Role::OptimizerState && search.finds(variable.display_name());
        });
    return finds_a_slot ? qformat("Only slots match “%1”. Tick “List slots” to see them.", options_.search)
                        : no_match_note(options_.search);
}

std::vector<const ComparisonRow*> DifferenceList::selected_rows() const {
    std::vector<const ComparisonRow*> rows;
    std::ranges::transform(table_->selected_rows(), std::back_inserter(rows),
                           [this](const QModelIndex& index) { return &model_->row(index); });
    return rows;
}

std::set<std::string> DifferenceList::selected_restorables() const {
    std::set<std::string> names;
    for (const ComparisonRow* row : selected_rows()) {
        if (model_->can_restore(*row)) {
            names.insert(row->pairing.name);
        }
    }
    return names;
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
    const bool has_several = table_->selected_rows().size() > 1 && table_->currentIndex().isValid();
    // The session cannot select a variable that only A has, and that must not end a selection of several.
    const bool keeps_current = has_several && !model_->row(table_->currentIndex()).pairing.b;
    const QModelIndex listed =
        !keeps_current && wanted != nullptr ? model_->index_of(*wanted) : QModelIndex();
    const QModelIndex other = has_several ? table_->currentIndex() : model_->index(0, 0);
    const QModelIndex index = listed.isValid() ? listed : other;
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
