#include "ui/compare/pair_pane.h"

#include <QScrollArea>

#include <algorithm>

#include "core/model/checkpoint/matrix_view.h"
#include "ui/compare/change_total.h"
#include "ui/plots/colours.h"
#include "ui/style/names.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

QString why_not_drawn(const Comparison& comparison, const ComparisonRow& row) {
    switch (row.status) {
        case Status::Added: return "This variable is only in B.";
        case Status::Removed: return "This variable is only in A.";
        case Status::Reshaped:
            return qformat("The shapes differ: %1.",
                           what_else_changed(*comparison.a, *comparison.b, row.pairing));
        default:
            return row.failure ? qstr(Finding::error(*row.failure).summary())
                               : "These values are not numbers, so they cannot be drawn.";
    }
}

/// The length of the scopes that all these names start with.
std::size_t shared_scopes_length(const std::vector<std::string>& names) {
    const auto [first, last] = std::ranges::minmax(names);
    const auto shared = std::ranges::mismatch(first, last).in1 - first.begin();
    return first.substr(0, static_cast<std::size_t>(shared)).find_last_of("./") + 1;
}

}  // namespace

PairPane::PairPane(Session& session) : session_(&session) {
    histograms_->set_logarithmic(true);
    auto* legend = new Legend(
        [] {
            return std::vector<Legend::Entry>{{"A", theme().scope(kScopeColours, true)}, {"B", theme().text}};
        },
        Qt::AlignRight);
    QWidget* pictures = stack({strip({kStretch, heat_map_controls(maps_)}, 6, 0), chooser_, maps_}, maps_);
    pages_->addWidget(make_summary());
    pages_->addWidget(split_panes("pair-maps", Qt::Vertical, pictures, moved_rows_, 380, 190));
    pages_->addWidget(stack(
        {strip({heading("Values"), new Label(kLabelStyle, "count, log scale"), legend}, 8, 0), histograms_},
        histograms_));
    pages_->addWidget(keys_);
    members_->setMinimumWidth(px(120));
    members_->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
    shape_->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Preferred);
    QWidget* header = strip({title_, shape_, kStretch, tabs_}, 0, 0);
    header->setFixedHeight(px(42));
    stack({header, members_row_, figures_, rule(), pages_}, pages_, this);

    connect(tabs_, &Segments::chosen, this, &PairPane::show_page);
    connect(members_, &QComboBox::activated, this,
            [this](int index) { Q_EMIT row_chosen(offered_.at(static_cast<std::size_t>(index))); });
    connect(chooser_, &PlaneChooser::changed, this, &PairPane::show_plane);
    connect(moved_rows_, &RowsTable::row_chosen, this,
            [this](std::size_t line) { maps_->show_row(chooser_->go_to(moved_rows_->position_of(line))); });
    connect(matrix_, &MatrixPlots::rank_found, figures_, &ChangeFigures::show_rank);
    connect(matrix_, &MatrixPlots::row_chosen, this, [this](std::int64_t row) {
        const MatrixView view = MatrixView::required(*pair_.after, *comparison_->b);
        tabs_->set_current(HeatMapPage);
        maps_->show_row(
            chooser_->go_to(static_cast<std::uint64_t>(row) * (view.is_transposed ? 1 : view.columns)));
    });
    show_pair(nullptr, nullptr);
    offer_rows({});
}

QWidget* PairPane::make_summary() {
    note_->setAlignment(Qt::AlignCenter);
    note_->setMargin(px(16));
    auto* column = new QVBoxLayout(new QWidget);
    column->setContentsMargins({});
    column->setSpacing(0);
    for (QWidget* part : std::initializer_list<QWidget*>{matrix_, moved_values_, note_}) {
        column->addWidget(part, 6);
    }
    column->addWidget(tokens_);
    connect(tokens_, &TokenPane::has_tokens_changed, this,
            [this, column] { column->setStretchFactor(tokens_, tokens_->has_tokens() ? 5 : 0); });
    auto* area = new QScrollArea;
    area->setFrameShape(QFrame::NoFrame);
    area->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    area->setWidgetResizable(true);
    area->setWidget(column->parentWidget());
    fill_with(area->widget(), QPalette::Base);
    return area;
}

