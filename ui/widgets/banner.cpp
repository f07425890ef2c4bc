#include "ui/widgets/banner.h"

#include <QPushButton>

#include <algorithm>

#include "ui/style/text.h"
#include "ui/widgets/banner_text.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {
namespace {

Mark mark_for(Tone tone) {
    switch (tone) {
        case Tone::Accent: return Mark::Check;
        case Tone::NotFinite: return Mark::NotFinite;
        case Tone::Warning: return Mark::Warning;
        default: return Mark::Ring;
    }
}

}  // namespace

Banner::Banner() : label_(new BannerText) {
    setAccessibleName("Notice");
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(px(16 + 34), px(4 + 6), px(16 + 6), px(4 + 6));
    row->setSpacing(px(8));
    row->addWidget(label_, 1);
    row->addLayout(buttons_);
    hide();
}

void Banner::show_notice(const Notice& notice) {
    tone_ = notice.tone;
    label_->set_words(notice.headline, notice.detail);
    setAccessibleDescription(notice.headline + " " + notice.detail);
    if (!std::ranges::equal(steps_, notice.steps, {}, &Step::title, &Step::title)) {
        clear_layout(buttons_);
        for (std::size_t index = 0; index < notice.steps.size(); ++index) {
            auto* button = new QPushButton(without_mnemonics(notice.steps[index].title));
            button->setAutoDefault(false);
            connect(button, &QPushButton::clicked, this, [this, index] {
                const Step step = steps_.at(index);  // A copy: the action may replace `steps_`.
                step.action();
            });
            buttons_->addWidget(button);
        }
    }
    steps_ = notice.steps;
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
