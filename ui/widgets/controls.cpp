#include "ui/widgets/controls.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QKeyEvent>
#include <QRegularExpressionValidator>
#include <QStylePainter>
#include <QToolButton>

#include "ui/style/names.h"
#include "ui/style/text.h"
#include "ui/style/theme.h"

namespace ckptscope::ui {
namespace {

/// Qt would cut off the end of a long item, and a save's name ends with its step.
class FittingComboBox final : public QComboBox {
protected:
    void paintEvent(QPaintEvent* event) override {
        if (currentIndex() < 0) {
            QComboBox::paintEvent(event);
            return;
        }
        QStyleOptionComboBox option;
        initStyleOption(&option);
        const int room =
            style()->subControlRect(QStyle::CC_ComboBox, &option, QStyle::SC_ComboBoxEditField, this).width();
        option.currentText = fontMetrics().elidedText(
            fitted_name([this](int row) { return itemText(row); }, currentIndex(), count(), font(), room + 1),
            Qt::ElideMiddle, room + 1);
        QStylePainter painter(this);
        painter.setPen(palette().color(QPalette::Text));
        painter.drawComplexControl(QStyle::CC_ComboBox, option);
        painter.drawControl(QStyle::CE_ComboBoxLabel, option);
    }
};

}  // namespace

Label::Label(const TextStyle& style, const QString& text) : style_(style) {
    setTextFormat(Qt::PlainText);
    setText(text);
}

void Label::set_text(const QString& text) {
    setText(text);
    setToolTip(plain_tooltip(text));
}

void Label::set_state(const QString& text, Icon icon, Tone tone) {
    icon_ = text.isEmpty() ? Icon::None : icon;
    style_.tone = tone;
    set_text(text);
    updateGeometry();
    update();
}

QSize Label::sizeHint() const {
    return {indent() + text_width(text().left(300), style_),
            QFontMetrics(font_of(style_.type)).height() + px(2)};
}

QSize Label::minimumSizeHint() const {
    return sizeHint().boundedTo({px(40), QWIDGETSIZE_MAX});
}

void Label::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    draw_icon(painter, {px(13) / 2.0, height() / 2.0}, icon_, style_.tone);
    const QRect room = rect().adjusted(indent(), 0, 0, 0);
    const bool is_a_name = style_.type == Type::PaneTitle;
    draw_text(painter, room, is_a_name ? fitted_name(text(), style_.font(), room.width() + 1) : text(),
              style_);
}

Label* heading(const QString& text) {
    return new Label({.type = Type::Name, .strong = true}, text);
}

Label* caption(const QString& text) {
    return new Label({.tone = Tone::Muted}, text);
}

QLabel* paragraph(const QString& text, QPalette::ColorRole role) {
    auto* label = new QLabel;
    label->setTextFormat(Qt::PlainText);
    label->setText(wrappable(text));
    label->setWordWrap(true);
    label->setMinimumWidth(1);  // A long word must not widen the window.
    label->setForegroundRole(role);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    return label;
}

Segments::Segments(const QStringList& titles) {
    setObjectName("segments");
    setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(2, 2, 2, 2);
    row->setSpacing(0);
    for (const QString& title : titles) {
        auto* button = new QToolButton;
        button->setText(title);
        button->setFont(font_of(Type::Figure));
        button->setCheckable(true);
        buttons_.addButton(button, row->count());
        row->addWidget(button);
    }
    set_current(0);
    connect(&buttons_, &QButtonGroup::idToggled, this, [this](int index, bool on) {
        if (on) {
            Q_EMIT chosen(index);
        }
    });
}

QComboBox* combo_box(const QString& accessible_name, const QStringList& items, int most_width) {
    auto* box = named(accessible_name, new FittingComboBox);
    box->setFont(font_of(Type::Figure));
    box->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    box->setMaximumWidth(px(most_width));
    box->addItems(items);
    return box;
}

void set_items(QComboBox& box, const QStringList& items) {
    QStringList present;
    for (int index = 0; index < box.count(); ++index) {
        present << box.itemText(index);
    }
    if (present != items) {
        box.clear();
        box.addItems(items);
    }
}