void PairPane::show_pair(const std::shared_ptr<const Comparison>& comparison, const ComparisonRow* row) {
    comparison_ = comparison;
    row_ = row;
    show_title();
    absence_ = row != nullptr ? why_not_drawn(*comparison, *row) : "Select a variable to see how it changed.";
    const bool is_by_key = row != nullptr && row->difference.keys;
    pair_ = row != nullptr && !is_by_key ? VariablePair::of(*comparison, *row) : VariablePair();
    keys_->show_pair(comparison, is_by_key ? row : nullptr);
    histograms_->show_variables(pair_.after, pair_.before);
    chooser_->set_variable(pair_.after);
    show_summary();
    tokens_->show_comparison(comparison, row);
    show_page();
}

void PairPane::show_title() {
    if (row_ == nullptr) {
        title_->set_text({});
        shape_->set_text({});
        return;
    }
    const Variable& variable = comparison_->variable_of(*row_);
    const QString name = qstr(variable.display_name());
    // A shortened name keeps its end, and `.weight` there would push out the module.
    title_->set_text(name.endsWith(".weight") ? name.section('.', 0, -2) : name);
    shape_->set_text(
        qstr(variable.shape.size() == 1 ? count_of(variable.count(), "value") : shape_text(variable.shape)));
    title_->setToolTip(plain_tooltip(name + "\n" + shape_->text()));
    // The name matters more than the shape.
    const int room = width() - tabs_->sizeHint().width() - shape_->sizeHint().width() - px(56);
    shape_->setVisible(room >= std::min(title_->sizeHint().width(), px(220)));
}

void PairPane::offer_rows(std::span<const std::size_t> rows) {
    offered_.assign(rows.begin(), rows.end());
    members_row_->setVisible(rows.size() > 1);
    if (rows.size() < 2) {
        return;
    }
    std::vector<std::string> names;
    for (const std::size_t row : rows) {
        names.push_back(comparison_->variable_of(comparison_->rows[row]).display_name());
    }
    const std::size_t shared = shared_scopes_length(names);
    QStringList items;
    for (std::size_t index = 0; index < rows.size(); ++index) {
        items << qformat("%1  (%2)", names[index].substr(shared),
                         total_of(*comparison_, rows.subspan(index, 1)).text(ChangeFigure::Relative));
    }
    set_items(*members_, items);
    members_->setCurrentIndex(static_cast<int>(
        std::ranges::find(rows, row_, [this](std::size_t row) { return &comparison_->rows[row]; }) -
        rows.begin()));
    members_note_->set_text(qformat("One of %1 in this cell", rows.size()));
}

void PairPane::show_page() {
    const bool is_by_key = row_ != nullptr && row_->difference.keys;
    tabs_->setVisible(!is_by_key);
    pages_->setCurrentIndex(is_by_key ? KeysPage : tabs_->current());
}

void PairPane::show_plane() {
    const VariableRef& after = chooser_->variable();
    if (pair_ && after && after->shape != pair_.after->shape) {
        pair_ = {.before = pair_.before.with_shape(after->shape), .after = after};
        show_summary();
    }
    maps_->show_subject(
        {.variable = after, .before = pair_.before, .plane = chooser_->plane(), .absence = absence_});
    moved_rows_->show_pair(pair_);
}

void PairPane::show_summary() {
    const bool has_changed = pair_ && row_->status == Status::Changed;
    const std::optional<MatrixView> view =
        has_changed ? MatrixView::of(*pair_.after, comparison_->b->format) : std::nullopt;
    figures_->show_row(row_);
    matrix_->show_matrix(view ? pair_.after : VariableRef(), view ? pair_.before : VariableRef());
    moved_values_->show_pair(has_changed && !view ? pair_ : VariablePair());
    note_->setText(wrappable(row_ != nullptr && row_->status == Status::Same
                                 ? "This variable has the same values in A and B."
                                 : absence_));
    matrix_->setVisible(view.has_value());
    moved_values_->setVisible(has_changed && !view);
    note_->setVisible(!has_changed);
}

}  // namespace ckptscope::ui
