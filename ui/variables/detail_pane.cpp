#include "ui/variables/detail_pane.h"

#include <QMenu>
#include <QPushButton>
#include <QRegularExpression>
#include <QStackedWidget>

#include "core/export/value_export.h"
#include "ui/style/text.h"
#include "ui/variables/variable_facts.h"
#include "ui/widgets/exporting.h"

namespace ckptscope::ui {

DetailPane::DetailPane(Session& session)
    : session_(&session),
      grid_(new ValueGrid(session)),
      info_(new FactList(tr("Info"))),
      export_(make_export_button()) {
    auto* pages = new QStackedWidget;
    pages->addWidget(make_values_page());
    pages->addWidget(info_);
    auto* tabs = new Segments({tr("Values"), tr("Info")});
    subtitle_->setSizePolicy(QSizePolicy::Minimum, QSizePolicy::Preferred);
    stack({strip({title_, subtitle_, kStretch}, 12, 0), strip({tabs, kStretch, export_}), pages}, pages,
          this);
    setMinimumWidth(px(320));

    connect(tabs, &Segments::chosen, pages, &QStackedWidget::setCurrentIndex);
    connect(chooser_, &PlaneChooser::changed, this,
            [this] { grid_->show_plane(chooser_->variable(), chooser_->plane()); });
    connect(grid_, &ValueGrid::current_changed, this, &DetailPane::show_current_value);
    connect(cell_, &QLineEdit::returnPressed, this, &DetailPane::go_to_typed_cell);
    connect(&session, &Session::selection_changed, this, &DetailPane::show_variable);
    connect(&session, &Session::health_changed, this,
            [this] { info_->set_lines(variable_facts(*session_)); });
    show_variable();
}

QWidget* DetailPane::make_values_page() {
    cell_->setAccessibleName(tr("Go to row and column"));
    cell_->setToolTip(tr("Type a row, or a row and a column, and press Enter"));
    cell_->setFont(font_of(Type::Figure));
    cell_->setFixedWidth(px(120));
    return stack({chooser_, grid_, rule(),
                  strip({new Label({.tone = Tone::Muted}, tr("Cell")), cell_, value_, kStretch})},
                 grid_);
}

QPushButton* DetailPane::make_export_button() {
    auto* button = new QPushButton(tr("Export"));
    button->setFlat(true);
    button->setFont(font_of(Type::Figure));
    auto* menu = new QMenu(button);
    const auto add = [&](const QString& title, const QString& extension, decltype(write_npy)* write) {
        menu->addAction(title, this, [this, extension, write] {
            export_file(this, *session_, title_->text(), extension,
                        [variable = chooser_->variable(), write](const Sink& sink, Progress& progress) {
                            ReadContext context(progress);
                            write(*variable, Slice::parse("", variable->shape), context, sink);
                        });
        });
    };
    add(tr("As &NumPy .npy…"), ".npy", write_npy);
    add(tr("As &CSV…"), ".csv", write_csv);
    connect(button, &QPushButton::clicked, menu,
            [button, menu] { menu->popup(button->mapToGlobal(button->rect().bottomLeft())); });
    return button;
}

void DetailPane::show_variable() {
    std::shared_ptr<const Variable> variable;
    if (const std::optional<std::size_t> index = session_->selected()) {
        variable = {session_->document(), &session_->document()->variable(*index)};
    }
    title_->set_text(variable ? shown(variable->display_name()) : QString());
    subtitle_->set_text(
        variable ? shown(name_of(variable->dtype)) + "   " + shown(shape_text(variable->shape)) : QString());
    export_->setVisible(variable && variable->dtype != DType::Opaque);
    info_->set_lines(variable_facts(*session_));
    chooser_->set_variable(std::move(variable));
}

void DetailPane::show_current_value() {
    const ValueGrid::Position cell = grid_->current();
    if (!cell_->isModified() || !cell_->hasFocus()) {
        cell_->setText(chooser_->plane().column_axis ? QString("%1, %2").arg(cell.row).arg(cell.column)
                                                     : QString::number(cell.row));
    }
    const GridCells::Value* value = grid_->value_at(cell);
    const Tone tone = value == nullptr || value->tone == Tone::Faint ? Tone::Plain : value->tone;
    value_->set_state(value != nullptr ? value->exact : QString(),
                      tone == Tone::Warning ? Mark::Warning : Mark::None, tone);
}

void DetailPane::go_to_typed_cell() {
    // Rows are shown with their digits grouped, so "1,500,000" is a row and "1,5" a row and a column.
    static const QRegularExpression grouping(R"((?<=\d),(?=\d{3}\b))");
    static const QRegularExpression separator(R"(\D+)");
    const QStringList numbers = cell_->text().remove(grouping).split(separator, Qt::SkipEmptyParts);
    cell_->setModified(false);
    grid_->go_to({.row = numbers.value(0).toULongLong(), .column = numbers.value(1).toULongLong()});
    grid_->setFocus();
}

}  // namespace ckptscope::ui
