#include "ui/compare/pair_pane.h"

#include <cmath>

#include "core/model/checkpoint/remote_bytes.h"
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
            return row.failure && comparison.variable_of(row).table
                       ? qstr(Finding::error(*row.failure).summary())
                       : "These values are not numbers, so they cannot be drawn.";
    }
}

}  // namespace

PairPane::PairPane(Session& session)
    : session_(&session),
      table_(new RowsTable(session, "Rows that moved most",
                           {{.title = "Rows"},
                            {.width = 76, .least_table_width = 300},
                            {.title = "Moved, L2", .width = 92, .kind = Column::Kind::Figure}})) {
    histograms_->set_logarithmic(true);
    auto* legend = new Legend(
        [] {
            return std::vector<Legend::Entry>{{"A", theme().scope(kScopeColours, true)}, {"B", theme().text}};
        },
        Qt::AlignRight);
    QWidget* pictures =
        stack({strip({title_, kStretch, heat_map_controls(maps_)}, 8, 4), chooser_, maps_}, maps_);
    QWidget* values = stack(
        {strip({heading("Values"), new Label(kLabelStyle, "count, log scale"), legend}, 8, 0), histograms_},
        histograms_);
    set_content(this,
                split_panes("pair", Qt::Horizontal, pictures,
                            split_panes("pair-figures", Qt::Vertical, values, table_, 190, 200), 905, 310));

    connect(chooser_, &PlaneChooser::changed, this, &PairPane::show_plane);
    connect(table_, &RowsTable::row_chosen, this,
            [this](std::size_t line) { maps_->show_row(chooser_->go_to(targets_.at(line))); });
    show_pair(nullptr, nullptr);
}

void PairPane::show_pair(const std::shared_ptr<const Comparison>& comparison, const ComparisonRow* row) {
    title_->set_text(row != nullptr ? qstr(comparison->variable_of(*row).display_name()) : QString());
    absence_ = row != nullptr ? why_not_drawn(*comparison, *row) : "Select a variable to see how it changed.";
    before_ = {};
    VariableRef after;
    if (row != nullptr && row->pairing.a && row->pairing.b) {
        std::tie(before_, after) =
            VariableRef::side_by_side({comparison->a, *row->pairing.a}, {comparison->b, *row->pairing.b});
    }
    histograms_->show_variables(after, before_);
    chooser_->set_variable(std::move(after));
}

void PairPane::show_plane() {
    constexpr std::size_t kMostRows = 50;
    const VariableRef& after = chooser_->variable();
    if (before_ && before_->shape != after->shape) {
        before_ = before_.with_shape(after->shape);
    }
    maps_->show_subject(
        {.variable = after, .before = before_, .plane = chooser_->plane(), .absence = absence_});
    if (after && std::exchange(surveyed_, after) == after) {
        return;  // Same variable, different plane.
    }
    surveying_.drop();
    list_rows({});
    const Download download = session_->download_for_selection(
        "Rows that moved", remote_bytes(after.get()) + remote_bytes(before_.get()));
    table_->set_empty_note(after ? download.note("Reading…") : "There are no rows to rank.");
    if (after) {
        surveying_.start(
            {"Ranking rows", download},
            session_->backend_call(&Backend::survey_rows, after, before_, kMostRows),
            [this](const RowSurvey& survey) {
                list_rows(survey);
                table_->set_empty_note("No row moved.");
            },
            [this](const Error& error) { table_->set_empty_note(as_sentence(error)); });
    }
}

void PairPane::list_rows(const RowSurvey& survey) {
    std::vector<std::vector<Cell>> lines;
    targets_.clear();
    for (const RowSurvey::Band& band : survey.not_finite) {
        targets_.push_back(band.position);
        lines.push_back(
            {{.text = qstr(band.first) + (band.count > 1 ? " – " + qstr(band.first + band.count - 1) : ""),
              .tone = Tone::NotFinite,
              .icon = Icon::NotFinite},
             {},
             {.text = "NaN, Inf", .tone = Tone::NotFinite}});
    }
    for (const RowSurvey::Moved& moved : survey.moved) {
        const Shape& shape = chooser_->plane().shape;
        targets_.push_back(shape.empty() ? 0 : moved.row * (element_count(shape) / shape[0]));
        lines.push_back({{.text = qstr(moved.row), .exact = QString::number(moved.row)},
                         {.bar = Cell::Bar{.solid = std::fmin(1, moved.l2 / survey.moved.front().l2),
                                           .colour = QColor(sequential(0.5))}},
                         Cell::of_figure(moved.l2)});
    }
    table_->set_rows(std::move(lines));
}

}  // namespace ckptscope::ui
