#pragma once

#include <QDialog>

class QLineEdit;

namespace ckptscope::ui {

/// One question from `ssh`: a password, a second factor, or whether to trust a host's key. Nothing is stored.
class AskpassDialog : public QDialog {
public:
    /// `kind` is the value of `SSH_ASKPASS_PROMPT`.
    AskpassDialog(const QString& prompt, const QString& kind);

    /// What to print for `ssh`, once the dialog has been accepted.
    QString answer() const;

private:
    /// Null if the question is not answered by typing.
    QLineEdit* field_ = nullptr;
};

}  // namespace ckptscope::ui
