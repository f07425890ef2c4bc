#include "ui/widgets/header_banner.h"

#include <QMouseEvent>

#include <algorithm>
#include <array>
#include <ranges>

#include "ui/style/text.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {

namespace {

constexpr TextStyle kBannerHeadline{.strong = true};
constexpr TextStyle kBannerDetail{};

}  // namespace

HeaderBanner::HeaderBanner() : more_(named("Show all notices", side_button({}, true))) {
    setAccessibleName("Notice");
    setFixedHeight(px(40));
    more_->setParent(this);
    connect(more_, &QPushButton::clicked, popup_, &NoticePopup::pop_up);
    hide();
}

void HeaderBanner::set_notices(std::vector<Banner::Notice> notices) {
    notices_ = std::move(notices);
    std::vector<NoticePopup::Entry> entries;
    std::ranges::transform(notices_, std::back_inserter(entries),
                           [](const Banner::Notice& notice) { return NoticePopup::Entry{notice}; });
    popup_->set_entries(std::move(entries));
    if (!notices_.empty()) {
        const Banner::Notice& worst = notices_.front();
        setAccessibleDescription(worst.text());
        setToolTip(plain_tooltip(within_reason(worst.text())));
        make_buttons(worst.steps);
        more_->setText(notices_.size() > 1 ? qformat("+%1 more", notices_.size() - 1) : "More");
        arrange();
    }
    setVisible(!notices_.empty());
}

void HeaderBanner::make_buttons(const std::vector<Banner::Step>& steps) {
    const auto title_of = [](const Banner::Step& step) { return without_mnemonics(step.title); };
    if (std::ranges::equal(buttons_, steps, {}, &QPushButton::text, title_of)) {
        return;
    }
    for (QPushButton* old : std::exchange(buttons_, {})) {
        old->hide();
        old->deleteLater();
    }
    QWidget* previous = more_;
    for (const Banner::Step& step : steps) {
        QPushButton* button = step_button(step);
        button->setParent(this);
        connect(button, &QPushButton::clicked, this, [this, index = buttons_.size()] {
            const Banner::Step chosen = notices_.at(0).steps.at(index);  // A copy: the action may replace it.
            chosen.action();
        });
        setTabOrder(previous, button);
        previous = button;
        buttons_.push_back(button);
    }
}

void HeaderBanner::arrange() {
    const Banner::Notice& worst = notices_.front();
    const auto room_for = [](const QPushButton* button) { return button->sizeHint().width() + px(6); };
    const int left = px(34);
    const int wanted = std::max(text_width(within_reason(worst.headline), kBannerHeadline),
                                text_width(within_reason(worst.detail), kBannerDetail));
    std::vector<QPushButton*> shown = buttons_;
    const auto room_for_words = [&] {
        int room = width() - left - px(8);
        for (const QPushButton* button : shown) {
            room -= room_for(button);
        }
        return room;
    };
    if (notices_.size() > 1 || room_for_words() < wanted) {
        shown.insert(shown.begin(), more_);
        // The first step shows the problem and the last one mends it, so those between give way first.
        constexpr std::array kLeastWords = {0, 0, 180, 270, 480};  // By the number of buttons, with "More".
        while (shown.size() > 1 &&
               room_for_words() <
                   std::min(wanted, px(kLeastWords.at(std::min(shown.size(), kLeastWords.size() - 1))))) {
            shown.erase(shown.begin() + (shown.size() > 2 ? 2 : 1));
        }
    }
    words_ = QRect(left, px(4), room_for_words(), height() - px(8));
    int right = width();
    for (QPushButton* button : shown | std::views::reverse) {
        right -= room_for(button);
        button->setGeometry(
            {QPoint(right, (height() - button->sizeHint().height()) / 2), button->sizeHint()});
    }
    for (QPushButton* button : buttons_) {
        button->setVisible(std::ranges::count(shown, button) > 0);
    }
    more_->setVisible(std::ranges::count(shown, more_) > 0);
    update();
}

void HeaderBanner::resizeEvent(QResizeEvent* /*event*/) {
    if (!notices_.empty()) {
        arrange();
    }
}

void HeaderBanner::mouseReleaseEvent(QMouseEvent* event) {
    if (event->button() == Qt::LeftButton && !notices_.empty()) {
        popup_->pop_up();
    }
}

void HeaderBanner::paintEvent(QPaintEvent* /*event*/) {
    if (notices_.empty()) {
        return;
    }
    const Banner::Notice& worst = notices_.front();
    QPainter painter(this);
    draw_banner_frame(painter, rect(), worst.tone);
    const auto draw_line = [&](const QRect& line, const QString& text, const TextStyle& style) {
        draw_text(painter, line, fitted_sentence(text, style.font(), line.width()), style);
    };
    const int second_line = worst.detail.isEmpty() ? 0 : words_.height() / 2;
    draw_line(words_.adjusted(0, 0, 0, -second_line), worst.headline, kBannerHeadline);
    draw_line(words_.adjusted(0, second_line, 0, 0), worst.detail, kBannerDetail);
}

}  // namespace ckptscope::ui
