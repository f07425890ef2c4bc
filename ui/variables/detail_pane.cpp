#include "ui/variables/detail_pane.h"

#include <QMenu>
#include <QRegularExpression>
#include <QStackedWidget>

#include "core/export/value_export.h"
#include "ui/session/scan_results.h"
#include "ui/style/text.h"
#include "ui/variables/variable_facts.h"
#include "ui/widgets/exporting.h"

namespace ckptscope::ui {

DetailPane::DetailPane(Session& session) : session_(&session), export_(make_export_button()) {
    auto* pages = new QStackedWidget;
    pages->addWidget(stack({strip({heat_map_controls(heat_map_)}, 0, 2), heat_map_}, heat_map_));
    pages->addWidget(
        stack({strip({scale_buttons(histogram_), kStretch, zoom_buttons(histogram_)}, 0, 2), histogram_},
              histogram_));
    pages->addWidget(stack({grid_, rule(), strip({caption("Cell"), cell_, value_, kStretch})}, grid_));
    pages->addWidget(info_);
    cell_->setToolTip("Type a row, or a row and a column, and press Enter");
    subtitle_->setSizePolicy(QSizePolicy::Minimum, QSizePolicy::Preferred);
    stack({strip({title_, subtitle_, kStretch}, 12, 0), strip({tabs_, kStretch, export_}), chooser_, pages,
           statistics_},
          pages, this);
    setMinimumWidth(px(360));

    connect(tabs_, &Segments::chosen, this, [this, pages](int page) {
        pages->setCurrentIndex(page);
        chooser_->setVisible(page == HeatMapPage || page == ValuesPage);
    });
    connect(chooser_, &PlaneChooser::changed, this, &DetailPane::show_plane);
    connect(grid_, &ValueGrid::current_changed, this, &DetailPane::show_current_value);
    connect(cell_, &QLineEdit::returnPressed, this, &DetailPane::go_to_typed_cell);
    connect(statistics_, &StatisticsStrip::element_wanted, this, [this](std::uint64_t position) {
        const std::uint64_t row = chooser_->go_to(position);
        heat_map_->show_row(row);
        grid_->go_to({.row = row});
        tabs_->set_current(tabs_->current() == ValuesPage ? ValuesPage : HeatMapPage);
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
            action->setEnabled(tabs_->current() == ValuesPage && chooser_->variable()->count() > 0);
        }
        menu->popup(button->mapToGlobal(button->rect().bottomLeft()));
    });
    return button;
}

void DetailPane::export_part(const Box& box, bool as_npy) {
    export_file(this, *session_, title_->text(), as_npy ? ".npy" : ".csv",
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
    title_->set_text(variable ? qstr(variable->display_name()) : QString());
    subtitle_->set_text(variable ? qstr(name_of(variable->dtype)) + "   " + qstr(shape_text(variable->shape))
                                 : QString());
    export_->setVisible(variable && variable->dtype != DType::Opaque);
    info_->set_lines(variable_facts(*session_));
    chooser_->set_variable(std::move(variable));
    show_histogram();
}

void DetailPane::show_plane() {
    heat_map_->show_subject({.variable = chooser_->variable(), .plane = chooser_->plane()});
    grid_->show_plane(chooser_->variable(), chooser_->plane());
    statistics_->set_variable(chooser_->variable());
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
    // Row numbers are shown with separators, so "1,500,000" is one row. If there are columns, "5,100" means
    // row 5, column 100.
    static const QRegularExpression grouping(R"((?<=\d),(?=\d{3}\b))");
    static const QRegularExpression separator(R"([^\d-]+)");
    static const QRegularExpression plain_pair(R"(^\s*-?\d+,\d+\s*$)");
    const Plane& plane = chooser_->plane();
    const bool is_pair = plane.column_axis && plain_pair.match(cell_->text()).hasMatch();
    const QStringList numbers =
        (is_pair ? cell_->text() : cell_->text().remove(grouping)).split(separator, Qt::SkipEmptyParts);
    const auto index = [&numbers](int which, std::uint64_t length) {
        const std::int64_t typed = numbers.value(which).toLongLong();
        return static_cast<std::uint64_t>(
            typed >= 0 ? typed : std::max<std::int64_t>(0, static_cast<std::int64_t>(length) + typed));
    };
    cell_->setModified(false);
    grid_->go_to({.row = index(0, plane.rows()), .column = index(1, plane.columns())});
    grid_->setFocus();
}

}  // namespace ckptscope::ui
