#include "ui/variables/detail_pane.h"

#include <QMenu>
#include <QRegularExpression>
#include <QStackedWidget>

#include "core/export/value_export.h"
#include "ui/session/scan_results.h"
#include "ui/style/text.h"
#include "ui/variables/typed_cell.h"
#include "ui/variables/variable_facts.h"
#include "ui/widgets/exporting.h"

namespace ckptscope::ui {

DetailPane::DetailPane(Session& session, const FarOutliers& outliers)
    : session_(&session), statistics_(new StatisticsStrip(session, outliers)), export_(make_export_button()) {
    auto* pages = new QStackedWidget;
    pages->addWidget(stack({strip({heat_map_controls(heat_map_)}, 0, 2), heat_map_}, heat_map_));
    pages->addWidget(
        stack({strip({scale_buttons(histogram_), kStretch, zoom_buttons(histogram_)}, 0, 2), histogram_},
              histogram_));
    pages->addWidget(stack({grid_, rule(), strip({caption("Cell"), cell_, value_, kStretch})}, grid_));
    pages->addWidget(rows_);
    pages->addWidget(info_);
    cell_->setToolTip("Type a row, a row and a column, or a word, and press Enter");
    subtitle_->setSizePolicy(QSizePolicy::Minimum, QSizePolicy::Preferred);
    QWidget* figures = stack({statistics_}, nullptr);
    stack({strip({title_, subtitle_, kStretch}, 12, 0), strip({tabs_, kStretch, export_}), chooser_, pages,
           figures},
          pages, this);
    setMinimumWidth(px(432));  // Room for all the tabs.

    connect(tabs_, &Segments::chosen, this, [this, pages, figures](int page) {
        pages->setCurrentIndex(page);
        chooser_->setVisible(page == HeatMapPage || page == ValuesPage);
        figures->setVisible(page != MatrixPage);
        show_title();
    });
    connect(chooser_, &PlaneChooser::changed, this, &DetailPane::show_plane);
    connect(grid_, &ValueGrid::current_changed, this, &DetailPane::show_current_value);
    connect(cell_, &QLineEdit::returnPressed, this, &DetailPane::go_to_typed_cell);
    connect(statistics_, &StatisticsStrip::element_wanted, this, [this](std::uint64_t position) {
        const std::uint64_t row = chooser_->go_to(position);
        heat_map_->show_row(row);
        grid_->go_to({.row = row});
        show_values_or_map();
    });
    connect(statistics_, &StatisticsStrip::outlier_wanted, this, [this](const FarOutlier& outlier) {
        if (outlier.is_a_column) {
            go_to_column(outlier.index);
        } else {
            go_to_row(outlier.index);
            pick(static_cast<std::uint64_t>(outlier.index), 0);
        }
        show_values_or_map();
    });
    connect(heat_map_, &HeatMap::picked, this, &DetailPane::pick);
    connect(grid_, &ValueGrid::picked, this, &DetailPane::pick);
    connect(rows_, &RowsPage::row_chosen, this, [this](std::int64_t row) {
        if (!matrix()->table) {
            go_to_row(row);
        }
    });
    connect(rows_, &RowsPage::column_chosen, this, [this](std::int64_t column) {
        go_to_column(column);
        show_values_or_map();
    });
    connect(rows_, &RowsPage::heat_map_wanted, this, [this] {
        go_to_row(rows_->row().value_or(0));
        show_values_or_map();
    });
    connect(&session, &Session::selection_changed, this, &DetailPane::show_variable);
    connect(&session, &Session::health_changed, this,
            [this] { info_->set_lines(variable_facts(*session_)); });
    connect(&session.scans(), &ScanResults::statistics_changed, this, [this] {
        const std::optional<std::size_t> index = session_->selected();
        if (!has_known_histogram_ && index && session_->scans().statistics(*index) != nullptr) {
            show_histogram();
        }
    });
    show_variable();
}

QPushButton* DetailPane::make_export_button() {
    QPushButton* button = side_button("Export", true);
    auto* menu = new QMenu(button);
    const auto whole = [this] { return Box::whole(chooser_->variable()->shape); };
    const auto selection = [this] { return chooser_->plane().box(grid_->selection()); };
    menu->addAction("As &NumPy .npy…", this, [=, this] { export_part(whole(), true); });
    menu->addAction("As &CSV…", this, [=, this] { export_part(whole(), false); });
    menu->addSeparator();
    const QList<QAction*> of_selection = {
        menu->addAction("&Selected values as NumPy .npy…", this,
                        [=, this] { export_part(selection(), true); }),
        menu->addAction("Selected &values as CSV…", this, [=, this] { export_part(selection(), false); })};
    connect(button, &QPushButton::clicked, menu, [this, button, menu, of_selection] {
        for (QAction* action : of_selection) {
            // Some columns of a flattened plane are no rectangular part of the variable.
            action->setEnabled(tabs_->current() == ValuesPage && chooser_->variable()->count() > 0 &&
                               chooser_->plane().parts(grid_->selection()).size() == 1);
        }
        menu->popup(button->mapToGlobal(button->rect().bottomLeft()));
    });
    return button;
}

void DetailPane::export_part(const Box& box, bool as_npy) {
    export_file(this, *session_, qstr(chooser_->variable()->display_name()), as_npy ? ".npy" : ".csv",
                [backend = session_->backend(), variable = chooser_->variable(), box, as_npy](
                    const Sink& sink, JobContext& job) {
                    (as_npy ? write_npy : write_csv)(
                        backend->stream_of(variable, Slice::of(box), ValueChecks::All, job), sink);
                });
}

void DetailPane::show_variable() {
    VariableRef variable;
    if (const std::optional<std::size_t> index = session_->selected()) {
        variable = {session_->document()->handle, *index};
    }
    export_->setVisible(variable && variable->dtype != DType::Opaque);
    info_->set_lines(variable_facts(*session_));
    reading_key_.drop();
    chooser_->set_variable(std::move(variable));
    show_title();
    show_histogram();
    go_to_wanted_word();
}

void DetailPane::show_title() {
    const std::optional<std::size_t> index = session_->selected();
    const Variable* variable = index ? &session_->document()->variable(*index) : nullptr;
    // The Rows page shows a keyed table whole, and the other pages one of its entries.
    if (const VariableRef whole = matrix(); whole && whole->table && tabs_->current() == MatrixPage) {
        variable = whole.get();
    }
    title_->set_text(variable != nullptr ? qstr(variable->display_name()) : QString());
    subtitle_->set_text(variable != nullptr
                            ? qstr(variable->stored_type()) + "   " + qstr(shape_text(variable->shape))
                            : QString());
}

void DetailPane::show_plane() {
    heat_map_->show_subject({.variable = chooser_->variable(), .plane = chooser_->plane()});
    grid_->show_plane(chooser_->variable(), chooser_->plane());
    statistics_->set_variable(chooser_->variable());
    rows_->show_variable(matrix());
    mark_row();
}

void DetailPane::show_values_or_map() {
    tabs_->set_current(tabs_->current() == ValuesPage ? ValuesPage : HeatMapPage);
}

VariableRef DetailPane::matrix() const {
    const DocumentPtr& document = session_->document();
    const std::optional<std::size_t> index = session_->selected();
    const std::optional<std::size_t> table = index && document->traits[*index].table
                                                 ? document->model().index_of(document->model_name(*index))
                                                 : std::nullopt;
    return table ? VariableRef(document->by_tables, *table) : chooser_->variable();
}

void DetailPane::go_to_row(std::int64_t row) {
    chooser_->show_matrix();
    heat_map_->show_row(static_cast<std::uint64_t>(row));
    grid_->go_to({.row = static_cast<std::uint64_t>(row)});
    mark_row();
}

void DetailPane::go_to_column(std::int64_t column) {
    chooser_->show_matrix();
    heat_map_->show_column(static_cast<std::uint64_t>(column));
    grid_->go_to({.column = static_cast<std::uint64_t>(column)});
}

void DetailPane::set_wanted_word(const QString& word) {
    if (std::exchange(wanted_word_, word) != word) {
        go_to_wanted_word();
    }
}

void DetailPane::go_to_wanted_word() {
    const RowLabels labels = RowLabels::of(*session_, matrix().get());
    if (const std::optional<std::int64_t> row = labels.row_of_word(wanted_word_)) {
        rows_->show_row(*row);
        if (!labels.are_keys) {
            go_to_row(*row);
        }
    }
}

void DetailPane::mark_row() {
    const std::optional<Plane>& whole = chooser_->matrix();
    const std::optional<std::int64_t> row = rows_->row();
    const bool is_drawn = row && whole && whole->row_axis == chooser_->plane().row_axis && !matrix()->table;
    heat_map_->mark_row(is_drawn ? std::optional(static_cast<std::uint64_t>(row.value_or(0))) : std::nullopt);
}

void DetailPane::pick(std::uint64_t row, std::uint64_t column) {
    if (matrix()->table) {
        pick_key_at(row);
    } else if (const std::optional<Plane>& whole = chooser_->matrix()) {
        rows_->show_row(
            static_cast<std::int64_t>(whole->cell_of(chooser_->plane().index(row, column)).first));
        mark_row();
    }
}

void DetailPane::pick_key_at(std::uint64_t row) {
    const Document& document = *session_->document();
    const auto& endings = matrix()->table->scheme->admitted;
    const std::string& name = chooser_->variable()->name;
    const std::string_view ending = endings[KeyColumn::Values];
    const std::optional<std::size_t> keys =
        name.ends_with(ending)
            ? document.checkpoint.index_of(
                  name.substr(0, name.size() - ending.size()).append(endings[KeyColumn::Keys]))
            : std::nullopt;
    if (!keys) {
        return;
    }
    const Box place{.start = {row}, .shape = {1}};
    reading_key_.start(
        "Reading a key",
        session_->backend_call(&Backend::read_boxes, VariableRef(document.handle, *keys), place,
                               std::vector{place}, ValueChecks::WhereCheap),
        [this, row](const BoxValues& read) {
            const BoxValues::Part& part = read.parts.at(0);
            if (part.failure) {
                session_->report(*part.failure);
            } else if (const std::optional<std::int64_t> key =
                           parse_number<std::int64_t>(part.values.text(0))) {
                rows_->show_row(*key);
                heat_map_->mark_row(row);
            }
        },
        session_->reporter());
}

void DetailPane::show_histogram() {
    const std::optional<std::size_t> index = session_->selected();
    const Outcome<Statistics>* known = index ? session_->scans().statistics(*index) : nullptr;
    has_known_histogram_ = known != nullptr;
    histogram_->show_variables(chooser_->variable(), {},
                               known != nullptr && !known->failure ? known->value.histogram : Histogram());
}

void DetailPane::show_current_value() {
    const ValueGrid::Position cell = grid_->current();
    if (!cell_->isModified() || !cell_->hasFocus()) {
        cell_->setText(chooser_->plane().column_axis ? QString("%1, %2").arg(cell.row).arg(cell.column)
                                                     : QString::number(cell.row));
    }
    const GridCells::Value* value = grid_->value_at(cell);
    const Tone tone = value == nullptr || value->tone == Tone::Faint ? Tone::Plain : value->tone;
    const bool is_unchecked = grid_->is_unchecked() && !session_->health().is_verified;
    const QString remark = is_unchecked ? "  (not checked against its checksum)" : QString();
    value_->set_state(value != nullptr ? value->exact + remark : QString(),
                      tone == Tone::Warning ? Icon::Warning : Icon::None, tone);
}

void DetailPane::go_to_typed_cell() {
    static const QRegularExpression only_numbers(R"(^[-–:,\d\s]*\d[-–:,\d\s]*$)");
    const QString typed = cell_->text().trimmed();
    const RowLabels labels = RowLabels::of(*session_, chooser_->variable().get());
    const bool is_a_word = labels.vocabulary && !only_numbers.match(cell_->text()).hasMatch();
    const std::optional<std::int64_t> row = is_a_word ? labels.parse(typed) : std::nullopt;
    if (is_a_word && !row) {
        value_->set_state(qformat("The vocabulary has no “%1”.", typed.toStdString()), Icon::None,
                          Tone::Muted);
        return;
    }
    cell_->setModified(false);
    row ? go_to_row(*row) : grid_->go_to(typed_cell(typed, chooser_->plane()));
    if (chooser_->variable() && chooser_->variable()->count() > 0) {
        pick(grid_->current().row, grid_->current().column);
    }
    grid_->setFocus();
}

}  // namespace ckptscope::ui
