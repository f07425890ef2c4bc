#include "ui/variables/rows_page.h"

#include <QScrollArea>
#include <QStackedWidget>

#include <utility>

#include "core/base/path.h"
#include "core/model/checkpoint/matrix_view.h"
#include "ui/session/open_vocabulary.h"
#include "ui/style/text.h"
#include "ui/widgets/path_dialog.h"
#include "ui/widgets/row_labels.h"

namespace ckptscope::ui {
namespace {

/// Empty if it is one.
QString why_not_a_matrix(const VariableRef& variable) {
    if (!variable) {
        return "Select a variable to see its rows.";
    }
    if (MatrixView::of(*variable, variable.checkpoint()->format)) {
        return {};
    }
    if (variable->count() == 0) {
        return "This variable has no elements.";
    }
    return variable->shape_is_known
               ? "This variable is not a matrix of real numbers, so it has no rows to compare."
               : "No shape was saved. Enter one under “View as” in the heat map.";
}

}  // namespace

RowsPage::RowsPage(Session& session) : session_(&session), sides_(new QStackedWidget) {
    // Under a banner in a small window, the plots scroll and do not push the window's edge out.
    auto* scrolled = new QScrollArea;
    scrolled->setFrameShape(QFrame::NoFrame);
    scrolled->setWidgetResizable(true);
    scrolled->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    scrolled->setWidget(matrix_);
    fill_with(matrix_, QPalette::Base);
    QWidget* tables = split_panes("one-row", Qt::Vertical, neighbours_, history_, 200, 200);
    auto* pages = new QStackedWidget;
    pages->addWidget(scrolled);
    pages->addWidget(stack({strip({title_, kStretch, go_}, 4, 4), tables}, tables));
    sides_->addWidget(stack({strip({tabs_, typed_, attach_}, 0, 6), pages}, pages));
    absence_->setAlignment(Qt::AlignCenter);
    absence_->setMargin(px(24));
    sides_->addWidget(absence_);
    set_content(this, sides_);

    connect(tabs_, &Segments::chosen, pages, &QStackedWidget::setCurrentIndex);
    connect(typed_, &QLineEdit::returnPressed, this, &RowsPage::choose_typed_row);
    connect(attach_, &QPushButton::clicked, this, [this] { ask_for_vocabulary(*session_, this); });
    connect(go_, &QPushButton::clicked, this, &RowsPage::heat_map_wanted);
    connect(matrix_, &MatrixPane::row_wanted, this, &RowsPage::choose_row);
    connect(matrix_, &MatrixPane::column_wanted, this, &RowsPage::column_chosen);
    connect(neighbours_, &NeighboursTable::row_wanted, this, &RowsPage::choose_row);
    connect(&session.vocabulary(), &OpenVocabulary::changed, this, &RowsPage::show_labels);
}

void RowsPage::show_variable(const VariableRef& variable) {
    if (variable && variable == variable_) {
        return;
    }
    const QString absence = why_not_a_matrix(variable);
    absence_->setText(absence);
    sides_->setCurrentIndex(absence.isEmpty() ? 0 : 1);
    variable_ = absence.isEmpty() ? variable : VariableRef();
    if (variable && std::exchange(name_, variable->name) != variable->name) {
        row_.reset();
        typed_->clear();
        tabs_->set_current(0);
    }
    matrix_->show_variable(variable_);
    show_chosen_row();
}

void RowsPage::show_row(std::int64_t row) {
    if (RowLabels::of(*session_, variable_.get()).parse(typed_->text()) != row) {
        typed_->setText(QString::number(row));
    }
    if (std::exchange(row_, row) != row) {
        show_chosen_row();
    }
    tabs_->set_current(1);
}

void RowsPage::choose_row(std::int64_t row) {
    show_row(row);
    Q_EMIT row_chosen(row);
}

void RowsPage::choose_typed_row() {
    const QString text = typed_->text().trimmed();
    const RowLabels labels = RowLabels::of(*session_, variable_.get());
    const std::optional<MatrixView> view =
        variable_ ? MatrixView::of(*variable_, variable_.checkpoint()->format) : std::nullopt;
    if (!view || text.isEmpty()) {
        return;
    }
    const std::optional<std::int64_t> row = labels.parse(text);
    if (row && (labels.are_keys || (*row >= 0 && std::cmp_less(*row, view->rows)))) {
        choose_row(*row);
        typed_->selectAll();
        return;
    }
    row_.reset();
    show_labels();
    tabs_->set_current(1);
    if (row) {
        show_note(qformat("The rows are 0 to %1.", QString::number(view->rows - 1)));
    } else {
        show_note(labels.vocabulary ? qformat("The vocabulary has no “%1”.", text.toStdString())
                                    : "Attach a vocabulary to find a row by its word.");
    }
}

void RowsPage::show_chosen_row() {
    show_labels();
    if (!row_ || !variable_) {
        show_note("Type a row above, or click one in the heat map or among the values.");
        return;
    }
    neighbours_->show_row(variable_, *row_);
    history_->show_row(variable_, *row_);
}

void RowsPage::show_note(const QString& note) {
    neighbours_->show_note(note);
    history_->show_note("No row is chosen.");
}

void RowsPage::show_labels() {
    const RowLabels labels = RowLabels::of(*session_, variable_.get());
    const QString number = labels.are_keys ? "Key" : "Row";
    typed_->setPlaceholderText(labels.vocabulary ? number + " or word" : number);
    attach_->setToolTip(plain_tooltip(
        labels.vocabulary ? qformat("The words now come from %1", labels.vocabulary->path)
                          : "A tokenizer.json, a vocab.json, or a text file with one word a line"));
    title_->set_text(row_ ? capitalised(labels.title(*row_)) : "No row chosen");
    go_->setEnabled(row_.has_value());
    go_->setVisible(!labels.are_keys);
}

void ask_for_vocabulary(Session& session, QWidget* parent) {
    const std::optional<std::size_t> index = session.selected();
    if (!index) {
        return;
    }
    const std::string& path = session.document()->checkpoint.path;
    choose_path(
        parent, "Attach a vocabulary",
        session.location_of(path).can_be_changed() ? QFile::decodeName(parent_path(path).c_str()) : QString(),
        QFileDialog::ExistingFile,
        [&session, variable = session.document()->model_name(*index)](const QString& file) {
            if (session.item() != nullptr) {
                session.vocabulary().attach(QFile::encodeName(file).toStdString(), variable);
            }
        });
}

}  // namespace ckptscope::ui
