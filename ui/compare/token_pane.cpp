#include "ui/compare/token_pane.h"

#include <QRegularExpression>

#include "ui/plots/colours.h"
#include "ui/session/open_vocabulary.h"
#include "ui/style/names.h"
#include "ui/style/text.h"
#include "ui/widgets/path_dialog.h"

namespace ckptscope::ui {
namespace {

bool may_have_tokens(const Comparison& comparison, const ComparisonRow& row) {
    const Variable& variable = comparison.variable_of(row);
    return row.has_statistics() && variable.role == Role::Weight && variable.shape.size() == 2 &&
           !variable.table && !variable.is_packed && variable.count() > 0 &&
           kind_of(variable.dtype) == DTypeKind::Float;
}

bool is_named_as_embeddings(const Variable& variable) {
    static const QRegularExpression words("emb|wte|^shared", QRegularExpression::CaseInsensitiveOption);
    return qstr(variable.display_name()).contains(words);
}

/// 0 for embeddings, and 1 for an output head.
int token_side_of(const Variable& variable) {
    static const QRegularExpression words(R"((head|output|decoder|embed_out)([./]weight)?$)",
                                          QRegularExpression::CaseInsensitiveOption);
    return qstr(variable.display_name()).contains(words) ? 1 : 0;
}

std::vector<Cell> token_cells(const Vocabulary& vocabulary, std::int64_t row) {
    const std::string_view token = vocabulary.label(row);
    return {token.empty() ? Cell::absent("no token") : Cell{.text = token_text(token)},
            {.text = QString::number(row), .tone = Tone::Muted}};
}

}  // namespace

TokenPane::TokenPane(Session& session)
    : session_(&session),
      table_(new RowsTable(session, "Tokens that moved most",
                           {{.title = "Token"},
                            {.title = "Id", .width = 68, .kind = Column::Kind::Figure},
                            {.title = "Moved, L2", .width = 84, .kind = Column::Kind::Figure},
                            {.width = 90, .least_table_width = 470},
                            {.title = "Times the median", .width = 116, .kind = Column::Kind::Figure}})),
      tokens_(stack({rule(), strip({title_, kStretch, sides_}, 5, 5), table_}, table_)) {
    QPushButton* attach = side_button("Attach a vocabulary…", true);
    attach_row_ = stack({rule(), strip({attach_note_, kStretch, attach}, 4, 4)}, nullptr);
    table_->setMinimumHeight(px(104));
    stack({tokens_, attach_row_}, tokens_, this);

    connect(sides_, &Segments::chosen, this,
            [this](int side) { list_table(tables_.at(static_cast<std::size_t>(side))); });
    connect(attach, &QPushButton::clicked, this, [this] {
        choose_path(this, "Attach a vocabulary", {}, QFileDialog::ExistingFile,
                    [this, variable = unlabelled_](const QString& path) {
                        if (session_->item() != nullptr) {
                            session_->vocabulary().attach(path_from(path), variable);
                        }
                    });
    });
    connect(&session.vocabulary(), &OpenVocabulary::changed, this, [this] {
        find_tables();
        refresh();
        list();
    });
}

void TokenPane::show_comparison(std::shared_ptr<const Comparison> comparison, const ComparisonRow* selected) {
    selected_ = selected;
    if (comparison != comparison_) {
        list_table(nullptr);
        comparison_ = std::move(comparison);
        find_tables();
    }
    refresh();
}

void TokenPane::find_tables() {
    tables_ = {};
    longest_ = nullptr;
    for (const ComparisonRow& row :
         comparison_ ? std::span(comparison_->rows) : std::span<const ComparisonRow>()) {
        if (!may_have_tokens(*comparison_, row)) {
            continue;
        }
        const Variable& variable = comparison_->variable_of(row);
        if (session_->vocabulary().of(variable)) {
            const ComparisonRow*& table = tables_.at(static_cast<std::size_t>(token_side_of(variable)));
            table = table != nullptr ? table : &row;
        }
        if ((longest_ == nullptr || variable.shape[0] > comparison_->variable_of(*longest_).shape[0]) &&
            is_named_as_embeddings(variable)) {
            longest_ = &row;
        }
    }
}

void TokenPane::refresh() {
    int side = sides_->current();
    if (selected_ != nullptr && may_have_tokens(*comparison_, *selected_) &&
        session_->vocabulary().of(comparison_->variable_of(*selected_))) {
        side = token_side_of(comparison_->variable_of(*selected_));
        tables_.at(static_cast<std::size_t>(side)) = selected_;
    } else if (tables_.at(static_cast<std::size_t>(side)) == nullptr && tables_[0] != tables_[1]) {
        side = 1 - side;
    }
    sides_->setVisible(tables_[0] != nullptr && tables_[1] != nullptr);
    sides_->set_current(side);
    list_table(tables_.at(static_cast<std::size_t>(side)));
    tokens_->setVisible(has_tokens());
    offer_to_attach();
    Q_EMIT has_tokens_changed();
}

void TokenPane::offer_to_attach() {
    // A vocabulary is meant for the embeddings, even while another layer is selected.
    const ComparisonRow* row = has_tokens() ? nullptr : longest_;
    if (selected_ != nullptr && may_have_tokens(*comparison_, *selected_) &&
        ((longest_ == nullptr && !has_tokens()) ||
         is_named_as_embeddings(comparison_->variable_of(*selected_)))) {
        row = selected_;
    }
    const Variable* variable = row != nullptr ? &comparison_->variable_of(*row) : nullptr;
    attach_row_->setVisible(variable != nullptr && !session_->vocabulary().of(*variable));
    if (variable != nullptr) {
        unlabelled_ = variable->name;
        attach_note_->set_text(qformat("No tokens label the rows of %1", variable->display_name()));
    }
}

void TokenPane::list_table(const ComparisonRow* row) {
    if (std::exchange(listed_, row) == row) {
        return;
    }
    measuring_.drop();
    norms_.reset();
    list();
    if (row != nullptr) {
        const Variable& variable = comparison_->variable_of(*row);
        title_->set_text(token_side_of(variable) == 0 ? "Tokens whose embeddings moved most"
                                                      : "Tokens whose output rows moved most");
        title_->setToolTip(plain_tooltip(qstr(variable.display_name())));
        measure();
    }
}

void TokenPane::measure() {
    if (listed_ == nullptr || norms_ || !isVisible()) {
        return;
    }
    const VariablePair pair = VariablePair::of(*comparison_, *listed_);
    if (!pair) {
        table_->set_empty_note("The two tables cannot be subtracted.");
        return;
    }
    const Download download = Download::scan("Tokens that moved", 2 * pair.cost());
    table_->set_empty_note(download.note("Reading…"));
    measuring_.start(
        {"Ranking tokens", download}, session_->backend_call(&Backend::norms, pair.after, pair.before),
        [this](MatrixNorms norms) {
            norms_ = std::move(norms.rows);
            table_->set_empty_note("No token moved.");
            list();
        },
        [this](const Error& error) { table_->set_empty_note(as_sentence(error)); });
}

void TokenPane::list() {
    std::vector<std::vector<Cell>> lines;
    const VocabularyPtr vocabulary =
        listed_ != nullptr ? session_->vocabulary().of(comparison_->variable_of(*listed_)) : nullptr;
    if (vocabulary && norms_) {
        for (const std::int64_t row : norms_->first_not_finite) {
            lines.emplace_back(token_cells(*vocabulary, row))
                .push_back({.text = "NaN, Inf", .tone = Tone::NotFinite});
        }
        for (const LineNorms::Entry& entry : norms_->largest) {
            const double times = entry.l2 / norms_->median;
            std::vector<Cell>& line = lines.emplace_back(token_cells(*vocabulary, entry.index));
            line.push_back(Cell::of_figure(entry.l2));
            line.push_back({.bar = Cell::Bar{.solid = entry.l2 / norms_->largest.front().l2,
                                             .colour = QColor(sequential(0.5))}});
            line.push_back({.text = QString::number(times, 'f', times < 10 ? 1 : 0) + "×",
                            .exact = Cell::of_figure(times).exact});
        }
    }
    table_->set_rows(std::move(lines));
}

}  // namespace ckptscope::ui
