#include <filesystem>

#include "tests/support/store.h"
#include "tests/ui/change_fixture.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

/// The fixture's window is the next start. `launch` runs an earlier one with the same settings.
class NextStart : public ChangeWindowTest {
protected:
    void launch(const std::function<void(ui::MainWindow&, ui::Session&)>& use) {
        ui::Session earlier;
        ui::MainWindow its_window(earlier, preferences_in(settings));
        use(its_window, earlier);
        finish(earlier);
    }

    static void finish(ui::Session& busy) {
        ASSERT_TRUE(QTest::qWaitFor([&busy] { return busy.jobs().is_idle(); }, 120'000));
    }

    void remember(const ui::LastSession& last) { preferences_in(settings).set_last_session(last); }

    void restore() {
        window.restore_session();
        settle();
    }

    std::vector<std::string> items() const {
        std::vector<std::string> paths;
        std::ranges::transform(session.items(), std::back_inserter(paths), &ui::OpenItem::path);
        return paths;
    }
};

TEST_F(NextStart, BringsBackTheRunsTheSaveTheViewAndTheVariable) {
    const std::string odd = out / "not \xFF text, 100%";
    std::filesystem::copy(run.root(), odd);
    launch([&](ui::MainWindow& earlier, ui::Session& its) {
        its.open_all({odd, run.root(), odd + "/model-10"});
        finish(its);
        its.select_named("b");
        earlier.page().show_view("shards");
    });
    restore();
    EXPECT_THAT(items(), ElementsAre(odd, run.root()));
    EXPECT_EQ(session.save()->path, odd + "/model-10");
    EXPECT_EQ(selected(), "b");
    EXPECT_NO_THROW(find("Pieces"));
    EXPECT_EQ(banners(), "");
    EXPECT_TRUE(QTest::qWaitFor([this] { return !preferences_in(settings).is_reopening(); }));
}

TEST_F(NextStart, IsWrittenAsItChanges) {
    open(run / "model-20");
    EXPECT_TRUE(
        QTest::qWaitFor([this] { return preferences_in(settings).last_session().save == run / "model-20"; }));
    pick("File", "Close run");
    EXPECT_TRUE(QTest::qWaitFor([this] { return preferences_in(settings).last_session().items.empty(); }));
}

TEST_F(NextStart, ASampleIsNotRememberedAndCostsNoSession) {
    remember({.items = {run.root()}});
    launch([](ui::MainWindow& earlier, ui::Session& /*its*/) { earlier.open_sample("click-model"); });
    restore();
    EXPECT_THAT(items(), ElementsAre(run.root()));
}

TEST_F(NextStart, WhatIsGoneIsSkippedWithOneQuietMessage) {
    remember({.items = {out / "first", run.root(), out / "last"},
              .item = run.root(),
              .save = run / "model-5",
              .view = "gone",
              .variable = "gone"});
    restore();
    EXPECT_EQ(label("Open save"), "model-30");
    ASSERT_EQ(window.activity().toasts().shown().size(), 1);
    EXPECT_EQ(window.activity().toasts().shown().front()->notice().tone, ui::Tone::Muted);
    EXPECT_THAT(banners(), AllOf(HasSubstr(out / "first"), HasSubstr(out / "last")));
}

TEST_F(NextStart, ADiskThatIsNotMountedYetCostsNoSession) {
    remember({.items = {out / "mount"}});
    launch([](ui::MainWindow& earlier, ui::Session& /*its*/) { earlier.restore_session(); });
    std::filesystem::copy(run.root(), out / "mount");
    restore();
    EXPECT_THAT(items(), ElementsAre(out / "mount"));
}

TEST_F(NextStart, AnObjectStoreIsNotTouchedUntilAsked) {
    Store store;
    store.upload(run.root(), "run");
    const std::size_t requests = store.requests().size();
    remember({.items = {"s3://b/run"}, .item = "s3://b/run"});
    restore();
    EXPECT_EQ(store.requests().size(), requests);
    press("Open it");
    EXPECT_THAT(saves(), ElementsAre("model-10", "model-20", "model-30"));
}

TEST_F(NextStart, AStartThatNeverFinishedIsNotRepeatedUnasked) {
    remember({.items = {run.root()}});
    launch([this](ui::MainWindow& earlier, ui::Session& /*its*/) {
        earlier.restore_session();
        EXPECT_THAT(read_file(settings / "settings.ini"), HasSubstr("reopening=true"));
    });
    EXPECT_FALSE(preferences_in(settings).is_reopening());

    preferences_in(settings).set_reopening(true);  // As a crash leaves it.
    launch([](ui::MainWindow& earlier, ui::Session& /*its*/) { earlier.restore_session(); });
    restore();
    EXPECT_THAT(items(), ElementsAre());
    press("Reopen it");
    EXPECT_THAT(items(), ElementsAre(run.root()));
}

TEST_F(NextStart, WhatTheUserOpensMeanwhileComesFirst) {
    write_paddle_run(out);
    remember({.items = {run.root()}, .item = run.root()});
    window.restore_session();
    open(out.root());
    EXPECT_EQ(session.item()->path, out.root());
}

}  // namespace
}  // namespace ckptscope::test
