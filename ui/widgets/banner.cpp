#include "ui/widgets/banner.h"

#include <QPushButton>

#include "ui/style/names.h"
#include "ui/style/text.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {
namespace {

/// Markup that shows `text` as it is, cut in the middle if it is very long.
QString as_markup(const QString& text) {
    constexpr int kMostCharacters = 420;
    const QString bounded = text.size() > kMostCharacters
                                ? text.left(kMostCharacters / 2) + "…" + text.right(kMostCharacters / 2)
                                : text;
    return wrappable(bounded).toHtmlEscaped();
}

Mark mark_for(Tone tone) {
    switch (tone) {
        case Tone::Accent: return Mark::Check;
        case Tone::NotFinite: return Mark::NotFinite;
        case Tone::Warning: return Mark::Warning;
        default: return Mark::Ring;
    }
}

}  // namespace

Banner::Banner() : label_(paragraph({}, QPalette::Text)) {
    setAccessibleName(tr("Notice"));
    label_->setTextFormat(Qt::RichText);
    label_->setMinimumHeight(px(28));
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(px(16 + 34), px(4 + 6), px(16 + 6), px(4 + 6));
    row->setSpacing(px(8));
    row->addWidget(label_, 1);
    row->addLayout(buttons_);
    hide();
}

void Banner::show_notice(const Notice& notice) {
    tone_ = notice.tone;
    label_->setText(QString("<span style='font-weight:600'>%1</span> %2")
                        .arg(as_markup(notice.headline), as_markup(notice.detail)));
    setAccessibleDescription(notice.headline + " " + notice.detail);
    clear_layout(buttons_);
    for (const Step& step : notice.steps) {
        auto* button = new QPushButton(without_mnemonics(step.title));
        button->setAutoDefault(false);
        connect(button, &QPushButton::clicked, this, step.action);
        buttons_->addWidget(button);
    }
    show();
    update();
}

QRect Banner::frame() const {
    return rect().adjusted(px(16), px(4), -px(16), -px(4));
}

void Banner::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(theme().over_surface(theme().of(tone_), 0.28F));
    painter.setBrush(theme().wash(tone_));
    painter.drawRoundedRect(QRectF(frame()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6);
    draw_mark(painter, QPointF(frame().left() + px(19), height() / 2.0), mark_for(tone_), tone_);
}

}  // namespace ckptscope::ui
