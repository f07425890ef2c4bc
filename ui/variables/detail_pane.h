#pragma once

#include "ui/variables/plane_chooser.h"
#include "ui/variables/value_grid.h"
#include "ui/widgets/fact_list.h"

class QPushButton;

namespace ckptscope::ui {

/// The selected variable: its values, and all that is known about it.
class DetailPane : public QWidget {
    Q_OBJECT

public:
    explicit DetailPane(Session& session);

private:
    QWidget* make_values_page();
    QPushButton* make_export_button();
    void show_variable();
    void show_current_value();
    void go_to_typed_cell();

    Session* session_;
    Label* title_ = new Label({.type = Type::PaneTitle});
    Label* subtitle_ = new Label({.tone = Tone::Muted});
    PlaneChooser* chooser_ = new PlaneChooser;
    ValueGrid* grid_;
    QLineEdit* cell_ = new QLineEdit;
    Label* value_ = new Label;
    FactList* info_;
    QPushButton* export_;
};

}  // namespace ckptscope::ui
