#pragma once

#include "ui/variables/matrix_pane.h"
#include "ui/variables/row_tables.h"
#include "ui/widgets/controls.h"

class QStackedWidget;

namespace ckptscope::ui {

/// A variable as a matrix: all its rows at a glance, or one row with its neighbours and its history.
class RowsPage : public QWidget {
    Q_OBJECT

public:
    explicit RowsPage(Session& session);

    /// For a keyed table, pass the variable of `Document::model()`. The chosen row is kept if the name is the
    /// same, so that the user can step through saves.
    void show_variable(const VariableRef& variable);
    /// Does not emit `row_chosen`.
    void show_row(std::int64_t row);
    std::optional<std::int64_t> row() const { return row_; }

Q_SIGNALS:
    /// The user has chosen a row on this page.
    void row_chosen(std::int64_t row);
    void column_chosen(std::int64_t column);
    void heat_map_wanted();

private:
    void choose_row(std::int64_t row);
    void choose_typed_row();
    void show_chosen_row();
    void show_note(const QString& note);
    void show_labels();

    Session* session_;
    VariableRef variable_;
    std::string name_;
    std::optional<std::int64_t> row_;
    Segments* tabs_ = new Segments({"All", "One row"});
    QLineEdit* typed_ = new TextField("Row");
    QPushButton* attach_ = side_button("Attach a vocabulary…", true);
    MatrixPane* matrix_ = new MatrixPane(*session_);
    Label* title_ = named("Chosen row", heading());
    QPushButton* go_ = side_button("Show in the heat map", true);
    NeighboursTable* neighbours_ = new NeighboursTable(*session_);
    RowHistoryTable* history_ = new RowHistoryTable(*session_);
    QLabel* absence_ = named("Why there are no rows", paragraph());
    QStackedWidget* sides_;
};

/// Asks for a file whose words label the selected variable's rows.
void ask_for_vocabulary(Session& session, QWidget* parent);

}  // namespace ckptscope::ui
