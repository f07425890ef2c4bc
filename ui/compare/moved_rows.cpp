#include "ui/compare/moved_rows.h"

#include <cmath>

#include "core/model/checkpoint/matrix_view.h"
#include "ui/plots/colours.h"
#include "ui/session/open_vocabulary.h"
#include "ui/style/names.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

/// The numbers of a range of rows, and the tokens of its first few.
Cell moved_rows_cell(std::uint64_t first, std::uint64_t count, const VocabularyPtr& vocabulary) {
    constexpr std::uint64_t kMostTokens = 4;
    QStringList tokens;
    for (std::uint64_t row = first; vocabulary && row < first + std::min(count, kMostTokens); ++row) {
        tokens << token_text(vocabulary->label(static_cast<std::int64_t>(row)));
    }
    const QString words = tokens.join("  ") + (vocabulary && count > kMostTokens ? "  …" : "");
    const QString numbers =
        QString::number(first) + (count > 1 ? " – " + QString::number(first + count - 1) : "");
    const QString exact = (numbers + " " + words).trimmed();
    return {
        .text = (numbers + "   " + words).trimmed(), .exact = exact, .exported = Exported::of_literal(exact)};
}

}  // namespace

MovedRows::MovedRows(Session& session, const QString& name, const QString& first_title)
    : RowsTable(session, name,
                {{.title = first_title},
                 {.width = 120, .least_table_width = 380},
                 {.title = "Moved, L2", .width = 100, .kind = Column::Kind::Figure}}) {
    connect(&session.vocabulary(), &OpenVocabulary::changed, this, &MovedRows::list);
}

void MovedRows::show_pair(VariablePair pair) {
    if (pair && pair == pair_) {
        return;
    }
    pair_ = std::move(pair);
    surveying_.drop();
    survey_.reset();
    list();
    set_empty_note("There are no rows to rank.");
    survey();
}

void MovedRows::showEvent(QShowEvent* event) {
    RowsTable::showEvent(event);
    survey();
}

void MovedRows::survey() {
    constexpr std::size_t kMostRows = 50;
    if (!pair_ || survey_ || !isVisible()) {
        return;
    }
    const Download download = session().download_for_selection("Rows that moved", pair_.cost());
    set_empty_note(download.note("Reading…"));
    surveying_.start(
        {"Ranking rows", download},
        session().backend_call(&Backend::survey_rows, pair_.after, pair_.before, kMostRows),
        [this](RowSurvey survey) {
            survey_ = std::move(survey);
            list();
            set_empty_note("Nothing moved.");
        },
        [this](const Error& error) { set_empty_note(as_sentence(error)); });
}

void MovedRows::list() {
    std::vector<std::vector<Cell>> lines;
    targets_.clear();
    const RowSurvey survey = survey_.value_or(RowSurvey());
    const VocabularyPtr vocabulary = pair_ ? session().vocabulary().of(*pair_.after) : nullptr;
    for (const RowSurvey::Band& band : survey.not_finite) {
        Cell rows = moved_rows_cell(band.first, band.count, vocabulary);
        rows.tone = Tone::NotFinite;
        rows.icon = Icon::NotFinite;
        targets_.push_back(band.position);
        lines.push_back({rows, {}, {.text = "NaN, Inf", .tone = Tone::NotFinite}});
    }
    for (const RowSurvey::Moved& moved : survey.moved) {
        const ckptscope::Shape& shape = pair_.after->shape;
        targets_.push_back(shape.empty() ? 0 : moved.row * (element_count(shape) / shape[0]));
        lines.push_back({moved_rows_cell(moved.row, 1, vocabulary),
                         {.bar = Cell::Bar{.solid = std::fmin(1, moved.l2 / survey.moved.front().l2),
                                           .colour = QColor(sequential(0.5))}},
                         Cell::of_figure(moved.l2)});
    }
    // A TensorFlow kernel is drawn by its last axis, so say that these are indexes on the first.
    const bool is_transposed =
        pair_ &&
        MatrixView::of(*pair_.after, pair_.after.checkpoint()->format).value_or(MatrixView()).is_transposed;
    for (std::vector<Cell>& line : std::span(lines).first(is_transposed ? lines.size() : 0)) {
        line.front().text = qformat("[%1, …]", line.front().text);
    }
    set_rows(std::move(lines));
}

}  // namespace ckptscope::ui
