#include "ui/widgets/banner_text.h"

#include <QRegularExpression>
#include <QResizeEvent>
#include <QTextDocument>

#include <algorithm>

#include "ui/style/names.h"
#include "ui/style/theme.h"

namespace ckptscope::ui {
namespace {

/// The limit applies even when expanded, because names can be huge.
constexpr qsizetype kLongestBanner = 600;

QString cut_to(const QString& text, qsizetype most) {
    if (text.size() <= most) {
        return text;
    }
    static const QRegularExpression touching_cuts("…[…\u2060]*…");
    QString ends = text.left(most / 2) + "…" + text.right(most / 2);
    return ends.replace(touching_cuts, "…");
}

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
    return QString("<span style='font-weight:600'>%1</span> %2")
        .arg(wrappable(headline).toHtmlEscaped(), wrappable(detail).toHtmlEscaped());
}

QString link_to_fold(const QString& word) {
    return QString(" <a href='fold' style='color:%1; text-decoration:none'>%2</a>")
        .arg(theme().accent.name(), word);
}

}  // namespace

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
    const std::pair words(cut_to(headline, kLongestBanner), cut_to(detail, kLongestBanner));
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
        QString markup =
            markup_of(cut_to(headline, std::max(most, kFewestInHeadline)), cut_to(detail, most)) +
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

}  // namespace ckptscope::ui
