#pragma once

#include <QPushButton>
#include <QWidget>

#include "ui/widgets/controls.h"

namespace ckptscope::ui {

/// A heading that folds rarer options away: "> Advanced  muted hint".
class Disclosure : public QWidget {
    Q_OBJECT

public:
    /// It starts closed. `content` is shown below the heading while it is open.
    Disclosure(const QString& title, const QString& hint, QWidget* content);

    bool is_open() const { return !content_->isHidden(); }
    void set_open(bool is_open);
    void set_hint(const QString& hint) { hint_->set_text(hint); }

Q_SIGNALS:
    void toggled(bool is_open);

private:
    QPushButton* button_;
    Label* hint_;
    QWidget* content_;
};

}  // namespace ckptscope::ui
