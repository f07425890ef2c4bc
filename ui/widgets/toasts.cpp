#include "ui/widgets/toasts.h"

#include <QAccessible>
#include <QApplication>
#include <QKeyEvent>

#include <algorithm>

#include "ui/style/text.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {

namespace {

QLabel* toast_icon(Tone tone) {
    QString name = "toast-note";
    if (tone == Tone::Accent) {
        name = "toast-done";
    } else if (tone == Tone::Warning || tone == Tone::NotFinite) {
        name = "toast-warning";
    }
    auto* label = new QLabel;
    label->setPixmap(icon(name).pixmap(QSize(px(16), px(16)), label->devicePixelRatio()));
    return label;
}

QLabel* toast_words(const QString& text, const QFont& font) {
    constexpr qsizetype kMostCharacters = 400;
    QLabel* label = paragraph(within_reason(text, kMostCharacters), QPalette::WindowText);
    label->setTextInteractionFlags(Qt::NoTextInteraction);
    label->setFont(font);
    return label;
}

}  // namespace

Toast::Toast(Banner::Notice notice) : notice_(std::move(notice)) {
    setObjectName("toast");
    setAccessibleName("Result");
    setAccessibleDescription(notice_.text());

    auto* words = new QVBoxLayout;
    words->setSpacing(px(2));
    QLabel* headline = toast_words(notice_.headline, font_of(Type::Name, true));
    headline->setObjectName("headline");
    words->addWidget(headline);
    if (!notice_.detail.isEmpty()) {
        words->addWidget(toast_words(notice_.detail, font_of(Type::Figure)));
    }
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(px(12), px(9), px(6), px(9));
    row->setSpacing(px(2));
    row->addWidget(toast_icon(notice_.tone));
    row->addSpacing(px(8));
    row->addLayout(words, 1);

    // One button stands beside the words, and several below them.
    QHBoxLayout* steps = row;
    if (notice_.steps.size() > 1) {
        steps = new QHBoxLayout;
        steps->addStretch(1);
        words->addLayout(steps);
    }
    for (const Banner::Step& step : notice_.steps) {
        steps->addWidget(add_button(step_button(step)));
        connect(buttons_.back(), &QPushButton::clicked, this, [this, action = step.action] {
            if (leaves_by_itself()) {
                dismiss();
            }
            action();
        });
    }
    QPushButton* close = add_button(named("Dismiss", side_button({})));
    close->setIcon(icon("toast-close"));
    row->addWidget(close);
    connect(close, &QPushButton::clicked, this, &Toast::dismiss);

    connect(timer_, &QTimer::timeout, this, [this] {
        if (!underMouse() && !has_focus() && QApplication::activeModalWidget() == nullptr) {
            dismiss();
        }
    });
}

QPushButton* Toast::add_button(QPushButton* button) {
    button->setFocusPolicy(Qt::TabFocus);
    button->setFont(font_of(Type::Name, true));
    button->setCursor(Qt::PointingHandCursor);
    return buttons_.emplace_back(button);
}

void Toast::leave_after(std::chrono::milliseconds time) {
    timer_->start(time);
}

bool Toast::has_focus() const {
    return std::ranges::count(buttons_, window()->focusWidget()) > 0;
}

void Toast::take_focus() {
    if (!has_focus()) {
        focus_before_ = window()->focusWidget();
    }
    buttons_.front()->setFocus(Qt::TabFocusReason);
}

void Toast::dismiss() {
    if (has_focus() && !focus_before_.isNull()) {
        focus_before_->setFocus();
    }
    timer_->stop();
    hide();
    deleteLater();
    Q_EMIT dismissed();
}

void Toast::keyPressEvent(QKeyEvent* event) {
    auto* focused = qobject_cast<QPushButton*>(focusWidget());
    if (event->key() == Qt::Key_Escape) {
        dismiss();
    } else if (focused != nullptr && (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter)) {
        focused->click();
    } else {
        QFrame::keyPressEvent(event);
    }
}

void Toast::leaveEvent(QEvent* /*event*/) {
    if (timer_->isActive()) {
        timer_->start();
    }
}

Toasts::Toasts(QWidget* host) : QWidget(host) {
    column_->setContentsMargins({});
    column_->setSpacing(px(6));
    column_->setSizeConstraint(QLayout::SetNoConstraint);
    host->installEventFilter(this);
    hide();
}

Toast* Toasts::add(Banner::Notice notice, Stay stay) {
    constexpr std::size_t kMostShown = 3;
    if (const auto twin = std::ranges::find(shown_, notice.text(), &Toast::accessibleDescription);
        twin != shown_.end()) {
        (*twin)->dismiss();
    } else if (shown_.size() == kMostShown) {
        const auto brief = std::ranges::find_if(shown_, &Toast::leaves_by_itself);
        (brief != shown_.end() ? *brief : shown_.front())->dismiss();
    }
    Toast* toast = shown_.emplace_back(new Toast(std::move(notice)));
    if (stay == Stay::Briefly) {
        toast->leave_after(brief_time_);
    }
    connect(toast, &Toast::dismissed, this, [this, toast] {
        std::erase(shown_, toast);
        place();
    });
    column_->addWidget(toast);
    toast->show();
    place();
    QAccessibleEvent alert(toast, QAccessible::Alert);
    QAccessible::updateAccessibility(&alert);
    return toast;
}

bool Toasts::eventFilter(QObject* /*watched*/, QEvent* event) {
    if (event->type() == QEvent::Resize) {
        place();
    }
    return false;
}

void Toasts::place() {
    setVisible(!shown_.empty());
    const QRect room = parentWidget()->rect().adjusted(px(16), 0, -px(16), -px(8));
    const int width = std::min(px(460), room.width());
    column_->invalidate();
    QRect area(0, 0, width, column_->totalHeightForWidth(width));
    area.moveBottomRight(room.bottomRight());
    setGeometry(area);
    raise();
}

}  // namespace ckptscope::ui
