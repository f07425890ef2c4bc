#include "ui/help/manual_window.h"

#include <QCoreApplication>
#include <QRegularExpression>
#include <QScrollBar>
#include <QShortcut>

#include "ui/style/text.h"

namespace ckptscope::ui {

namespace {

constexpr const char* kFirstPage = "README.md";
constexpr int kPageRole = Qt::UserRole;
constexpr int kAnchorRole = Qt::UserRole + 1;

QTreeWidgetItem* contents_entry(const QString& title, const QString& page, const QString& anchor = {}) {
    auto* entry = new QTreeWidgetItem({title});
    entry->setSizeHint(0, {0, px(24)});
    entry->setToolTip(0, plain_tooltip(title));
    entry->setData(0, kPageRole, page);
    entry->setData(0, kAnchorRole, anchor);
    return entry;
}

}  // namespace

QDir manual_folder() {
    return QDir::cleanPath(QCoreApplication::applicationDirPath() + "/../share/ckptscope/manual");
}

ManualWindow::ManualWindow(const QDir& manual, QWidget* parent)
    : QWidget(parent, Qt::Window), page_(new ManualPage(manual)) {
    setWindowTitle("ckptscope manual");
    contents_->setObjectName("contents");
    contents_->setHeaderHidden(true);
    contents_->setRootIsDecorated(false);
    contents_->setItemsExpandable(false);
    contents_->setIndentation(px(14));
    QSplitter* panes = split_panes("manual-contents", Qt::Horizontal, contents_, page_, 230, 870);
    panes->setStretchFactor(1, 1);
    stack({make_controls(), rule(), panes}, panes, this);
    resize(QSize(px(1100), px(820)).boundedTo(parent->size()));
    list_pages();

    const auto go_to_entry = [this](const QTreeWidgetItem* entry) {
        go_to(entry->data(0, kPageRole).toString(), entry->data(0, kAnchorRole).toString());
    };
    connect(contents_, &QTreeWidget::itemClicked, this, go_to_entry);
    connect(contents_, &QTreeWidget::itemActivated, this, go_to_entry);
    connect(
        page_, &QTextBrowser::anchorClicked, this,
        [this](const QUrl& link) { go_to(page_->target_of(link), link.fragment()); }, Qt::QueuedConnection);
    go_to(kFirstPage);
    page_->setFocus();
}

QWidget* ManualWindow::make_controls() {
    QPushButton* previous = side_button("Previous");
    QPushButton* next = side_button("Next");
    back_->setShortcut(Qt::ALT | Qt::Key_Left);
    forward_->setShortcut(Qt::ALT | Qt::Key_Right);
    previous->setShortcut(Qt::SHIFT | Qt::Key_F3);
    next->setShortcut(Qt::Key_F3);
    sought_->addAction(icon("search"), QLineEdit::LeadingPosition);
    connect(back_, &QPushButton::clicked, this, [this] { step(-1); });
    connect(forward_, &QPushButton::clicked, this, [this] { step(1); });
    connect(previous, &QPushButton::clicked, this, [this] { find(true); });
    connect(next, &QPushButton::clicked, this, [this] { find(false); });
    connect(sought_, &QLineEdit::returnPressed, this, [this] { find(false); });
    connect(sought_, &QLineEdit::textChanged, this, &ManualWindow::mark_matches);
    new QShortcut(QKeySequence::Find, this, this, [this] {
        sought_->setFocus();
        sought_->selectAll();
    });
    new QShortcut(Qt::CTRL | Qt::Key_W, this, this, [this] { close(); });
    return strip({back_, forward_, kStretch, matches_, sought_, previous, next});
}

void ManualWindow::list_pages() {
    static const QRegularExpression link(R"(\[([^\]]+)\]\(([^)#]+\.md)\))");
    pages_ << kFirstPage;
    contents_->addTopLevelItem(contents_entry("Introduction", kFirstPage));
    for (const QString& line : page_->markdown_of(kFirstPage).split('\n')) {
        for (const QRegularExpressionMatch& match :
             link.globalMatch(line.startsWith('|') ? line : QString())) {
            if (!pages_.contains(match.captured(2))) {
                pages_ << match.captured(2);
                contents_->addTopLevelItem(contents_entry(match.captured(1).remove('`'), pages_.last()));
            }
        }
    }
}

void ManualWindow::go_to(const QString& page, const QString& anchor) {
    const int scrolled = page_->verticalScrollBar()->value();
    const bool is_another = page != page_->page();
    show_page(page);
    anchor.isEmpty() ? page_->verticalScrollBar()->setValue(0) : page_->scrollToAnchor(anchor);
    if (!is_another && scrolled == page_->verticalScrollBar()->value()) {
        return;
    }
    if (!visits_.empty()) {
        visits_[present_].scrolled = scrolled;
        visits_.resize(++present_);
    }
    visits_.push_back({page});
    back_->setEnabled(present_ > 0);
    forward_->setEnabled(false);
}

void ManualWindow::step(int distance) {
    visits_.at(present_).scrolled = page_->verticalScrollBar()->value();
    present_ = distance < 0 ? present_ - 1 : present_ + 1;
    show_page(visits_.at(present_).page);
    page_->verticalScrollBar()->setValue(visits_[present_].scrolled);
    back_->setEnabled(present_ > 0);
    forward_->setEnabled(present_ + 1 < visits_.size());
}

void ManualWindow::show_page(const QString& page) {
    if (page == page_->page()) {
        return;
    }
    page_->load(page);
    mark_matches();
    contents_->collapseAll();
    QTreeWidgetItem* entry = contents_->topLevelItem(static_cast<int>(pages_.indexOf(page)));
    contents_->setCurrentItem(entry);
    if (entry == nullptr) {
        return;
    }
    if (entry->childCount() == 0) {
        for (const ManualPage::Heading& heading : page_->headings()) {
            if (heading.level == 2) {
                entry->addChild(contents_entry(heading.title, page, heading.anchor));
                entry->child(entry->childCount() - 1)->setFont(0, font_of(Type::Figure));
            }
        }
    }
    entry->setExpanded(true);
}

void ManualWindow::find(bool backwards) {
    const QString words = sought_->text();
    const QTextDocument::FindFlags flags =
        backwards ? QTextDocument::FindBackward : QTextDocument::FindFlags();
    if (words.isEmpty() || page_->find(words, flags)) {
        return;
    }
    const qsizetype count = pages_.size();
    const qsizetype here = std::max<qsizetype>(pages_.indexOf(page_->page()), 0);
    for (qsizetype distance = 1; distance <= count; ++distance) {
        const QString& page = pages_.at((here + count + (backwards ? -distance : distance)) % count);
        QTextDocument text;
        text.setMarkdown(page_->markdown_of(page));
        if (!text.find(words).isNull()) {
            go_to(page);
            page_->moveCursor(backwards ? QTextCursor::End : QTextCursor::Start);
            page_->find(words, flags);
            return;
        }
    }
    matches_->set_text("Not in the manual");
}

void ManualWindow::mark_matches() {
    QTextCharFormat mark;
    mark.setBackground(theme().over_surface(theme().warning, 0.3F));
    QList<QTextEdit::ExtraSelection> marks;
    const QTextDocument* text = page_->document();
    for (QTextCursor match = text->find(sought_->text()); !match.isNull();
         match = text->find(sought_->text(), match)) {
        marks.append({match, mark});
    }
    page_->setExtraSelections(marks);
    matches_->set_text(sought_->text().isEmpty() ? QString() : QString("%1 on this page").arg(marks.size()));
}

}  // namespace ckptscope::ui
