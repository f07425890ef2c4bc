#pragma once

#include <QFrame>
#include <QPointer>
#include <QTimer>
#include <QVBoxLayout>

#include <chrono>
#include <vector>

#include "ui/widgets/banner.h"

namespace ckptscope::ui {

/// A notice that floats over the page. It never takes the focus by itself, not even when it is clicked.
class Toast : public QFrame {
    Q_OBJECT

public:
    explicit Toast(Banner::Notice notice);

    const Banner::Notice& notice() const { return notice_; }
    /// It stays longer while it is hovered, has the focus, or lies behind a dialog.
    void leave_after(std::chrono::milliseconds time);
    bool leaves_by_itself() const { return timer_->interval() > 0; }
    /// Focuses its first button. The focus goes back when the toast leaves.
    void take_focus();
    void dismiss();

Q_SIGNALS:
    void dismissed();

protected:
    void keyPressEvent(QKeyEvent* event) override;
    void leaveEvent(QEvent* event) override;

private:
    QPushButton* add_button(QPushButton* button);
    bool has_focus() const;

    Banner::Notice notice_;
    QTimer* timer_ = new QTimer(this);
    std::vector<QPushButton*> buttons_;
    QPointer<QWidget> focus_before_;
};

/// The toasts at the bottom right of a widget, the newest lowest.
class Toasts : public QWidget {
public:
    enum class Stay : std::uint8_t { Briefly, UntilDismissed };

    explicit Toasts(QWidget* host);

    /// If there is no room for it, an older one leaves.
    Toast* add(Banner::Notice notice, Stay stay);
    /// The oldest comes first.
    const std::vector<Toast*>& shown() const { return shown_; }

    std::chrono::milliseconds brief_time() const { return brief_time_; }
    void set_brief_time(std::chrono::milliseconds time) { brief_time_ = time; }

    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void place();

    QVBoxLayout* column_ = new QVBoxLayout(this);
    std::vector<Toast*> shown_;
    std::chrono::milliseconds brief_time_ = std::chrono::seconds(8);
};

}  // namespace ckptscope::ui
