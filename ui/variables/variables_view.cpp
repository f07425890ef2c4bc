#include "ui/variables/variables_view.h"

#include <QHeaderView>
#include <QMenu>
#include <QScopedValueRollback>

#include <cmath>

#include "ui/plots/colours.h"
#include "ui/session/changes.h"
#include "ui/session/open_vocabulary.h"
#include "ui/session/scan_results.h"
#include "ui/style/names.h"
#include "ui/style/text.h"
#include "ui/variables/detail_pane.h"
#include "ui/variables/edit_menu.h"
#include "ui/widgets/row_labels.h"

namespace ckptscope::ui {
namespace {

/// Adds the per-variable statistics that the filter and the sort order need.
VariableTree::Options with_statistics(VariableTree::Options options, const Session& session,
                                      const FarOutliers& outliers, int sorted_column) {
    for (std::size_t index = 0; options.needs_statistics() && index < session.document()->traits.size();
         ++index) {
        const Outcome<Statistics>* outcome = session.scans().statistics(index);
        const Statistics figures = outcome != nullptr ? outcome->value : Statistics();
        options.is_flagged.push_back(!figures.flags(session.document()->variable(index).dtype).empty() ||
                                     outliers.of(index) != nullptr);
        options.figures.push_back(sorted_column == VariablesModel::NotFiniteColumn
                                      ? static_cast<double>(figures.not_finite())
                                      : std::fmax(0, figures.deviation));
    }
    return options;
}

}  // namespace

VariablesView::VariablesView(Session& session)
    : session_(&session), detail_(new DetailPane(session, *outliers_)) {
    auto* arrangement = new Segments({"Tree", "Flat"});
    QComboBox* kinds = combo_box("Show", {"All variables", "Weights", "Optimizer state", "Flagged"});
    auto* legend = new Legend(
        [] {
            return std::vector<Legend::Entry>{{"Weights", theme().scope(kScopeColours)},
                                              {"Optimizer state", theme().scope(kScopeColours, true)}};
        },
        Qt::AlignRight);
    table_->setIndentation(px(20));
    table_->show_sort_order(sorted_column_, Qt::DescendingOrder);
    QWidget* list = stack({strip({arrangement, kinds, count_, legend}), table_, bar_}, table_);
    panes_->addWidget(detail_);
    panes_->addWidget(scope_pane_);
    set_content(this, split_panes("variables", Qt::Horizontal, list, panes_, 728, 487));

    connect(arrangement, &Segments::chosen, this, [this](int index) {
        options_.flat = index == 1;
        rebuild();
    });
    connect(kinds, &QComboBox::currentIndexChanged, this, [this](int index) {
        options_.show = static_cast<VariableTree::Show>(index);
        outliers_->set_wanted(options_.show == VariableTree::Show::Flagged);
        rebuild();
    });
    connect(table_->header(), &QHeaderView::sectionClicked, this, &VariablesView::sort_by);
    connect(table_, &TableView::chosen, this, &VariablesView::choose);
    connect(scope_pane_, &ScopePane::node_wanted, this,
            [this](std::size_t node) { table_->choose(model_->index_of_node(node)); });
    const auto remember = [this](const QModelIndex& index) {
        if (!is_expanding_) {
            expansions_[std::string(model_->node(index).path)] = table_->isExpanded(index);
        }
    };
    connect(table_, &TableView::expanded, this, remember);
    connect(table_, &TableView::collapsed, this, remember);
    connect(table_, &TableView::filling_menu, this, &VariablesView::fill_menu);
    connect(outliers_, &FarOutliers::changed, this, &VariablesView::take_statistics);
    connect(&session.vocabulary(), &OpenVocabulary::changed, this,
            [this] { options_.search.empty() ? table_->viewport()->update() : rebuild(); });
    connect(&session.changes(), &Changes::draft_changed, table_->viewport(), qOverload<>(&QWidget::update));
    connect(&session, &Session::health_changed, this, &VariablesView::rebuild);
    connect(&session, &Session::selection_changed, this, &VariablesView::follow_selection);
    connect(&session.scans(), &ScanResults::statistics_changed, this, &VariablesView::take_statistics);
    connect(&session.scans(), &ScanResults::drift_changed, model_, &VariablesModel::take_statistics);
}

void VariablesView::choose(const QModelIndex& index) {
    const VariableTree::Node& node = model_->node(index);
    scope_ = node.variable || node.table ? "" : node.path;
    if (node.variable && model_->is_current()) {
        session_->select(*node.variable);
    } else if (node.table) {
        const QScopedValueRollback choosing(is_choosing_a_table_, true);
        session_->select_named(std::string(node.path));
    } else if (!scope_.empty()) {
        scope_pane_->show_scope(index.internalId());
    }
    panes_->setCurrentIndex(scope_.empty() ? 0 : 1);
}

std::vector<std::string_view> VariablesView::highlighted() const {
    std::vector<std::string_view> names;
    for (const QModelIndex& row : table_->selected_rows()) {
        model_->tree().list_names(model_->node(row), names);
    }
    return names;
}

void VariablesView::fill_menu(QMenu* menu) {
    if (table_->selected_rows().size() == 1 && model_->is_current()) {
        if (const VariableNames names = bar_->names(); !names.empty()) {
            add_rename_actions(*menu, *session_, model_->tree(),
                               model_->node(table_->selected_rows().front()), *names.begin(), this);
        }
        if (scope_.empty()) {
            menu->addAction("Attach a &vocabulary…", this, [this] { ask_for_vocabulary(*session_, this); });
        }
    }
    menu->addAction("Expand &all", table_, &TableView::expandAll);
    menu->addAction("C&ollapse all", table_, &TableView::collapseAll);
}

void VariablesView::set_search(const QString& text) {
    options_.search = text.toStdString();
    rebuild();
}

void VariablesView::focus_list() {
    table_->setFocus();
    if (!table_->selectionModel()->hasSelection()) {
        QModelIndex first = model_->index(0, 0);
        while (first.isValid() && !model_->node(first).variable) {
            first = model_->index(0, 0, first);
        }
        table_->choose(first);
    }
}

void VariablesView::sort_by(int column) {
    using enum VariableTree::SortBy;
    constexpr std::array kByColumn = {Name, Type, Count, Bytes, Bytes, Figure, Figure, Figure};
    // A column that holds only a picture sorts by the number column next to it.
    column -= column == VariablesModel::BarColumn ? 1 : 0;
    column += column == VariablesModel::ValueColumn ? 1 : 0;
    options_.descending =
        column == sorted_column_ ? !options_.descending : column >= VariablesModel::ShapeColumn;
    options_.sort_by = kByColumn.at(static_cast<std::size_t>(column));
    sorted_column_ = column;
    rebuild();
    table_->show_sort_order(sorted_column_, options_.descending ? Qt::DescendingOrder : Qt::AscendingOrder);
}

void VariablesView::rebuild() {
    options_.with_token.clear();
    start_building();
}

void VariablesView::start_building() {
    if (!session_->document()) {
        building_.drop();
        show_tree({});
        return;
    }
    building_.start(
        "Listing variables",
        [document = session_->document(),
         options = with_statistics(options_, *session_, *outliers_, sorted_column_),
         damaged = session_->health().damaged_variables](JobContext& /*job*/) {
            return VariableTree::build(document, options, damaged);
        },
        [this](VariableTree tree) { show_tree(std::move(tree)); }, session_->reporter());
}

bool VariablesView::find_token() {
    const Document& document = *session_->document();
    const QString word = QString::fromStdString(options_.search).trimmed();
    std::map<VocabularyPtr, bool> has_word = {{nullptr, false}};
    for (const Variable& variable : document.model().variables) {
        const RowLabels labels{.vocabulary = session_->vocabulary().of(variable)};
        const auto [known, is_new] = has_word.try_emplace(labels.vocabulary);
        known->second = is_new ? labels.row_of_word(word).has_value() : known->second;
        if (const std::optional<std::size_t> index =
                known->second ? document.stored_as(variable.name) : std::nullopt) {
            options_.with_token.insert(*index);
        }
    }
    return !options_.with_token.empty();
}

QString VariablesView::empty_note() const {
    const VariableTree& tree = model_->tree();
    if (!tree.document) {
        return "No save is open, so there are no variables to list.";
    }
    if (tree.node_of.empty()) {
        return "This checkpoint holds no variables.";
    }
    if (!options_.search.empty()) {
        return options_.show == VariableTree::Show::All
                   ? no_match_note(options_.search)
                   : qformat("No variable matches both “%1” and this filter.", options_.search);
    }
    return options_.show == VariableTree::Show::Flagged && !outliers_->is_complete()
               ? "Nothing is flagged so far. Not all values have been read."
               : "No variable matches this filter.";
}

void VariablesView::show_tree(VariableTree tree) {
    const std::size_t all = tree.node_of.size();
    const std::size_t listed = all - static_cast<std::size_t>(std::ranges::count(tree.node_of, 0U));
    if (listed == 0 && all > 0 && !options_.search.empty() && options_.with_token.empty() && find_token()) {
        start_building();
        return;
    }
    const bool is_by_token = listed > 0 && !options_.with_token.empty();
    if (is_by_token) {
        count_->set_text(qformat("%1 with this token", listed));
    } else {
        count_->set_text(listed == all ? "" : qformat("%1 of %2", listed, all));
    }
    model_->set_shows_flags(options_.show == VariableTree::Show::Flagged);
    model_->set_tree(std::move(tree));
    table_->set_empty_note(empty_note());
    expand_scopes();
    follow_selection();
    detail_->set_wanted_word(is_by_token ? QString::fromStdString(options_.search).trimmed() : QString());
}

void VariablesView::expand_scopes() {
    // Expand level by level while the list stays short. A search expands more, to show its results.
    const std::size_t most_rows = options_.search.empty() ? 60 : 500;
    const QScopedValueRollback expanding(is_expanding_, true);
    const VariableTree& tree = model_->tree();
    const std::vector<VariableTree::Node>& nodes = tree.nodes;
    std::vector<std::size_t> level;
    std::ranges::copy(tree.children(nodes.front()), std::back_inserter(level));
    for (std::size_t rows = level.size(); !level.empty();) {
        for (const std::size_t node : level) {
            rows += nodes[node].variable || nodes[node].table ? 0 : nodes[node].child_count;
        }
        std::vector<std::size_t> next;
        for (const std::size_t node : level) {
            const auto wanted =
                options_.search.empty() ? expansions_.find(nodes[node].path) : expansions_.end();
            if (wanted != expansions_.end()
                    ? wanted->second
                    : !nodes[node].variable && (!nodes[node].table || !options_.search.empty()) &&
                          rows <= most_rows) {
                table_->expand(model_->index_of_node(node));
                std::ranges::copy(tree.children(nodes[node]), std::back_inserter(next));
            }
        }
        level = std::move(next);
    }
}

bool VariablesView::follow_scope() {
    const std::vector<VariableTree::Node>& nodes = model_->tree().nodes;
    const auto scope =
        scope_.empty() ? nodes.end() : std::ranges::find_if(nodes, [this](const VariableTree::Node& node) {
            return !node.variable && !node.table && node.path == scope_;
        });
    panes_->setCurrentIndex(scope == nodes.end() ? 0 : 1);
    if (scope == nodes.end()) {
        scope_.clear();
        return false;
    }
    const auto node = static_cast<std::size_t>(scope - nodes.begin());
    const QScopedValueRollback expanding(is_expanding_, true);
    table_->select_index(model_->index_of_node(node));
    scope_pane_->show_scope(node);
    return true;
}

void VariablesView::follow_selection() {
    const std::optional<std::size_t> selected = session_->selected();
    if (const std::string name = selected ? session_->document()->variable(*selected).name : "";
        name != selected_) {
        selected_ = name;
        scope_.clear();
    }
    if (follow_scope() || !selected || !model_->is_current() || is_choosing_a_table_) {
        return;
    }
    // If the entry's table is collapsed, select the table's row.
    const std::vector<VariableTree::Node>& nodes = model_->tree().nodes;
    std::size_t shown_node = model_->tree().node_of.at(*selected);
    if (const std::size_t table = nodes[shown_node].parent;
        nodes[table].table && !table_->isExpanded(model_->index_of_node(table))) {
        shown_node = table;
    }
    const QScopedValueRollback expanding(is_expanding_, true);
    // A search may hide the current row, and leave other selected ones.
    if (shown_node != 0 || table_->selected_rows().isEmpty()) {
        table_->select_index(model_->index_of_node(shown_node));
    }
}

void VariablesView::take_statistics() {
    model_->take_statistics();
    if (options_.needs_statistics()) {
        rebuild();
    }
}

}  // namespace ckptscope::ui
