#include "ui/variables/plane_chooser.h"

#include <QGridLayout>
#include <QSpinBox>

#include "core/model/checkpoint/matrix_view.h"
#include "core/model/tensor/slice.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

/// The most nearly square shape for `count` values, as an example of what to type.
QString example_shape(std::uint64_t count) {
    constexpr std::uint64_t kMostColumns = 4096;
    std::uint64_t columns = 1;
    for (std::uint64_t width = 2; width <= kMostColumns && width * width <= count; ++width) {
        columns = count % width == 0 ? width : columns;
    }
    return QString("%1 x %2").arg(count / columns).arg(columns);
}

/// Other variables of three axes, such as stacked experts or heads, are better seen one plane at a time.
bool is_convolution(const VariableRef& variable) {
    const MatrixView view = MatrixView::required(*variable, *variable.checkpoint());
    if (variable->shape.size() <= 2 || view.rows == 1) {
        return false;
    }
    if (variable.checkpoint()->format.framework == "TensorFlow") {
        return view.is_transposed;
    }
    return variable->shape.size() > 3 ||
           lower_case(variable->display_name()).find("conv") != std::string::npos;
}

}  // namespace

PlaneChooser::PlaneChooser(Session& session)
    : session_(&session),
      shape_row_(strip({caption("View as"), shape_, shape_note_, kStretch}, 0)),
      axes_row_(strip({caption("Rows"), rows_, caption("Columns"), columns_, kStretch}, 0)) {
    (new QGridLayout(held_row_))->setContentsMargins(px(16), 0, px(16), px(8));
    stack({shape_row_, axes_row_, held_row_}, nullptr, this);
    set_variable({});

    connect(shape_, &QLineEdit::textEdited, this,
            [this](const QString& text) { session_->give_shape(stored_->name, text); });
    connect(&session, &Session::shape_given, this, [this] { set_variable(stored_); });
    connect(rows_, &QComboBox::activated, this, [this](int axis) { choose_axis(true, axis); });
    connect(columns_, &QComboBox::activated, this, [this](int axis) { choose_axis(false, axis); });
}

void PlaneChooser::set_variable(VariableRef variable) {
    stored_ = std::move(variable);
    const bool lacks_shape = stored_ && !stored_->shape_is_known;
    shape_row_->setVisible(lacks_shape);
    // Setting the same text would move the cursor of someone who is typing.
    if (const QString given = lacks_shape ? session_->given_shape(stored_->name) : QString();
        given != shape_->text()) {
        shape_->setText(given);
    }
    shape_->setPlaceholderText(lacks_shape ? qformat("e.g. %1", example_shape(stored_->count())) : QString());
    apply_shape();
}

void PlaneChooser::apply_shape() {
    viewed_ = stored_;
    shape_note_->set_state("No shape was saved.", Icon::None, Tone::Muted);
    if (!shape_->text().trimmed().isEmpty()) {
        try {
            viewed_ = stored_.with_shape(parse_shape(shape_->text().toStdString(), stored_->count()));
            shape_note_->set_text(qformat("%1, for viewing only", shape_text(viewed_->shape)));
        } catch (const Error& error) {
            shape_note_->set_state(capitalised(qstr(error.problem().cause)), Icon::Warning, Tone::Warning);
        }
    }
    choose_plane();
    list_axes();
    Q_EMIT changed();
}

void PlaneChooser::choose_plane() {
    const Shape shape = viewed_ ? viewed_->shape : Shape();
    const std::optional<MatrixView> view =
        viewed_ ? MatrixView::of(*viewed_, viewed_.checkpoint()->format) : std::nullopt;
    const std::optional<Plane> matrix =
        view ? std::optional(Plane::flattened(shape, view->is_transposed)) : std::nullopt;
    // The user's choice is kept for variables of the same kind, and so from save to save.
    if (std::exchange(matrix_, matrix) != matrix || shape != plane_.shape) {
        plane_ = matrix && is_convolution(viewed_) ? *matrix : Plane::of(shape);
    }
}

void PlaneChooser::show_matrix() {
    if (matrix_ && matrix_->shape.size() > 2 && plane_ != *matrix_) {
        plane_ = *matrix_;
        list_axes();
        Q_EMIT changed();
    }
}

std::uint64_t PlaneChooser::go_to(std::uint64_t position) {
    const Index index = unflatten(position, plane_.shape);
    if (plane_.shape.size() > 2 && !plane_.is_flattened) {
        plane_.held = index;
        list_axes();
        Q_EMIT changed();
    }
    return plane_.row_axis ? index[*plane_.row_axis] : 0;
}

void PlaneChooser::choose_axis(bool for_rows, int axis) {
    if (static_cast<std::size_t>(axis) == plane_.shape.size()) {
        show_matrix();
        return;
    }
    plane_.is_flattened =
        plane_.is_flattened && for_rows && plane_.row_axis == static_cast<std::size_t>(axis);
    std::optional<std::size_t>& chosen = for_rows ? plane_.row_axis : plane_.column_axis;
    std::optional<std::size_t>& other = for_rows ? plane_.column_axis : plane_.row_axis;
    if (other == static_cast<std::size_t>(axis)) {
        other = chosen;
    }
    chosen = axis;
    list_axes();
    Q_EMIT changed();
}

void PlaneChooser::list_axes() {
    constexpr int kHeldPerLine = 3;
    const bool has_choice = plane_.shape.size() > 2 && element_count(plane_.shape) > 0;
    axes_row_->setVisible(has_choice);
    qDeleteAll(held_row_->findChildren<QWidget*>(Qt::FindDirectChildrenOnly));
    rows_->clear();
    columns_->clear();
    auto* grid = qobject_cast<QGridLayout*>(held_row_->layout());
    int held = 0;
    for (std::size_t axis = 0; has_choice && axis < plane_.shape.size(); ++axis) {
        const QString title = QString("axis %1 (%2)").arg(axis).arg(qstr(plane_.shape[axis]));
        rows_->addItem(title);
        columns_->addItem(title);
        if (plane_.is_flattened || axis == plane_.row_axis || axis == plane_.column_axis ||
            plane_.shape[axis] == 1) {
            continue;
        }
        auto* index = named(QString("Index on axis %1").arg(axis), new QSpinBox);
        index->setPrefix(QString("axis %1 at ").arg(axis));
        index->setFont(font_of(Type::Figure));
        index->setMaximum(static_cast<int>(
            std::min<std::uint64_t>(plane_.shape[axis] - 1, std::numeric_limits<int>::max())));
        index->setValue(static_cast<int>(plane_.held[axis]));
        connect(index, &QSpinBox::valueChanged, this, [this, axis](int value) {
            plane_.held[axis] = static_cast<std::uint64_t>(value);
            Q_EMIT changed();
        });
        grid->addWidget(index, held / kHeldPerLine, held % kHeldPerLine);
        ++held;
    }
    if (has_choice && matrix_) {
        columns_->addItem(qformat("all others (%1)", matrix_->columns()));
    }
    grid->setColumnStretch(kHeldPerLine, 1);
    held_row_->setVisible(held > 0);
    rows_->setCurrentIndex(static_cast<int>(plane_.row_axis.value_or(0)));
    columns_->setCurrentIndex(
        static_cast<int>(plane_.is_flattened ? plane_.shape.size() : plane_.column_axis.value_or(0)));
}

}  // namespace ckptscope::ui
