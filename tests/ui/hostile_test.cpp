#include <QAbstractButton>
#include <QLabel>
#include <QTextDocument>

#include "tests/support/hostile_run.h"
#include "tests/ui/window_fixture.h"

namespace ckptscope::test {
namespace {

class HostileWindow : public WindowTest {
protected:
    /// Each name has `<b>`, right before a word that only it has.
    static void expect_text(const QString& text, bool may_be_markup) {
        static const QRegularExpression from_a_name("<b>(bold|run|table|lost|m.x1b)|<img");
        const bool is_markup = may_be_markup && Qt::mightBeRichText(text);
        EXPECT_FALSE(is_markup && text.contains(from_a_name)) << text.toStdString();
        EXPECT_FALSE(text.contains('\x1b') || text.contains(QChar(0x202E))) << text.toStdString();
    }

    void expect_text(const QAbstractItemModel& model, const QModelIndex& parent = {}) {
        for (int row = 0; row < model.rowCount(parent); ++row) {
            for (int column = 0; column < model.columnCount(parent); ++column, ++cells) {
                expect_text(model.index(row, column, parent).data().toString(), false);
                expect_text(model.index(row, column, parent).data(Qt::ToolTipRole).toString(), true);
            }
            expect_text(model, model.index(row, 0, parent));
        }
    }

    void expect_only_text() {
        expect_text(front().windowTitle(), false);
        for (const QWidget* widget : front().findChildren<QWidget*>()) {
            expect_text(widget->toolTip(), true);
            if (const auto* label = qobject_cast<const QLabel*>(widget)) {
                expect_text((label->textFormat() == Qt::RichText ? "<p>" : "") + label->text(),
                            label->textFormat() != Qt::PlainText);
            } else if (const auto* button = qobject_cast<const QAbstractButton*>(widget)) {
                expect_text(button->text(), false);
            } else if (const auto* view = qobject_cast<const QTreeView*>(widget);
                       view != nullptr && view->model() != nullptr) {
                expect_text(*view->model());
            }
        }
    }

    int cells = 0;
};

TEST_F(HostileWindow, NamesStayTextInEveryView) {
    const Scratch folder;
    open(write_hostile_run(folder));
    EXPECT_THAT(tabs(), testing::IsSupersetOf({"Variables", "History", "Compare", "Embeddings", "Graph"}));
    for (const std::string& tab : tabs()) {
        SCOPED_TRACE(tab);
        go_to_tab(QString::fromStdString(tab));
        expect_only_text();
    }
    EXPECT_THAT(banners(), testing::HasSubstr("NaN"));
    EXPECT_GT(cells, 200);
    key(Qt::Key_S, Qt::ControlModifier);
    ASSERT_NE(&front(), &window);
    expect_only_text();
}

}  // namespace
}  // namespace ckptscope::test
