#include "ui/widgets/disclosure.h"

namespace ckptscope::ui {

Disclosure::Disclosure(const QString& title, const QString& hint, QWidget* content)
    : button_(side_button(title, true)), hint_(caption(hint)), content_(content) {
    button_->setObjectName("disclosure");
    button_->setFont(font_of(Type::Name, true));
    button_->setIcon(icon("right"));
    stack({strip({button_, hint_, kStretch}, QMargins(10, 4, 16, 4)), content}, content, this);
    content->hide();
    connect(button_, &QPushButton::clicked, this, [this] { set_open(!is_open()); });
}

void Disclosure::set_open(bool is_open) {
    if (is_open != this->is_open()) {
        button_->setIcon(icon(is_open ? "down" : "right"));
        content_->setVisible(is_open);
        Q_EMIT toggled(is_open);
    }
}

}  // namespace ckptscope::ui
