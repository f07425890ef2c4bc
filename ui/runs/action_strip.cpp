#include "ui/runs/action_strip.h"

#include <QToolButton>

#include "ui/session/changes.h"
#include "ui/style/text.h"

namespace ckptscope::ui {

/// A framed button, with its icon above its text or, if it is low, beside it.
class ActionStrip::Button final : public QAbstractButton {
public:
    explicit Button(bool is_low) : is_low_(is_low) {
        setFixedHeight(px(is_low ? 28 : 44));
        setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
        setAttribute(Qt::WA_Hover);
        setFocusPolicy(Qt::TabFocus);
        // A copy is called, because the action may refresh this button.
        connect(this, &Button::clicked, this, [this] { HighlightAction(action_).perform_if_enabled(); });
    }

    void offer(HighlightAction action) {
        action_ = std::move(action);
        setText(QString(action_.title).remove('&').remove(u'…'));
        setIcon(ui::icon(action_.icon));
        setEnabled(action_.is_enabled());
        setToolTip(plain_tooltip(action_.is_enabled() ? action_.tooltip : action_.refusal));
    }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        QColor edge = underMouse() ? theme().muted : theme().edge;
        edge = hasFocus() ? theme().accent : edge;
        const QColor face = isDown() ? theme().selection : theme().control;
        draw_panel(painter, rect(), isEnabled() ? edge : theme().line, isEnabled() ? face : theme().window,
                   5);
        const TextStyle style{.type = Type::Small, .tone = isEnabled() ? Tone::Plain : Tone::Faint};
        const int side = px(15);
        QPoint corner((width() - side) / 2, px(7));
        QRect words(0, px(24), width(), px(16));
        if (is_low_) {
            const int length = text_width(text(), style);
            corner = {(width() - length - side - px(4)) / 2, (height() - side) / 2};
            words = {corner.x() + side + px(4), 0, length, height()};
        }
        icon().paint(&painter, {corner, QSize(side, side)}, Qt::AlignCenter,
                     isEnabled() ? QIcon::Normal : QIcon::Disabled);
        draw_text(painter, words, text(), style, Qt::AlignHCenter);
    }

private:
    bool is_low_;
    HighlightAction action_;
};

ActionStrip::ActionStrip(Session& session) : session_(&session) {
    auto* clear = named("Clear the selection", new QToolButton);
    clear->setIcon(icon("close"));
    clear->setIconSize({px(12), px(12)});
    clear->setToolTip("Clear the selection (Esc)");
    clear->setFocusPolicy(Qt::TabFocus);
    auto* buttons = new QWidget;
    buttons->setLayout(grid_);
    grid_->setContentsMargins(px(7), 0, px(7), px(8));
    grid_->setSpacing(px(4));
    stack({rule(), strip({count_, size_, kStretch, clear}, QMargins(11, 4, 4, 4)), buttons}, nullptr, this);
    fill_with(this, QPalette::Base);
    hide();
    Highlight* highlight = &session.changes().highlight();
    connect(clear, &QToolButton::clicked, highlight, &Highlight::clear);
    connect(highlight, &Highlight::changed, this, &ActionStrip::refresh);
}

void ActionStrip::refresh() {
    const HighlightActions highlighted(*session_, window());
    if (highlighted.count() < 2) {
        hide();
        return;
    }
    count_->set_text(
        qformat("%1 selected", count_of(highlighted.count(), highlighted.has_runs() ? "run" : "save")));
    const std::optional<std::uint64_t> bytes = highlighted.bytes();
    size_->set_text(bytes ? qstr(byte_text(*bytes)) : QString());
    std::vector<HighlightAction> actions = highlighted.for_several();
    if (actions.size() != buttons_.size()) {
        clear_layout(grid_);
        buttons_.clear();
        constexpr int kMostInALine = 4;
        const auto count = static_cast<int>(actions.size());
        const int columns = count <= kMostInALine ? count : (count + 1) / 2;
        for (int index = 0; index < count; ++index) {
            grid_->addWidget(buttons_.emplace_back(new Button(columns < count)), index / columns,
                             index % columns);
        }
        for (int column = 0; column < grid_->columnCount(); ++column) {
            grid_->setColumnStretch(column, column < columns ? 1 : 0);
        }
    }
    for (std::size_t index = 0; index < actions.size(); ++index) {
        buttons_[index]->offer(std::move(actions[index]));
    }
    show();
}

}  // namespace ckptscope::ui
