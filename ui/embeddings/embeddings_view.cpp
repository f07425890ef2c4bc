#include "ui/embeddings/embeddings_view.h"

#include <QStackedWidget>

#include "core/backend/backend.h"
#include "core/base/natural_order.h"
#include "core/base/path.h"
#include "ui/session/scan_results.h"
#include "ui/style/text.h"
#include "ui/widgets/row_labels.h"
#include "ui/widgets/selection_bar.h"

namespace ckptscope::ui {
namespace {

std::size_t scope_of_table(const Document& document, const KeyedTable& table) {
    return document.traits[document.stored_as(table.name.text()).value()].scope;
}

Cell not_finite_cell(const Session& session, const Document& document, const KeyedTable& table) {
    const std::optional<Outcome<Statistics>> outcome =
        session.document().get() == &document ? session.scans().statistics(table) : std::nullopt;
    if (!outcome || outcome->failure) {
        return outcome ? Cell{.text = "unreadable", .tone = Tone::Warning} : Cell();
    }
    return Cell::of_not_finite(outcome->value.not_finite());
}

Cell name_cell(const KeyedTable& table, const TablePtr& weights) {
    Cell cell{.text = qstr(table.name.text()), .exact = qstr(table.name.text())};
    if (weights) {
        const bool differs = weights->admitted.size() != table.admitted.size();
        cell.text = "    └ " + qstr(table.slot_label());
        cell.note = differs ? "slot, keys differ from its weights" : "slot";
        cell.tone = differs ? Tone::Warning : Tone::Plain;
    } else if (table.has_side_files()) {
        cell.note = qformat("and %1 on SSD", count_of(table.rows_outside(), "row"));
    }
    return cell;
}

std::vector<Cell> table_row(const Session& session, const Document& document, const KeyedTable& table,
                            std::uint64_t most_rows) {
    const TablePtr weights = table_named(document.checkpoint, table.slot_of);
    const auto share = [most_rows](std::uint64_t rows) {
        return rows > 0 ? static_cast<double>(rows) / static_cast<double>(most_rows) : 0;
    };
    Cell skew_cell;
    if (const std::optional<double> skew = table.imbalance(); skew && table.parts.size() > 1) {
        skew_cell = {.text = QString::number(*skew, 'f', 2) + "×", .exact = Cell::of_figure(*skew).exact};
    }
    return {name_cell(table, weights),
            Cell::of_count(table.admitted.size()),
            weights ? Cell()
                    : Cell{.bar = Cell::Bar{.solid = share(table.admitted.size()),
                                            .pale = share(table.filtered.size()),
                                            .scope = scope_of_table(document, table)}},
            table.filtered.size() > 0 ? Cell::of_count(table.filtered.size()) : Cell(),
            Cell::of_count(table.dim()),
            Cell::of_count(table.parts.size()),
            skew_cell,
            Cell::of_bytes(table.bytes()),
            not_finite_cell(session, document, table)};
}

}  // namespace

EmbeddingsView::EmbeddingsView(Session& session)
    : session_(&session),
      tables_(new RowsTable(session, "Keyed tables",
                            {{.title = "Table"},
                             {.title = "Keys", .width = 110, .kind = Column::Kind::Figure},
                             {.width = 104, .least_table_width = 960},
                             {.title = "Filtered", .width = 104, .kind = Column::Kind::Figure},
                             {.title = "Dim", .width = 56, .kind = Column::Kind::Figure},
                             {.title = "Parts", .width = 60, .kind = Column::Kind::Figure},
                             {.title = "Skew", .width = 68, .kind = Column::Kind::Figure},
                             {.title = "Size", .width = 96, .kind = Column::Kind::Quantity},
                             {.title = "NaN, Inf", .width = 92, .kind = Column::Kind::Figure}})),
      keys_(new RowsTable(
          session, "Notable keys",
          {{.title = "Notable keys"}, {.title = "Seen", .width = 100, .kind = Column::Kind::Figure}})) {
    keys_->setMinimumWidth(px(290));  // Room for a key of 64 bits, which must not be rounded.
    auto* tabs = new Segments({"Row", "Nearest keys", "Over the run"});
    auto* pages = new QStackedWidget;
    pages->addWidget(found_);
    pages->addWidget(neighbours_);
    pages->addWidget(history_);
    QWidget* look = stack({strip({heading("Key"), key_, partial_, kStretch, tabs}, 6, 6), pages}, pages);
    QWidget* lower = split_panes("table-figures", Qt::Vertical, plots_,
                                 split_panes("keys", Qt::Horizontal, keys_, look, 370, 845), 250, 250);
    auto* bar = new SelectionBar(session, [this] { return highlighted(); }, *tables_);
    set_content(this,
                split_panes("embeddings", Qt::Vertical, stack({tables_, bar}, tables_), lower, 190, 500));

    connect(tables_, &RowsTable::row_chosen, this,
            [this](std::size_t row) { session_->select_named(listed_.at(row)->name.text()); });
    connect(keys_, &RowsTable::row_chosen, this, [this](std::size_t row) {
        is_key_chosen_ = true;
        key_->setText(QString::number(notable_keys_.at(row)));
        look_up();
    });
    connect(key_, &QLineEdit::returnPressed, this, [this] {
        is_key_chosen_ = !key_->text().isEmpty();
        keys_->select_index({});
        look_up();
    });
    connect(tabs, &Segments::chosen, pages, &QStackedWidget::setCurrentIndex);
    connect(neighbours_, &NeighboursTable::row_wanted, this, [this](std::int64_t key) {
        key_->setText(QString::number(key));
        Q_EMIT key_->returnPressed();
    });
    connect(&session, &Session::document_changed, this, &EmbeddingsView::list_tables);
    connect(&session, &Session::selection_changed, this, &EmbeddingsView::follow_selection);
    connect(&session.scans(), &ScanResults::statistics_changed, tables_->viewport(),
            qOverload<>(&QWidget::update));
}

std::vector<std::string_view> EmbeddingsView::highlighted() const {
    std::vector<std::string_view> names;
    std::ranges::transform(
        tables_->selected_row_numbers(), std::back_inserter(names),
        [this](std::size_t row) { return std::string_view(listed_.at(row)->admitted.keys.name); });
    return names;
}

void EmbeddingsView::list_tables() {
    const DocumentPtr document = session_->document();
    surveying_.drop();
    shown_.reset();
    show_key_note("Select a table.");
    listed_ = document ? document->checkpoint.tables : std::vector<TablePtr>();
    const auto family_of = [](const TablePtr& table) {
        return table->slot_of.empty() ? table->name.text() : table->slot_of;
    };
    std::ranges::stable_sort(listed_, natural_less, family_of);
    std::uint64_t most_rows = 0;
    for (const TablePtr& table : listed_) {
        most_rows = std::max(most_rows, table->admitted.size() + table->filtered.size());
    }
    tables_->set_rows(listed_.size(),
                      [session = session_, document, tables = listed_, most_rows](std::size_t row) {
                          return table_row(*session, *document, *tables[row], most_rows);
                      });
}

void EmbeddingsView::follow_selection() {
    if (listed_.empty() || !isVisible()) {
        return;
    }
    const Document& document = *session_->document();
    const std::optional<std::size_t> selected = session_->selected();
    TablePtr table = selected ? table_named(document.checkpoint, document.model_name(*selected)) : nullptr;
    table = table ? table : shown_;
    table = table ? table : listed_.front();
    tables_->select_row(std::ranges::find(listed_, table) - listed_.begin());
    if (std::exchange(shown_, table) != table) {
        show_table(table);
    }
}

void EmbeddingsView::show_table(const TablePtr& table) {
    plots_->show_table(*table, scope_of_table(*session_->document(), *table));
    partial_->set_text(table->has_side_files() ? "Rows on SSD are only counted, so these numbers are partial."
                                               : QString());
    list_keys({});
    const Download download =
        Download::scan("Survey of keys", ReadCost::at(session_->document()->checkpoint.path, table->bytes()));
    plots_->show_note(download.note("Reading…"));
    keys_->set_empty_note(download.note("Reading…"));
    surveying_.start(
        {qformat("Surveying %1", table->name.text()), download},
        session_->backend_call(&Backend::survey_table, TableRef{session_->document()->handle, table}),
        [this](const TableSurvey& survey) {
            plots_->show_frequencies(survey);
            plots_->show_ages(survey);
            list_keys(survey);
            keys_->set_empty_note("No key stands out.");
        },
        [this](const Error& error) {
            plots_->show_note(capitalised(qstr(error.problem().cause)) + ".");
            keys_->set_empty_note("The table was not read.");
        });
}

void EmbeddingsView::list_keys(const TableSurvey& survey) {
    std::vector<std::vector<Cell>> rows;
    rows.reserve(survey.wild_keys.size() + survey.hottest.size());
    notable_keys_ = survey.wild_keys;
    for (const std::int64_t key : survey.wild_keys) {
        rows.push_back({key_cell(key), {.text = "NaN or huge", .tone = Tone::Warning}});
    }
    for (const TableSurvey::Hot& hot : survey.hottest) {
        notable_keys_.push_back(hot.key);
        rows.push_back({key_cell(hot.key), Cell::of_count(hot.count)});
    }
    keys_->set_rows(std::move(rows));
    if (!is_key_chosen_) {
        key_->setText(notable_keys_.empty() ? QString() : QString::number(notable_keys_[0]));
        keys_->select_row(0);
    }
    look_up();
}

void EmbeddingsView::show_key_note(const QString& note) {
    found_->show_note(note);
    neighbours_->show_note(note);
    history_->show_note(note);
}

void EmbeddingsView::look_up() {
    const CheckpointPtr& model = session_->document()->by_tables;
    const std::optional<std::size_t> index = shown_ ? model->index_of(shown_->name.text()) : std::nullopt;
    const VariableRef variable = index ? VariableRef(model, *index) : VariableRef();
    const RowLabels labels = RowLabels::of(*session_, variable.get());
    const std::optional<std::int64_t> key = labels.parse(key_->text());
    if (!variable || key_->text().trimmed().isEmpty()) {
        show_key_note("Type a key to see its row, with its slots.");
        return;
    }
    if (!key) {
        show_key_note(labels.vocabulary ? "The vocabulary has no such word."
                                        : "A key is a signed 64-bit integer.");
        return;
    }
    neighbours_->show_row(variable, *key);
    history_->show_row(variable, *key);
    const Checkpoint& checkpoint = session_->document()->checkpoint;
    const TablePtr weights = shown_->slot_of.empty() ? shown_ : table_named(checkpoint, shown_->slot_of);
    const CheckpointPtr& handle = session_->document()->handle;
    KeyRows::Tables tables = {{"Weights", {handle, weights}}};
    for (const TablePtr& slot : slots_of(checkpoint, *weights)) {
        tables.emplace_back(qstr(slot->slot_label()), TableRef{handle, slot});
    }
    found_->look_up(*key, std::move(tables));
}

}  // namespace ckptscope::ui
