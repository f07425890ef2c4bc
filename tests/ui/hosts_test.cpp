#include <gmock/gmock.h>

#include <QTest>

#include "tests/ui/change_fixture.h"
#include "ui/hosts/askpass_dialog.h"
#include "ui/session/changes.h"
#include "ui/session/host_connections.h"
#include "ui/session/scan_results.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class HostWindow : public ChangeWindowTest {
protected:
    explicit HostWindow(LoopbackHosts own = {}) : ChangeWindowTest(own.backend()), hosts(std::move(own)) {}

    void lose_the_connection() {
        hosts.cut();
        ASSERT_TRUE(QTest::qWaitFor([this] { return !session.hosts().lost().empty(); }));
        settle();
    }

    void ask_to_delete_the_first_save() {
        open(there + "/model-10");
        press("Delete…");
    }

    LoopbackHosts hosts;
    std::string there = "ssh://box" + run.root();
};

TEST_F(HostWindow, OpensATypedLocationAndShowsEveryViewWithoutDownloading) {
    press("Open a location…");
    fill("Location", "box:" + run.root());
    press("Open");
    ASSERT_NE(session.run(), nullptr) << banners();
    EXPECT_EQ(session.run()->folder, there);
    EXPECT_EQ(session.item()->title, "run on box");
    for (const std::string& tab : tabs()) {
        go_to_tab(QString::fromStdString(tab));
    }
    EXPECT_TRUE(session.scans().diagnosis()->is_complete);
    EXPECT_THAT(enabled_changes(), testing::Contains("Prune…"));
    EXPECT_EQ(session.backend()->downloaded(), 0U);
    EXPECT_EQ(hosts.logins(), 1U);
}

TEST_F(HostWindow, FollowsALiveRun) {
    open(there);
    write_save(run, 40, 40);
    write_state(run, {"model-30", "model-40"});
    EXPECT_TRUE(QTest::qWaitFor([this] { return saves().size() == 4; }, 20'000));
}

TEST_F(HostWindow, AsksBeforeItInstallsAndThenOpensThePath) {
    hosts.uninstall();
    open(there);
    EXPECT_THAT(banners(), HasSubstr("ckptscope-cli is missing"));
    EXPECT_EQ(hosts.logins(), 0U);
    press("Install");
    EXPECT_THAT(saves(), ElementsAre("model-10", "model-20", "model-30"));
}

TEST_F(HostWindow, ShowsALostConnectionOnceAndKeepsTheDraft) {
    open(there);
    session.changes().edit([](Draft& draft) { draft.dropped = {"b"}; });
    lose_the_connection();
    session.verify();
    settle();
    EXPECT_EQ(banners(),
              "The connection to box was lost. What is shown may be out of date. Your drafts are kept.\n");
    press("Reconnect");
    EXPECT_THAT(banners(), Not(HasSubstr("lost")));
    EXPECT_EQ(status("Draft"), "1 change in the draft");
    session.verify();
    settle();
    EXPECT_TRUE(session.health().is_verified);
}

TEST_F(HostWindow, SaysWhyReconnectingFailed) {
    open(there);
    lose_the_connection();
    hosts.set_down(true);
    press("Reconnect");
    EXPECT_THAT(banners(), AllOf(HasSubstr("ssh could not log in"), HasSubstr("was lost")));
    hosts.set_down(false);
    press("Reconnect");
    EXPECT_TRUE(session.hosts().lost().empty());
}

TEST_F(HostWindow, SaysAfterReconnectingThatAChangeWasNotMade) {
    ask_to_delete_the_first_save();
    const QString verb = "Move to trash";
    lose_the_connection();
    press(verb);
    EXPECT_THAT(summary(), HasSubstr("reconnect to see which"));
    press("Reconnect");
    EXPECT_THAT(summary(), HasSubstr("was not made. Nothing was changed."));
    EXPECT_EQ(tree_of(run.root()), before);
    press("Plan again");
    press(verb);
    EXPECT_THAT(saves(), ElementsAre("model-20", "model-30"));
}

TEST_F(HostWindow, OffersUndoForAChangeThatTheHostHasFinishedAlone) {
    open(there);
    const Backend& backend = *session.backend();
    const Preview preview =
        backend.plan(backend.begin_planning(), request::Remove{{there + "/model-10"}}, unwatched);
    backend.commit(preview.id, unwatched);
    lose_the_connection();
    ASSERT_TRUE(session.hosts().note_interruption(preview.plans.at(0), Error(Error::Kind::Disconnected, {})));
    EXPECT_THAT(banners(), HasSubstr("Reconnect to see how it ended"));
    press("Reconnect");
    EXPECT_THAT(saves(), ElementsAre("model-20", "model-30"));
    undo_from_the_banner();
    EXPECT_EQ(tree_of(run.root()), before);
}

TEST_F(HostWindow, ComparesWithALocalSaveOnlyWhenAskedToStream) {
    write_save(out, 5, 5);
    open(out / "model-5");
    open(there);
    go_to_tab("Compare");
    choose_save("Save A", "model-5");
    EXPECT_THAT(banners(), HasSubstr("downloaded only when you ask"));
    EXPECT_EQ(session.backend()->downloaded(), 0U);
    session.jobs().accept(session.jobs().offers().at(0));
    settle();
    EXPECT_GT(session.backend()->downloaded(), 0U);
    EXPECT_THAT(banners(), Not(HasSubstr("box")));
}

using SlurmWindow = ChangeWindowTest;

TEST_F(SlurmWindow, SubmitsOnlyWhenAskedAndShowsTheTasks) {
    const char* const large = std::getenv("CLUSTER_LARGE_RUN");
    if (large == nullptr) {
        GTEST_SKIP() << "tests/cluster runs this beside a real sshd and Slurm";
    }
    open(large);
    ASSERT_THAT(banners(), HasSubstr("would take minutes"));
    press("Use Slurm…");
    fill("Tasks", "2");
    fill("Partition", "batch");
    QString statuses;
    QTimer watching;
    QObject::connect(&watching, &QTimer::timeout, [&] {
        statuses += session.jobs().newest() != nullptr
                        ? QString::fromStdString(session.jobs().newest()->context->status())
                        : "";
    });
    watching.start(50);
    press("Submit");
    EXPECT_THAT(statuses.toStdString(), HasSubstr("2 running"));
    ASSERT_NE(session.scans().drift(), nullptr) << banners();
    EXPECT_TRUE(session.scans().drift()->is_complete);
    EXPECT_EQ(preferences_in(settings).slurm_options("ssh://box").partition, "batch");
    EXPECT_THAT(session.jobs().accepted_reads(), testing::IsEmpty());
}

TEST(Askpass, HidesAPasswordAndTrustsNoKeyOnEnter) {
    ui::AskpassDialog password("me@box's <b>password</b>:", {});
    password.show();
    auto* field = password.findChild<QLineEdit*>();
    QTest::keyClicks(field, "s3cret");
    QTest::keyClick(field, Qt::Key_Return);
    EXPECT_EQ(field->echoMode(), QLineEdit::Password);
    EXPECT_EQ(password.result(), QDialog::Accepted);
    EXPECT_EQ(password.answer(), "s3cret");

    ui::AskpassDialog key("Are you sure you want to continue connecting (yes/no/[fingerprint])?", {});
    key.show();
    QTest::keyClick(&key, Qt::Key_Return);
    EXPECT_FALSE(key.isVisible());
    EXPECT_EQ(key.result(), QDialog::Rejected);
}

}  // namespace
}  // namespace ckptscope::test
