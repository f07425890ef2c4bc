#include "ui/widgets/notice_popup.h"

#include <QPushButton>

#include <algorithm>

#include "ui/style/text.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {

namespace {

bool has_same_words(const NoticePopup::Entry& one, const NoticePopup::Entry& other) {
    return one.note == other.note && one.notice.text() == other.notice.text() &&
           std::ranges::equal(one.notice.steps, other.notice.steps, {}, &Banner::Step::title,
                              &Banner::Step::title);
}

}  // namespace

NoticePopup::NoticePopup(const QString& name, QWidget* anchor) : QFrame(anchor, Qt::Popup) {
    setAccessibleName(name);
    setObjectName("popup");
    setAttribute(Qt::WA_NoMouseReplay);
    scroller_->setFrameShape(QFrame::NoFrame);
    scroller_->setWidgetResizable(true);
    scroller_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    set_content(this, scroller_);
}

void NoticePopup::set_entries(std::vector<Entry> entries) {
    const bool is_same = std::ranges::equal(entries, entries_, has_same_words);
    entries_ = std::move(entries);
    if (entries_.empty()) {
        hide();
    } else if (isVisible() && !is_same) {
        rebuild();
    }
}

void NoticePopup::pop_up() {
    rebuild();
    show();
    scroller_->setFocus();
}

QLayout* NoticePopup::make_buttons(std::size_t index) {
    constexpr std::size_t kMostInARow = 4;
    const std::vector<Banner::Step>& steps = entries_[index].notice.steps;
    auto* buttons = new QGridLayout;
    buttons->setSpacing(px(6));
    buttons->setContentsMargins(0, steps.empty() ? 0 : px(4), 0, 0);
    for (std::size_t number = 0; number < steps.size(); ++number) {
        QPushButton* button = step_button(steps[number]);
        connect(button, &QPushButton::clicked, this, [this, index, number] {
            const Banner::Step step = entries_.at(index).notice.steps.at(number);
            hide();
            step.action();
        });
        buttons->addWidget(button, static_cast<int>(number / kMostInARow),
                           static_cast<int>(number % kMostInARow));
    }
    buttons->setColumnStretch(buttons->columnCount(), 1);
    return buttons;
}

QWidget* NoticePopup::make_card(std::size_t index) {
    const auto& [notice, note] = entries_[index];
    QPushButton* copy = side_button("Copy", true);
    connect(copy, &QPushButton::clicked, this, [text = notice.text()] { copy_to_clipboard(text); });

    QLabel* headline = paragraph(within_reason(notice.headline), QPalette::Text);
    headline->setFont(font_of(Type::Name, true));
    auto* card = new QWidget;
    auto* grid = new QGridLayout(card);
    grid->setContentsMargins(px(12), px(10), px(12), px(10));
    grid->setHorizontalSpacing(px(8));
    grid->setVerticalSpacing(px(4));
    grid->setColumnStretch(1, 1);
    grid->addWidget(tone_mark(notice.tone), 0, 0, Qt::AlignTop);
    grid->addWidget(headline, 0, 1);
    grid->addWidget(strip({caption(note), copy}, QMargins()), 0, 2, Qt::AlignTop);
    if (!notice.detail.isEmpty()) {
        grid->addWidget(paragraph(within_reason(notice.detail)), 1, 1, 1, 2);
    }
    grid->addLayout(make_buttons(index), 2, 1, 1, 2);
    return card;
}

void NoticePopup::rebuild() {
    QWidget* sheet = stack({}, nullptr);
    auto* column = qobject_cast<QVBoxLayout*>(sheet->layout());
    for (std::size_t index = 0; index < entries_.size(); ++index) {
        if (index > 0) {
            column->addWidget(rule());
        }
        column->addWidget(make_card(index));
    }
    column->addStretch(1);
    if (QWidget* old = scroller_->takeWidget()) {
        old->deleteLater();  // One of its buttons may be handling a click.
    }
    scroller_->setWidget(sheet);
    fill_with(sheet, QPalette::Base);
    place();
}

void NoticePopup::place() {
    const QWidget* anchor = parentWidget();
    const QWidget* owner = anchor->window();
    QWidget* sheet = scroller_->widget();
    sheet->ensurePolished();
    const int width = std::min(
        std::max({px(520), anchor->width(), sheet->minimumSizeHint().width() + px(16)}), owner->width());
    const int height = std::min(sheet->heightForWidth(width - (2 * frameWidth())) + (2 * frameWidth()),
                                owner->height() * 2 / 3);
    const bool opens_down = anchor->mapTo(owner, QPoint()).y() < owner->height() / 2;
    const QPoint corner(anchor->width() - width, opens_down ? anchor->height() + px(4) : -height - px(4));
    setGeometry({anchor->mapToGlobal(corner), QSize(width, height)});
}

}  // namespace ckptscope::ui
