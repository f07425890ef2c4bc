#include "ui/widgets/banner.h"

#include <QLabel>
#include <QPushButton>
#include <QRegularExpression>
#include <QResizeEvent>
#include <QTextDocument>

#include <algorithm>

#include "ui/style/names.h"
#include "ui/style/text.h"
#include "ui/style/theme.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {
namespace {

Icon icon_for(Tone tone) {
    switch (tone) {
        case Tone::Accent: return Icon::Check;
        case Tone::NotFinite: return Icon::NotFinite;
        case Tone::Warning: return Icon::Warning;
        default: return Icon::Ring;
    }
}

/// The limit applies even when expanded, because names can be huge.
constexpr qsizetype kLongestBanner = 600;

QString with_names_fitted(const QString& text, const QFont& font, int width) {
    static const QRegularExpression long_name(R"(\S{48,})");
    QString result;
    qsizetype done = 0;
    for (const QRegularExpressionMatch& match : long_name.globalMatch(text)) {
        // The joiner keeps a line from ending inside the name.
        result += text.mid(done, match.capturedStart() - done) +
                  fitted_name(match.captured(), font, width).replace("…", "…\u2060");
        done = match.capturedEnd();
    }
    return result + text.mid(done);
}

/// Escapes both texts, so that they are shown literally.
QString markup_of(const QString& headline, const QString& detail) {
    return qformat("<span style='font-weight:600'>%1</span> %2", wrappable(headline).toHtmlEscaped(),
                   wrappable(detail).toHtmlEscaped());
}

QString link_to_fold(const QString& word) {
    return qformat(" <a href='fold' style='color:%1; text-decoration:none'>%2</a>", theme().accent.name(),
                   word);
}

}  // namespace

/// A banner's text. It is limited to a few lines, to leave room for the views, until the user expands it.
class BannerText final : public QLabel {
public:
    BannerText();

    void set_words(const QString& headline, const QString& detail);

protected:
    void resizeEvent(QResizeEvent* event) override;
    void changeEvent(QEvent* event) override;

private:
    bool fits(const QString& markup) const;
    /// Elides the middles of long names first, then the middles of the sentences.
    QString shortened() const;
    void fit();

    QString headline_;
    QString detail_;
    bool is_unfolded_ = false;
};

BannerText::BannerText() {
    setTextFormat(Qt::RichText);
    setWordWrap(true);
    setMinimumSize(1, px(28));  // A long word must not widen the window.
    setForegroundRole(QPalette::Text);
    connect(
        this, &QLabel::linkActivated, this,
        [this] {
            is_unfolded_ = !is_unfolded_;
            fit();
        },
        Qt::QueuedConnection);  // The label is still using the text that this replaces.
}

void BannerText::set_words(const QString& headline, const QString& detail) {
    const std::pair words(within_reason(headline, kLongestBanner), within_reason(detail, kLongestBanner));
    if (words != std::pair(headline_, detail_)) {
        std::tie(headline_, detail_) = words;
        is_unfolded_ = false;
        fit();
    }
}

bool BannerText::fits(const QString& markup) const {
    constexpr double kMostLines = 3;
    QTextDocument document;
    document.setDocumentMargin(0);
    document.setDefaultFont(font());
    document.setHtml(markup);
    document.setTextWidth(width());
    return document.size().height() < (kMostLines + 0.5) * fontMetrics().lineSpacing();
}

QString BannerText::shortened() const {
    constexpr qsizetype kFewestCharacters = 24;
    constexpr qsizetype kFewestInHeadline = 90;
    const int name_width = std::min(width() / 2, px(320));
    const QString headline = with_names_fitted(headline_, font(), name_width);
    const QString detail = with_names_fitted(detail_, font(), name_width);
    for (qsizetype most = std::max(headline.size(), detail.size());; most = most * 9 / 10) {
        QString markup = markup_of(within_reason(headline, std::max(most, kFewestInHeadline)),
                                   within_reason(detail, most)) +
                         link_to_fold("More");
        if (most <= kFewestCharacters || fits(markup)) {
            return markup;
        }
    }
}

void BannerText::fit() {
    const QString whole = markup_of(headline_, detail_);
    if (fits(whole)) {
        setTextInteractionFlags(Qt::TextSelectableByMouse);
        setText(whole);
    } else {
        setTextInteractionFlags(Qt::TextBrowserInteraction);
        setText(is_unfolded_ ? whole + link_to_fold("Less") : shortened());
    }
}

void BannerText::resizeEvent(QResizeEvent* event) {
    QLabel::resizeEvent(event);
    if (event->size().width() != event->oldSize().width()) {
        fit();
    }
}

void BannerText::changeEvent(QEvent* event) {
    QLabel::changeEvent(event);
    if (event->type() == QEvent::PaletteChange && !text().isEmpty()) {
        fit();
    }
}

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
    setAccessibleDescription(notice.text());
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
    draw_banner_frame(painter, frame(), tone_);
}

void draw_banner_frame(QPainter& painter, const QRect& frame, Tone tone) {
    draw_panel(painter, frame, theme().over_surface(theme().of(tone), 0.28F), theme().wash(tone), 6);
    draw_icon(painter, QRectF(frame).center() - QPointF((frame.width() / 2.0) - px(18), 0), icon_for(tone),
              tone);
}

QWidget* tone_mark(Tone tone) {
    auto* mark = new Label;
    mark->set_state(" ", icon_for(tone), tone);
    mark->setToolTip({});
    mark->setFixedSize(px(14), px(20));
    return mark;
}

QPushButton* step_button(const Banner::Step& step) {
    QPushButton* button = side_button(without_mnemonics(step.title));
    button->setToolTip(plain_tooltip(step.tooltip));
    return button;
}

QString within_reason(const QString& text, qsizetype most) {
    if (text.size() <= most) {
        return text;
    }
    static const QRegularExpression touching_cuts("…[…\u2060]*…");
    QString ends = text.left(most / 2) + "…" + text.right(most / 2);
    return ends.replace(touching_cuts, "…");
}

QString fitted_sentence(const QString& text, const QFont& font, int width) {
    const QFontMetrics metrics(font);
    const QString bounded = within_reason(text, kLongestBanner);
    return metrics.horizontalAdvance(bounded) < width
               ? bounded
               : metrics.elidedText(with_names_fitted(bounded, font, width / 3), Qt::ElideRight, width - 1);
}

}  // namespace ckptscope::ui
