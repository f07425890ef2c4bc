#include "ui/help/manual_page.h"

#include <QAbstractTextDocumentLayout>
#include <QFontDatabase>
#include <QRegularExpression>
#include <QScrollBar>
#include <QTextBlock>
#include <QTextTable>

#include <algorithm>

#include "ui/style/theme.h"

namespace ckptscope::ui {

namespace {

QString anchor_of(const QString& heading) {
    static const QRegularExpression punctuation(R"([^\w\- ])",
                                                QRegularExpression::UseUnicodePropertiesOption);
    return heading.toLower().remove(punctuation).replace(' ', '-');
}

QColor code_background() {
    return theme().over_surface(theme().line, 0.55F);
}

void style_table(QTextTable& table) {
    QTextTableFormat format = table.format();
    format.setBorderCollapse(true);
    format.setBorder(1);
    format.setBorderBrush(theme().edge);
    format.setBorderStyle(QTextFrameFormat::BorderStyle_Solid);
    format.setCellSpacing(0);
    format.setCellPadding(px(6));
    format.setTopMargin(px(6));
    format.setBottomMargin(px(10));
    table.setFormat(format);
}

}  // namespace

ManualPage::ManualPage(const QDir& manual) : manual_(manual) {
    setObjectName("manual");
    setAccessibleName("Page");
    setOpenLinks(false);
    setTextInteractionFlags(Qt::TextBrowserInteraction);
    document()->setUndoRedoEnabled(false);
}

QString ManualPage::markdown_of(const QString& page) const {
    QFile file(manual_.filePath(page));
    return file.open(QIODevice::ReadOnly) ? QString::fromUtf8(file.readAll()) : QString();
}

QString ManualPage::target_of(const QUrl& link) const {
    const QString page = QUrl("/" + page_).resolved(link).path().mid(1);
    return link.isRelative() && page.endsWith(".md") && manual_.exists(page) ? page : QString();
}

void ManualPage::load(const QString& page) {
    page_ = page;
    headings_.clear();
    pictures_.clear();
    QFont body = font_of(Type::Name);
    body.setPixelSize(px(14));
    document()->setDefaultFont(body);
    document()->setDocumentMargin(px(28));
    document()->setIndentWidth(px(24));
    const QString markdown = markdown_of(page);
    if (markdown.isEmpty()) {
        setPlainText("This page of the manual is not installed: " + manual_.filePath(page));
        return;
    }
    setMarkdown(markdown);
    QTextCursor edit(document());
    edit.beginEditBlock();
    for (QTextBlock block = document()->begin(); block.isValid(); block = block.next()) {
        style_spans(block);
        style_block(block);
    }
    for (QTextFrame* frame : document()->rootFrame()->childFrames()) {
        if (auto* table = qobject_cast<QTextTable*>(frame)) {
            style_table(*table);
        }
    }
    edit.endEditBlock();
    fit_pictures();
}

void ManualPage::style_block(const QTextBlock& block) {
    QTextCursor cursor(block);
    QTextBlockFormat format = block.blockFormat();
    const auto is_code = [](const QTextBlock& each) {
        return each.isValid() && each.blockFormat().hasProperty(QTextFormat::BlockCodeLanguage);
    };
    if (const int level = format.headingLevel(); level > 0) {
        headings_.push_back({level, block.text(), anchor_of(block.text())});
        format.setTopMargin(px(level == 1 ? 0 : 22));
        format.setBottomMargin(px(8));
        QTextCharFormat heading;
        heading.setAnchor(true);
        heading.setAnchorNames({headings_.back().anchor});
        heading.setFontWeight(QFont::DemiBold);
        cursor.movePosition(QTextCursor::EndOfBlock, QTextCursor::KeepAnchor);
        cursor.mergeCharFormat(heading);
    } else if (is_code(block)) {
        format.setBackground(code_background());
        format.setNonBreakableLines(false);
        format.setTopMargin(is_code(block.previous()) ? 0 : px(8));
        format.setBottomMargin(is_code(block.next()) ? 0 : px(8));
    } else if (cursor.currentTable() == nullptr) {
        format.setLineHeight(px(3), QTextBlockFormat::LineDistanceHeight);
        format.setTopMargin(px(block.textList() != nullptr ? 3 : 8));
        format.setBottomMargin(format.topMargin());
    }
    cursor.setBlockFormat(format);
}

void ManualPage::style_spans(const QTextBlock& block) {
    const QStringList code_families = QFontDatabase::systemFont(QFontDatabase::FixedFont).families();
    const bool is_code_block = block.blockFormat().hasProperty(QTextFormat::BlockCodeLanguage);
    for (const QTextLayout::FormatRange& span : block.textFormats()) {
        QTextCharFormat format = span.format;
        if (format.isImageFormat()) {
            const QString path = QUrl("/" + page_).resolved(format.toImageFormat().name()).path().mid(1);
            pictures_.push_back({block.position() + span.start, QImage(manual_.filePath(path))});
            continue;
        }
        if (is_code_block || format.fontFixedPitch() ||
            format.fontFamilies().toStringList() == code_families) {
            format.setFontFamilies({"DejaVu Sans Mono", "monospace"});
            format.clearProperty(QTextFormat::FontPointSize);
            format.setProperty(QTextFormat::FontPixelSize,
                               px(block.blockFormat().headingLevel() > 0 ? 14 : 12));
            format.setBackground(code_background());
        }
        if (format.isAnchor() && target_of(format.anchorHref()).isEmpty()) {
            // A source file, which is not installed.
            format.setAnchor(false);
            format.clearProperty(QTextFormat::AnchorHref);
            format.clearForeground();
        } else if (format.isAnchor()) {
            format.setForeground(theme().accent);
        }
        format.setFontUnderline(format.isAnchor());
        QTextCursor cursor(block);
        cursor.setPosition(block.position() + span.start);
        cursor.setPosition(cursor.position() + span.length, QTextCursor::KeepAnchor);
        cursor.setCharFormat(format);
    }
}

void ManualPage::fit_pictures() {
    const int room = viewport()->width() - (2 * static_cast<int>(document()->documentMargin())) - px(4);
    for (const auto& [position, image] : pictures_) {
        // Qt's own scaling is too coarse for the text in a screenshot.
        const int width = std::clamp(image.width(), 1, std::max(room, 1));
        const QImage fitted =
            image.scaledToWidth(qRound(width * devicePixelRatio()), Qt::SmoothTransformation);
        QTextImageFormat format;
        format.setName(QString("picture:%1").arg(position));
        format.setWidth(width);
        format.setHeight(fitted.height() / devicePixelRatio());
        document()->addResource(QTextDocument::ImageResource, format.name(), fitted);
        QTextCursor cursor(document());
        cursor.setPosition(position);
        cursor.setPosition(position + 1, QTextCursor::KeepAnchor);
        cursor.setCharFormat(format);
    }
    // This lays out the whole page, so that any place in it can be scrolled to at once.
    verticalScrollBar()->setMaximum(qRound(document()->documentLayout()->documentSize().height()) -
                                    viewport()->height());
}

void ManualPage::resizeEvent(QResizeEvent* event) {
    QTextBrowser::resizeEvent(event);
    if (event->size().width() != event->oldSize().width()) {
        fit_pictures();
    }
}

void ManualPage::changeEvent(QEvent* event) {
    QTextBrowser::changeEvent(event);
    if (event->type() == QEvent::PaletteChange && !page_.isEmpty()) {
        const int scrolled = verticalScrollBar()->value();
        load(page_);
        verticalScrollBar()->setValue(scrolled);
    }
}

}  // namespace ckptscope::ui
