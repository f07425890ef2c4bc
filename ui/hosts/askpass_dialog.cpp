#include "ui/hosts/askpass_dialog.h"

#include <QPushButton>

#include "ui/style/text.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {

AskpassDialog::AskpassDialog(const QString& prompt, const QString& kind) {
    setWindowTitle("ssh – ckptscope");
    setMinimumWidth(px(540));
    const bool is_about_a_key = prompt.contains("(yes/no");
    const bool is_yes_or_no = is_about_a_key || kind == "confirm";
    auto* secret = new TextField("Answer");
    secret->setEchoMode(QLineEdit::Password);
    QPushButton* cancel = side_button(is_yes_or_no ? "No" : "Cancel");
    auto* go = new QPushButton(is_yes_or_no ? "Yes" : "Continue");
    QWidget* entry = strip({secret}, 4, 4);
    QWidget* promise = strip({caption("Your answer goes to ssh, and is not stored.")}, 0, 0);
    stack({strip({heading(is_about_a_key ? "ssh does not know this host's key" : "ssh asks")}, 12, 2),
           strip({named("Question", paragraph(within_reason(prompt.trimmed()), QPalette::Text))}, 2, 6),
           entry, promise, strip({kStretch, cancel, go}, 8, 12)},
          nullptr, this);
    // With "none", ssh only tells the user to do something, such as to touch a security key.
    field_ = is_yes_or_no || kind == "none" ? nullptr : secret;
    entry->setVisible(field_ != nullptr);
    promise->setVisible(field_ != nullptr);
    go->setVisible(kind != "none");
    // An accidental Enter must not trust a key.
    go->setAutoDefault(false);
    (is_yes_or_no ? cancel : go)->setDefault(true);
    (field_ != nullptr ? static_cast<QWidget*>(field_) : cancel)->setFocus();
    connect(cancel, &QPushButton::clicked, this, &QDialog::reject);
    connect(go, &QPushButton::clicked, this, &QDialog::accept);
}

QString AskpassDialog::answer() const {
    return field_ != nullptr ? field_->text() : "yes";
}

}  // namespace ckptscope::ui
