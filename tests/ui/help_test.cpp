#include <QApplication>
#include <QMenuBar>
#include <QMessageBox>
#include <QScrollBar>
#include <QTextBlock>

#include "tests/ui/window_fixture.h"
#include "ui/help/manual_window.h"
#include "ui/widgets/fact_list.h"

namespace ckptscope::test {
namespace {

using testing::HasSubstr;

class Help : public WindowTest {
protected:
    ui::ManualPage& open_the_manual() {
        key(Qt::Key_F1);
        EXPECT_TRUE(QTest::qWaitForWindowActive(window.findChild<ui::ManualWindow*>()));
        return dynamic_cast<ui::ManualPage&>(find("Page"));
    }

    void click_link(ui::ManualPage& page, const QString& words) {
        ASSERT_TRUE(page.find(words, QTextDocument::FindCaseSensitively));
        QTextCursor inside = page.textCursor();
        inside.setPosition(inside.selectionStart() + 2);
        page.setTextCursor(inside);
        click(*page.viewport(), page.cursorRect().center());
    }

    static std::vector<QTextCharFormat> formats_in(const ui::ManualPage& page) {
        std::vector<QTextCharFormat> formats;
        for (QTextBlock block = page.document()->begin(); block.isValid(); block = block.next()) {
            std::ranges::transform(block.textFormats(), std::back_inserter(formats),
                                   &QTextLayout::FormatRange::format);
        }
        return formats;
    }
};

TEST_F(Help, F1OpensTheManualWhoseLinksAndBackWork) {
    ui::ManualPage& page = open_the_manual();
    click_link(page, "Common jobs");
    EXPECT_EQ(page.page(), "docs/jobs.md");
    EXPECT_EQ(page.verticalScrollBar()->value(), 0);
    press("Back");
    EXPECT_EQ(page.page(), "README.md");
    EXPECT_GT(page.verticalScrollBar()->value(), 0);
    press("Forward");
    EXPECT_EQ(page.page(), "docs/jobs.md");

    click_row("Contents", "The desktop app");
    click_row("Contents", "Keys");
    EXPECT_EQ(page.cursorForPosition({40, 12}).block().text().toStdString(), "Keys");
}

TEST_F(Help, FindGoesOnToOtherPages) {
    const ui::ManualPage& page = open_the_manual();
    auto& field = find<QLineEdit>("Find in the manual");
    QTest::keyClicks(&field, "saveonrequest");
    QTest::keyClick(&field, Qt::Key_Return);
    EXPECT_NE(page.page(), "README.md");
    EXPECT_EQ(page.textCursor().selectedText(), "SaveOnRequest");
    QTest::keyClicks(&field, "zzz");
    QTest::keyClick(&field, Qt::Key_Return);
    EXPECT_EQ(label("Matches"), "Not in the manual");
}

TEST_F(Help, EveryPageIsListedEveryLinkHasItsHeadingAndEveryPictureFits) {
    ui::ManualPage& page = open_the_manual();
    QStringList pages = {"README.md", "CHANGELOG.md"};
    for (const QString& name : QDir(ui::manual_folder().filePath("docs")).entryList({"*.md"})) {
        pages << "docs/" + name;
    }
    EXPECT_EQ(find<QTreeWidget>("Contents").topLevelItemCount(), pages.size());
    QSet<QString> places;
    QSet<QString> linked;
    for (const QString& name : pages) {
        page.load(name);
        places << name + "#";
        for (const ui::ManualPage::Heading& heading : page.headings()) {
            places << name + "#" + heading.anchor;
        }
        for (const QTextCharFormat& format : formats_in(page)) {
            if (const QUrl link(format.anchorHref()); !link.isEmpty()) {
                linked << page.target_of(link) + "#" + link.fragment();
            } else if (format.isImageFormat()) {
                EXPECT_GT(format.toImageFormat().height(), 100) << name.toStdString();
                EXPECT_LT(format.toImageFormat().width(), page.viewport()->width());
            }
        }
    }
    EXPECT_GT(linked.size(), pages.size());
    EXPECT_EQ((linked - places).values().join(' ').toStdString(), "");
}

TEST_F(Help, TheKeysComeFromTheActions) {
    window.menuBar()->actions().first()->menu()->addAction("&Brand new…", Qt::Key_F9);
    pick("Help", "Keyboard shortcuts");
    const auto& keys = dynamic_cast<ui::FactList&>(find("Keys of the menus"));
    EXPECT_EQ(keys.value("F9"), "Brand new");
    EXPECT_EQ(keys.value("Ctrl+C"), "Copy");
    EXPECT_EQ(keys.value("Ctrl+."), "Cancel ckptscope's background work");
}

TEST_F(Help, TheAboutBoxLeadsToQtsLicence) {
    pick("Help", "About ckptscope");
    std::string notice;
    QTimer reader;
    QObject::connect(&reader, &QTimer::timeout, [&notice] {
        if (auto* box = qobject_cast<QMessageBox*>(QApplication::activeModalWidget());
            box != nullptr && box->windowTitle() == "About Qt") {
            notice = box->informativeText().toStdString();
            box->accept();
        }
    });
    reader.start(1);
    press("Qt and its licence…");
    EXPECT_THAT(notice, HasSubstr("licensing"));
}

}  // namespace
}  // namespace ckptscope::test
