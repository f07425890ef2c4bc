#pragma once

#include <QLineEdit>

#include "core/model/plane.h"
#include "core/model/variable.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {

/// Decides how a variable is laid on the screen: the shape of one that has none stored, and for a rank above
/// 2, which axes are shown and where the others are held. It hides itself when there is nothing to decide.
class PlaneChooser : public QWidget {
    Q_OBJECT

public:
    PlaneChooser();

    /// `variable` may be null.
    void set_variable(std::shared_ptr<const Variable> variable);

    /// The variable under the chosen shape.
    const std::shared_ptr<const Variable>& variable() const { return viewed_; }
    const Plane& plane() const { return plane_; }

Q_SIGNALS:
    void changed();

private:
    void apply_shape();
    void choose_axis(bool for_rows, int axis);
    void list_axes();

    std::shared_ptr<const Variable> stored_;
    std::shared_ptr<const Variable> viewed_;
    Plane plane_;
    /// What the user typed, by variable, so that it lasts from save to save.
    std::map<std::string, QString> given_shapes_;

    QLineEdit* shape_ = new QLineEdit;
    Label* shape_note_ = new Label({.tone = Tone::Muted});
    QWidget* shape_row_;
    QComboBox* rows_;
    QComboBox* columns_;
    QWidget* axes_row_;
    QWidget* held_row_ = new QWidget;
};

}  // namespace ckptscope::ui
