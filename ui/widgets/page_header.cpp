#include "ui/widgets/page_header.h"

#include <QEvent>

#include "ui/style/text.h"

namespace ckptscope::ui {

PageHeader::PageHeader(const QString& title_name)
    : banner_place_(strip({kStretch, verdict_, banner_}, QMargins(0, 0, 0, 6))) {
    title_->setAccessibleName(title_name);
    owner_->setMaximumWidth(px(280));
    // The summary gives way before the title does.
    summary_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    summary_->setMinimumWidth(px(120));
    summary_->installEventFilter(this);
    for (Label* whole : {slash_, state_}) {
        whole->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Preferred);
    }
    auto* heading_row = new QHBoxLayout;
    heading_row->setSpacing(px(6));
    for (Label* part : {owner_, slash_, title_}) {
        heading_row->addWidget(part);
    }
    heading_row->addSpacing(px(10));
    heading_row->addWidget(summary_, 1);
    heading_row->addSpacing(px(10));
    heading_row->addWidget(state_);

    tabs_->setDrawBase(false);
    tabs_->setExpanding(false);
    tabs_->setUsesScrollButtons(false);
    banner_->setMaximumWidth(px(1000));
    banner_place_->setFixedHeight(px(46));
    banner_place_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    qobject_cast<QHBoxLayout*>(banner_place_->layout())->setStretchFactor(banner_, 10'000);

    grid_->setContentsMargins(px(16), px(10), px(16), 0);
    grid_->setSpacing(0);
    grid_->setColumnStretch(1, 1);
    grid_->setRowMinimumHeight(1, px(6));
    grid_->addLayout(heading_row, 0, 0, 1, 2);
    grid_->addWidget(tabs_, 3, 0, Qt::AlignBottom);
    grid_->addWidget(banner_place_, 3, 1);
    auto* rows = new QWidget;
    rows->setLayout(grid_);
    stack({rows, rule()}, nullptr, this);
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
    set_title({});
}

void PageHeader::set_title(const QString& title, const QString& owner) {
    title_->set_text(title);
    owner_->set_text(owner);
    owner_->setVisible(!owner.isEmpty());
    slash_->setVisible(!owner.isEmpty());
}

void PageHeader::set_summary(const QStringList& facts) {
    facts_ = facts;
    fit_summary();
}

void PageHeader::fit_summary() {
    const QString dot = "  ·  ";
    QString text = facts_.join(dot);
    for (qsizetype count = facts_.size() - 1;
         count > 0 && text_width(text, {.type = Type::Name}) > summary_->width(); --count) {
        text = facts_.first(count).join(dot) + dot + "…";
    }
    summary_->setText(text);
    summary_->setToolTip(plain_tooltip(facts_.join(dot)));
}

bool PageHeader::eventFilter(QObject* /*watched*/, QEvent* event) {
    if (event->type() == QEvent::Resize) {
        fit_summary();
    }
    return false;
}

void PageHeader::set_state(const QString& text, Icon icon, Tone tone) {
    state_->set_state(text, icon, tone);
}

void PageHeader::set_notices(std::vector<Banner::Notice> notices) {
    verdict_->setVisible(notices.empty());
    banner_->set_notices(std::move(notices));
}

void PageHeader::set_verdict(const QString& text) {
    verdict_->set_state(text, Icon::Check, Tone::Muted);
}

void PageHeader::resizeEvent(QResizeEvent* /*event*/) {
    // On a narrow page the tabs would leave no room for a sentence, so the banner's place is above them.
    if (const bool is_narrow = width() < px(980); is_narrow != is_narrow_) {
        is_narrow_ = is_narrow;
        grid_->removeWidget(banner_place_);
        is_narrow ? grid_->addWidget(banner_place_, 2, 0, 1, 2) : grid_->addWidget(banner_place_, 3, 1);
    }
}

}  // namespace ckptscope::ui
