#include <QApplication>
#include <QClipboard>

#include <set>

#include "tests/ui/window_fixture.h"

namespace ckptscope::test {
namespace {

using testing::ElementsAre;

class TableSelection : public testing::Test {
protected:
    TableSelection() {
        table.allow_multiple_selection();
        list({"a", "b", "c", "d"});
        table.resize(400, 300);
        table.show();
        // As views do, when they follow the session.
        QObject::connect(&table, &ui::RowsTable::row_chosen,
                         [this](std::size_t row) { table.select_row(row); });
        QObject::connect(&table, &ui::TableView::ticks_wanted, [this](const QModelIndexList& rows, bool on) {
            for (const QModelIndex& row : rows) {
                ticked.erase(row.data().toString());
                if (on) {
                    ticked.insert(row.data().toString());
                }
            }
        });
    }

    void list(const QStringList& names) {
        table.set_rows(static_cast<std::size_t>(names.size()), [this, names](std::size_t row) {
            const QString& name = names[static_cast<qsizetype>(row)];
            return std::vector<ui::Cell>{{.text = name, .tick = ticked.contains(name)},
                                         {.text = name.toUpper()}};
        });
    }

    QPoint at(int row, int x = 100) const {
        return table.visualRect(table.model()->index(row, 0)).topLeft() + QPoint(x, 10);
    }
    void click(int row, Qt::KeyboardModifiers modifiers = {}) {
        QTest::mouseClick(table.viewport(), Qt::LeftButton, modifiers, at(row));
    }

    ui::Session session;
    std::set<QString> ticked;
    ui::RowsTable table{session, "Letters", {{.title = "Name"}, {.title = "Capital", .width = 80}}};
};

TEST_F(TableSelection, FollowsCtrlShiftAndCtrlA) {
    click(2);
    click(0, Qt::ControlModifier);
    EXPECT_THAT(table.selected_row_numbers(), ElementsAre(0, 2));
    click(2, Qt::ControlModifier);
    EXPECT_THAT(table.selected_row_numbers(), ElementsAre(0));
    click(1);
    QTest::keyClick(&table, Qt::Key_Down, Qt::ShiftModifier);
    EXPECT_THAT(table.selected_row_numbers(), ElementsAre(1, 2));
    click(3, Qt::ShiftModifier);
    EXPECT_THAT(table.selected_row_numbers(), ElementsAre(1, 2, 3));
    QTest::keyClick(&table, Qt::Key_A, Qt::ControlModifier);
    EXPECT_THAT(table.selected_row_numbers(), ElementsAre(0, 1, 2, 3));
}

TEST_F(TableSelection, OutlastsSortingAndHoldsOnlyListedRows) {
    click(0);
    click(1, Qt::ControlModifier);
    list({"d", "c", "b", "a"});
    table.select_row(2);
    EXPECT_THAT(table.selected_row_numbers(), ElementsAre(2, 3));
    list({"c", "a"});
    EXPECT_THAT(table.selected_row_numbers(), ElementsAre(1));
    table.select_row(0);
    list({"a", "b"});
    EXPECT_THAT(table.selected_row_numbers(), ElementsAre());
}

TEST_F(TableSelection, IsTickedAndCopiedAsAWhole) {
    click(3);
    QTest::keyClick(&table, Qt::Key_Space);
    click(1, Qt::ControlModifier);
    QTest::keyClick(&table, Qt::Key_Space);
    EXPECT_THAT(ticked, ElementsAre("b", "d"));
    QTest::mouseClick(table.viewport(), Qt::LeftButton, {}, at(1, 14));
    EXPECT_THAT(ticked, ElementsAre());

    QTest::mouseClick(table.viewport(), Qt::RightButton, {}, at(3));
    QTest::keyClick(&table, Qt::Key_C, Qt::ControlModifier);
    EXPECT_EQ(QApplication::clipboard()->text(), "b\tB\nd\tD");
}

}  // namespace
}  // namespace ckptscope::test