QProgressBar* progress_bar(int width) {
    auto* bar = named("Progress", new QProgressBar);
    bar->setTextVisible(false);
    bar->setFixedWidth(px(width));
    return bar;
}

void set_progress(QProgressBar& bar, std::optional<double> fraction) {
    constexpr int kSteps = 1000;
    bar.setMaximum(fraction ? kSteps : 0);
    bar.setValue(static_cast<int>(fraction.value_or(0) * kSteps));
}

QWidget* rule() {
    auto* line = new QFrame;
    line->setObjectName("rule");
    line->setFixedHeight(1);
    return line;
}

QWidget* strip(std::initializer_list<QWidget*> widgets, int top, int bottom) {
    return strip(widgets, QMargins(16, top, 16, bottom));
}

QWidget* strip(std::initializer_list<QWidget*> widgets, QMargins margins) {
    auto* holder = new QWidget;
    auto* row = new QHBoxLayout(holder);
    row->setContentsMargins(px(margins.left()), px(margins.top()), px(margins.right()), px(margins.bottom()));
    row->setSpacing(px(8));
    for (QWidget* widget : widgets) {
        widget == kStretch ? row->addStretch(1) : row->addWidget(widget);
    }
    return holder;
}

QWidget* stack(std::initializer_list<QWidget*> widgets, QWidget* growing, QWidget* owner) {
    auto* column = new QVBoxLayout(owner);
    column->setContentsMargins({});
    column->setSpacing(0);
    for (QWidget* widget : widgets) {
        column->addWidget(widget, widget == growing ? 1 : 0);
    }
    return owner;
}

void set_content(QWidget* owner, QWidget* content) {
    stack({content}, content, owner);
}

QSplitter* split_panes(const QString& name, Qt::Orientation orientation, QWidget* first, QWidget* second,
                       int first_size, int second_size) {
    auto* splitter = new QSplitter(orientation);
    splitter->setObjectName(name);
    splitter->setHandleWidth(1);
    splitter->setChildrenCollapsible(false);
    splitter->addWidget(first);
    splitter->addWidget(second);
    splitter->setSizes({px(first_size), px(second_size)});
    return splitter;
}

void clear_layout(QLayout* layout) {
    while (const std::unique_ptr<QLayoutItem> item{layout->takeAt(0)}) {
        item->widget()->hide();
        item->widget()->deleteLater();
    }
}

void fill_with(QWidget* widget, QPalette::ColorRole role) {
    widget->setBackgroundRole(role);
    widget->setAutoFillBackground(true);
}

void copy_to_clipboard(const QString& text) {
    QGuiApplication::clipboard()->setText(text);
}

TextField::TextField(const QString& name, const QString& placeholder, int width) {
    setAccessibleName(name);
    setPlaceholderText(placeholder);
    setFont(font_of(Type::Figure));
    if (width > 0) {
        setFixedWidth(px(width));
    }
}

NumberField::NumberField(const QString& name, const QString& placeholder, int width)
    : TextField(name, placeholder, width) {
    setValidator(new QRegularExpressionValidator(QRegularExpression("[0-9]{0,18}"), this));
    setAlignment(Qt::AlignRight);
}

std::optional<std::uint64_t> NumberField::number() const {
    return parse_number<std::uint64_t>(text().toStdString());
}

void EntryField::keyPressEvent(QKeyEvent* event) {
    QLineEdit::keyPressEvent(event);
    event->setAccepted(event->isAccepted() || event->key() == Qt::Key_Return ||
                       event->key() == Qt::Key_Enter);
}

QCheckBox* check_box(const QString& text, const QString& tooltip) {
    auto* box = new QCheckBox(text);
    box->setFont(font_of(Type::Figure));
    box->setToolTip(plain_tooltip(tooltip));
    return box;
}

QPushButton* side_button(const QString& text, bool is_flat) {
    auto* button = new QPushButton(text);
    button->setAutoDefault(false);
    button->setFlat(is_flat);
    button->setFont(font_of(Type::Figure));
    return button;
}

}  // namespace ckptscope::ui
