#include "ui/window/activity.h"

#include <QPainter>

#include <ranges>

#include "ui/session/session.h"
#include "ui/style/text.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {

/// It has a count after its text.
class Activity::Button final : public QPushButton {
public:
    Button() : QPushButton(ui::icon("clock"), "Activity") {
        setObjectName("activity");
        setFont(font_of(Type::Figure));
        setIconSize({px(15), px(13)});  // The extra width separates icon and label.
        setFocusPolicy(Qt::TabFocus);
        setToolTip("Every result and error since ckptscope started");
    }

    void set_count(std::size_t count, Tone tone) {
        count_ = count > 0 ? qstr(count) : QString();
        tone_ = tone;
        setAccessibleDescription(count_);
        updateGeometry();
        update();
    }

    QSize sizeHint() const override { return QPushButton::sizeHint() + QSize(badge_width(), 0); }

protected:
    void paintEvent(QPaintEvent* event) override {
        QPushButton::paintEvent(event);
        if (!count_.isEmpty()) {
            QPainter painter(this);
            const QRect badge(width() - badge_width() - px(4), (height() - px(14)) / 2, badge_width(),
                              px(14));
            draw_panel(painter, badge, Qt::NoPen, theme().over_surface(theme().of(tone_), 0.18F), 7);
            draw_text(painter, badge, badge_text(), badge_style(), Qt::AlignHCenter);
        }
    }

private:
    QString badge_text() const { return tone_ == Tone::Warning ? count_ + " !" : count_; }
    TextStyle badge_style() const { return {.type = Type::Small, .tone = tone_, .strong = true}; }
    int badge_width() const {
        return count_.isEmpty() ? 0 : text_width(badge_text(), badge_style()) + px(14);
    }

    QString count_;
    Tone tone_ = Tone::Accent;
};

Activity::Activity(Session& session, QWidget* host)
    : QObject(host),
      session_(&session),
      toasts_(new Toasts(host)),
      button_(new Button),
      list_(new NoticePopup("Activity", button_)) {
    connect(button_, &QPushButton::clicked, this, &Activity::show_list);
}

QWidget* Activity::button() const {
    return button_;
}

void Activity::fill_view_menu(QMenu& menu) {
    menu.addAction("&Activity", Qt::CTRL | Qt::SHIFT | Qt::Key_A, this, &Activity::show_list);
    menu.addAction("Go to the &latest result", Qt::Key_F6, this, [this] {
        toasts_->shown().empty() ? show_list() : toasts_->shown().back()->take_focus();
    });
}

void Activity::post(Banner::Notice notice, std::vector<ChangeName> undoable) {
    Entry& entry = entries_.emplace_back(Entry{.notice = std::move(notice), .undoable = std::move(undoable)});
    entry.toast = entry.notice.tone == Tone::Warning ? warn(with_undo(entry))
                                                     : toasts_->add(with_undo(entry), Toasts::Stay::Briefly);
    refresh();
}

void Activity::record(Banner::Notice notice) {
    entries_.push_back({.notice = std::move(notice)});
    refresh();
}

Toast* Activity::warn(Banner::Notice notice) {
    notice.steps.push_back({"Copy", [text = notice.text()] { copy_to_clipboard(text); }});
    has_unseen_error_ = true;
    return toasts_->add(std::move(notice), Toasts::Stay::UntilDismissed);
}

void Activity::withdraw_undo(const std::function<bool(const ChangeName&)>& is_over) {
    for (Entry& entry : entries_) {
        if (std::erase_if(entry.undoable, is_over) > 0 && entry.undoable.empty() && !entry.toast.isNull()) {
            entry.toast->dismiss();
        }
    }
    refresh();
}

Banner::Notice Activity::with_undo(const Entry& entry) const {
    Banner::Notice notice = entry.notice;
    if (!entry.undoable.empty()) {
        notice.steps.push_back({"Undo", [this, &entry] {
                                    if (const std::vector<ChangeName> changes = entry.undoable;
                                        !changes.empty()) {
                                        Q_EMIT session_->changes().undo_wanted(changes);
                                    }
                                }});
    }
    return notice;
}

void Activity::refresh() {
    button_->set_count(entries_.size(), has_unseen_error_ ? Tone::Warning : Tone::Accent);
    std::vector<NoticePopup::Entry> listed;
    listed.reserve(entries_.size());
    for (const Entry& entry : entries_ | std::views::reverse) {
        const bool is_of_today = entry.time.date() == QDate::currentDate();
        listed.push_back(
            {with_undo(entry), entry.time.toString(is_of_today ? "HH:mm:ss" : "yyyy-MM-dd HH:mm")});
    }
    if (listed.empty()) {
        listed.push_back({{.tone = Tone::Muted,
                           .headline = "Nothing has happened yet",
                           .detail = "Results and errors are listed here, with Undo for each change."}});
    }
    list_->set_entries(std::move(listed));
}

void Activity::show_list() {
    // The list has all that they say, and would lie on top of them.
    for (const Entry& entry : entries_) {
        if (!entry.toast.isNull()) {
            entry.toast->dismiss();
        }
    }
    has_unseen_error_ = false;
    refresh();
    list_->pop_up();
}

}  // namespace ckptscope::ui
