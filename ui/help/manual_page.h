#pragma once

#include <QDir>
#include <QImage>
#include <QTextBrowser>

#include <vector>

namespace ckptscope::ui {

/// Shows one Markdown page of the manual. It loads nothing but the manual's own files.
class ManualPage : public QTextBrowser {
public:
    struct Heading {
        int level = 1;
        QString title;
        /// As GitHub makes it, so that the same links work in both places.
        QString anchor;
    };

    explicit ManualPage(const QDir& manual);

    /// A page is a path within the manual: "docs/cli.md".
    void load(const QString& page);
    const QString& page() const { return page_; }
    const std::vector<Heading>& headings() const { return headings_; }
    /// Empty if the page cannot be read.
    QString markdown_of(const QString& page) const;
    /// The page that a link on this page leads to. Empty if it leads out of the manual.
    QString target_of(const QUrl& link) const;

protected:
    void resizeEvent(QResizeEvent* event) override;
    void changeEvent(QEvent* event) override;

private:
    struct Picture {
        int position = 0;
        QImage image;
    };

    void style_block(const QTextBlock& block);
    void style_spans(const QTextBlock& block);
    void fit_pictures();

    QDir manual_;
    QString page_;
    std::vector<Heading> headings_;
    std::vector<Picture> pictures_;
};

}  // namespace ckptscope::ui
