#include "ui/compare/compare_view.h"

#include <QHeaderView>
#include <QRegularExpressionValidator>

#include <algorithm>

#include "core/base/path.h"
#include "core/model/checkpoint/remote_bytes.h"
#include "core/model/checkpoint/source_paths.h"
#include "ui/session/changes.h"
#include "ui/style/names.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

std::vector<Rename> rules_of(const std::vector<RenameSuggestion>& suggestions) {
    std::vector<Rename> rules;
    std::ranges::transform(suggestions, std::back_inserter(rules), &RenameSuggestion::rule);
    return rules;
}

}  // namespace

CompareView::CompareView(Session& session)
    : session_(&session),
      absolute_(make_tolerance("Absolute tolerance", "atol")),
      relative_(make_tolerance("Relative tolerance", "rtol")),
      rename_row_(make_rename_row()) {
    table_->show_sort_order(options_.sort_by, Qt::DescendingOrder);
    set_content(this, split_panes("compare", Qt::Vertical,
                                  stack({make_controls(), rename_row_, table_}, table_), lower_, 286, 390));
    lower_->addWidget(pair_);
    lower_->addWidget(keys_);

    connect(saves_, &SaveChooser::a_changed, this, &CompareView::ask);
    connect(table_->header(), &QHeaderView::sectionClicked, this, &CompareView::sort_by);
    connect(table_, &TableView::chosen, this, [this](const QModelIndex& index) {
        show_row(index);
        if (const Pairing& pairing = model_->row(index).pairing; pairing.b) {
            session_->select_named(pairing.name);
        }
    });
    connect(table_, &TableView::tick_toggled, this, [this](const QModelIndex& index) {
        model_->toggle(index);
        show_ticks();
    });
    connect(table_, &TableView::filling_menu, this, [this](QMenu* menu) {
        menu->addAction("&Tick all, or none", this, [this] {
            model_->toggle_all();
            show_ticks();
        });
    });
    connect(restore_, &QPushButton::clicked, this, &CompareView::restore_ticked);
    connect(&session, &Session::selection_changed, this, &CompareView::follow_choice);
}

QWidget* CompareView::make_controls() {
    restore_->setDefault(true);
    restore_->setToolTip("Copy the values of the ticked variables from A into B");
    connect(slots_too_, &QCheckBox::toggled, this, [this](bool on) {
        options_.lists_slots = on;
        list();
    });
    connect(kinds_, &Segments::chosen, this, [this](int index) {
        options_.show = static_cast<ComparisonModel::Show>(index);
        list();
    });
    return strip({saves_, kinds_, slots_too_, kStretch, absolute_, relative_, restore_});
}

QLineEdit* CompareView::make_tolerance(const QString& name, const QString& placeholder) const {
    auto* field = new TextField(name, placeholder, 62);
    field->setToolTip("Values within atol + rtol × |a| of each other count as the same");
    field->setValidator(new QRegularExpressionValidator(
        QRegularExpression(R"(((\d{1,20}\.?\d*|\.\d+)([eE][-+]?\d\d?)?)?)"), field));
    connect(field, &QLineEdit::editingFinished, this, &CompareView::ask);
    return field;
}

QWidget* CompareView::make_rename_row() {
    connect(apply_, &QPushButton::clicked, this, [this] {
        std::ranges::copy(rules_of(comparison_->suggestions), std::back_inserter(renames_));
        ask();
    });
    connect(clear_, &QPushButton::clicked, this, [this] {
        renames_.clear();
        ask();
    });
    return strip({rename_note_, apply_, clear_, kStretch}, 0, 6);
}

void CompareView::choose_pair(std::string path, std::string b, std::string variable) {
    wanted_ = {b, std::move(variable)};
    saves_->choose_a(std::move(path), std::move(b));
}

void CompareView::set_search(const QString& text) {
    options_.search = text.toStdString();
    list();
}

void CompareView::showEvent(QShowEvent* /*event*/) {
    ask();
    follow_choice();
}

void CompareView::hideEvent(QHideEvent* /*event*/) {
    if (!comparison_) {
        comparing_.drop();
        asked_.reset();
    }
}

void CompareView::ask() {
    ComparisonInputs inputs{.a = saves_->path_of_a(),
                            .b = session_->document(),
                            .absolute = absolute_->text().toDouble(),
                            .relative = relative_->text().toDouble()};
    if (const auto folders =
            std::pair(parent_path(inputs.a), inputs.b ? parent_path(inputs.b->checkpoint.path) : "");
        inputs.b && std::exchange(renamed_folders_, folders) != folders) {
        renames_.clear();
    }
    std::ranges::transform(renames_, std::back_inserter(inputs.renames), &Rename::text);
    if (inputs == asked_) {
        return;
    }
    comparing_.drop();
    asked_.reset();
    if (inputs.a.empty() || !inputs.b) {
        take(nullptr, inputs.b ? "There is only one save. Open another checkpoint to compare it with."
                               : "B did not open.");
        return;
    }
    // A is not open yet, so assume that it is as large as B.
    const Checkpoint& b = inputs.b->checkpoint;
    const Download download = Download::scan(
        "Comparison", remote_bytes(b) + (session_->location_of(inputs.a).is_remote ? b.bytes() : 0));
    take(nullptr, download.note("Comparing…"));
    if (!isVisible()) {
        return;
    }
    asked_ = inputs;
    comparing_.start(
        {"Comparing", download},
        [backend = session_->backend(), inputs, renames = renames_](JobContext& job) {
            return std::make_shared<const Comparison>(
                backend->compare({.a = backend->open(inputs.a, IncrementMode::Replayed, job.quiet()),
                                  .b = inputs.b->handle,
                                  .renames = renames,
                                  .tolerance = {.absolute = inputs.absolute, .relative = inputs.relative}},
                                 job));
        },
        [this](std::shared_ptr<const Comparison> result) { take(std::move(result), {}); },
        [this](const Error& error) { take(nullptr, as_sentence(error.problem(), error.what())); });
}

