#include "tests/ui/change_fixture.h"
#include "ui/session/changes.h"

namespace ckptscope::test {
namespace {

class Closing : public ChangeWindowTest {
protected:
    void make_draft() {
        open(run / "model-10");
        click_row("Variables", "b");
        key(Qt::Key_Delete);
    }
};

TEST_F(Closing, QuittingAsksAboutADraftOfAnySaveAndEnterKeepsIt) {
    make_draft();
    click_row("Runs", "20");
    pick("File", "Quit");
    EXPECT_EQ(dialog(), "Discard the draft?");
    key(Qt::Key_Return);
    EXPECT_TRUE(window.isVisible());
    EXPECT_EQ(session.changes().drafts_in({}).size(), 1);
    pick("File", "Quit");
    press("Discard and quit");
    EXPECT_FALSE(window.isVisible());
}

TEST_F(Closing, ARunAsksOnlyAboutItsOwnDrafts) {
    make_draft();
    write_tensorflow_run(out);
    open(out.root());
    pick("File", "Close run");
    EXPECT_EQ(session.items().size(), 1);
    pick("File", "Close run");
    press("Cancel");
    EXPECT_EQ(session.items().size(), 1);
    pick("File", "Close run");
    press("Discard and close");
    EXPECT_TRUE(session.items().empty());
    pick("File", "Quit");
    EXPECT_FALSE(window.isVisible());
}

}  // namespace
}  // namespace ckptscope::test
