#pragma once

#include "core/backend/references.h"
#include "core/model/checkpoint/variable.h"
#include "core/model/tensor/plane.h"
#include "ui/session/session.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {

/// Chooses how a variable is shown in 2D: a shape if none was saved, and for a rank above 2, the two axes to
/// show and a fixed index on the others. A convolution starts as its output channels by all other axes. It
/// hides itself when there is nothing to choose.
class PlaneChooser : public QWidget {
    Q_OBJECT

public:
    explicit PlaneChooser(Session& session);

    /// `variable` may be null.
    void set_variable(VariableRef variable);

    /// The variable with the chosen shape.
    const VariableRef& variable() const { return viewed_; }
    const Plane& plane() const { return plane_; }

    /// Moves to the plane that holds the element at a row-major position, and returns its row there.
    std::uint64_t go_to(std::uint64_t position);
    /// The plane of the variable's `MatrixView`, if it has one.
    const std::optional<Plane>& matrix() const { return matrix_; }
    /// Moves to a plane that has the rows and columns of `matrix()`.
    void show_matrix();

Q_SIGNALS:
    void changed();

private:
    void apply_shape();
    void choose_plane();
    void choose_axis(bool for_rows, int axis);
    void list_axes();

    Session* session_;
    VariableRef stored_;
    VariableRef viewed_;
    Plane plane_;
    std::optional<Plane> matrix_;

    QLineEdit* shape_ = new TextField("Shape for viewing", {}, 130);
    Label* shape_note_ = caption();
    QWidget* shape_row_;
    QComboBox* rows_ = combo_box("Axis of rows");
    QComboBox* columns_ = combo_box("Axis of columns");
    QWidget* axes_row_;
    QWidget* held_row_ = new QWidget;
};

}  // namespace ckptscope::ui