void CompareView::take(std::shared_ptr<const Comparison> comparison, const QString& absence) {
    show_row({});
    comparison_ = std::move(comparison);
    session_->set_compared_sources(comparison_ ? source_paths(*comparison_->a) : std::vector<std::string>());
    absence_ = absence;
    offer_renames();
    list();
    if (comparison_ && wanted_ && wanted_->first == comparison_->b->name) {
        reveal(std::exchange(wanted_, std::nullopt)->second);
    } else {
        follow_choice();
    }
}

void CompareView::list() {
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
    show_ticks();
    follow_selection();
}

void CompareView::show_ticks() {
    const std::size_t count = comparison_ ? model_->ticked().size() : 0;
    restore_->setText(count > 0 ? qformat("Restore %1 from A…", count) : "Restore from A…");
    restore_->setEnabled(count > 0);
    table_->viewport()->update();
}

void CompareView::restore_ticked() {
    const Checkpoint& b = *comparison_->b;
    session_->changes().ask_to_restore({b.path, b.name},
                                       {.source = {comparison_->a->path, comparison_->a->name},
                                        .targets = model_->ticked(),
                                        .renames = renames_});
}

void CompareView::sort_by(int column) {
    column = column == ComparisonModel::BarColumn ? ComparisonModel::RelativeColumn : column;
    options_.descending =
        column == options_.sort_by ? !options_.descending : column != ComparisonModel::NameColumn;
    options_.sort_by = column;
    table_->show_sort_order(column, options_.descending ? Qt::DescendingOrder : Qt::AscendingOrder);
    list();
}

void CompareView::follow_selection() {
    const std::optional<std::size_t> selected = session_->selected();
    if (comparison_ && selected && isVisible()) {
        // Follow only a selection that the user made, so that the largest changes stay in view.
        const QModelIndex listed = session_->is_selection_chosen()
                                       ? model_->index_of(session_->document()->model_name(*selected))
                                       : QModelIndex();
        const QModelIndex index = listed.isValid() ? listed : model_->index(0, 0);
        table_->select_index(index);
        show_row(index);
    }
}

void CompareView::follow_choice() {
    const std::optional<std::size_t> selected = session_->selected();
    const bool is_user_choice =
        selected && session_->is_selection_chosen() && !wanted_ && options_.search.empty();
    is_user_choice && comparison_ && isVisible() ? reveal(session_->document()->model_name(*selected))
                                                 : follow_selection();
}

void CompareView::reveal(const std::string& name) {
    const auto row = std::ranges::find(comparison_->rows, name,
                                       [](const ComparisonRow& each) { return each.pairing.name; });
    if (row == comparison_->rows.end()) {
        return;
    }
    if (!model_->index_of(*row).isValid() && comparison_->variable_of(*row).role == Role::OptimizerState) {
        slots_too_->setChecked(true);
    }
    if (!model_->index_of(*row).isValid()) {
        kinds_->set_current(static_cast<int>(ComparisonModel::Show::All));
    }
    table_->select_index({});
    table_->setCurrentIndex(model_->index_of(*row));
}

void CompareView::show_row(const QModelIndex& index) {
    const ComparisonRow* row = index.isValid() ? &model_->row(index) : nullptr;
    if (std::exchange(shown_row_, row) != row) {
        const bool is_by_key = row != nullptr && row->difference.keys;
        pair_->show_pair(comparison_, is_by_key ? nullptr : row);
        keys_->show_pair(comparison_, is_by_key ? row : nullptr);
        lower_->setCurrentIndex(is_by_key ? 1 : 0);
    }
}

void CompareView::offer_renames() {
    const bool has_suggestions = comparison_ && !comparison_->suggestions.empty();
    if (has_suggestions) {
        std::size_t pairs = 0;
        for (const RenameSuggestion& suggestion : comparison_->suggestions) {
            pairs += suggestion.pairs;
        }
        rename_note_->set_text(qformat("Renaming %1 would pair %2.",
                                       rules_text(rules_of(comparison_->suggestions)),
                                       count_of(pairs, "variable")));
    } else {
        rename_note_->set_text(qformat("Renamed in A: %1.", rules_text(renames_)));
    }
    apply_->setVisible(has_suggestions);
    clear_->setVisible(!renames_.empty());
    rename_row_->setVisible(has_suggestions || !renames_.empty());
}

}  // namespace ckptscope::ui
