#pragma once

#include <QBoxLayout>
#include <QButtonGroup>
#include <QCheckBox>
#include <QComboBox>
#include <QFrame>
#include <QLabel>
#include <QLineEdit>
#include <QProgressBar>
#include <QPushButton>
#include <QSplitter>

#include <initializer_list>
#include <optional>

#include "ui/style/painting.h"

// The small parts that views are put together from.
namespace ckptscope::ui {

/// Sets the name by which screen readers know a widget.
template <typename Widget>
Widget* named(const QString& name, Widget* widget) {
    widget->setAccessibleName(name);
    return widget;
}

/// One line of plain text, optionally after an icon. It is elided if it does not fit.
class Label : public QLabel {
public:
    explicit Label(const TextStyle& style = {}, const QString& text = {});

    void set_text(const QString& text);
    void set_state(const QString& text, Icon icon, Tone tone);
    QSize sizeHint() const override;
    QSize minimumSizeHint() const override;

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    int indent() const { return icon_ == Icon::None ? 0 : px(18); }

    TextStyle style_;
    Icon icon_ = Icon::None;
};

/// A heading within a pane or a dialog.
Label* heading(const QString& text = {});
/// The words beside a control.
Label* caption(const QString& text = {});
/// Plain text that wraps and can be selected.
QLabel* paragraph(const QString& text = {}, QPalette::ColorRole role = QPalette::PlaceholderText);

/// A row of choices, one of which is on.
class Segments : public QFrame {
    Q_OBJECT

public:
    explicit Segments(const QStringList& titles);

    int current() const { return buttons_.checkedId(); }
    void set_current(int index) { buttons_.button(index)->setChecked(true); }
    void set_title(int index, const QString& title) { buttons_.button(index)->setText(title); }
    /// Shows or hides one of the choices.
    void set_offered(int index, bool on) { buttons_.button(index)->setVisible(on); }

Q_SIGNALS:
    void chosen(int index);

private:
    QButtonGroup buttons_;
};

QComboBox* combo_box(const QString& accessible_name, const QStringList& items = {}, int most_width = 280);

/// Does nothing if the items are unchanged, so that an open drop-down list is not disturbed.
void set_items(QComboBox& box, const QStringList& items);

QProgressBar* progress_bar(int width);
/// Without a fraction, the bar only shows that work is going on.
void set_progress(QProgressBar& bar, std::optional<double> fraction);

/// A line of one pixel across a layout.
QWidget* rule();

/// Pass this among the widgets of a `strip` to add stretchable space.
inline constexpr QWidget* kStretch = nullptr;

/// Widgets side by side, with the padding of a pane's control strip.
QWidget* strip(std::initializer_list<QWidget*> widgets, int top = 8, int bottom = 8);
/// A strip with other margins, in design pixels.
QWidget* strip(std::initializer_list<QWidget*> widgets, QMargins margins);
/// Widgets one above the other, edge to edge, in `owner`. `growing` takes the spare height.
QWidget* stack(std::initializer_list<QWidget*> widgets, QWidget* growing, QWidget* owner = new QWidget);
/// Makes `content` fill `owner`.
void set_content(QWidget* owner, QWidget* content);

/// Two panes. The name is the key under which the window remembers their sizes.
QSplitter* split_panes(const QString& name, Qt::Orientation orientation, QWidget* first, QWidget* second,
                       int first_size, int second_size);

/// Empties a layout of its widgets, even while one of them is handling its own click.
void clear_layout(QLayout* layout);
void fill_with(QWidget* widget, QPalette::ColorRole role);

void copy_to_clipboard(const QString& text);

class TextField : public QLineEdit {
public:
    /// `name` is the accessible name. With a `width` of 0 the field stretches.
    explicit TextField(const QString& name, const QString& placeholder = {}, int width = 0);
};

/// A field for a whole number. It may be empty.
class NumberField : public TextField {
public:
    NumberField(const QString& name, const QString& placeholder, int width = 84);

    std::optional<std::uint64_t> number() const;
};

/// A field that handles Enter itself, so that the key does not commit the dialog.
class EntryField : public TextField {
public:
    using TextField::TextField;

protected:
    void keyPressEvent(QKeyEvent* event) override;
};

QCheckBox* check_box(const QString& text, const QString& tooltip = {});
/// A button that never becomes its dialog's default.
QPushButton* side_button(const QString& text, bool is_flat = false);

}  // namespace ckptscope::ui
