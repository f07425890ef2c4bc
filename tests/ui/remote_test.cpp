#include "tests/support/builders.h"
#include "tests/support/store.h"
#include "tests/ui/change_fixture.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class RemoteRun : public ChangeWindowTest {
protected:
    /// Two saves with a MiB of `w` each, of which the second has a NaN.
    RemoteRun() {
        std::vector<float> w = counting(262'144);
        for (const char* name : {"model-1", "model-2"}) {
            Bundle bundle;
            bundle.add("w", {512, 512}, packed(w));
            bundle.write(out, name);
            w[70'000] = NAN;
        }
        store.upload(out.root(), "my run");
    }

    bool has_read_values() const {
        return std::ranges::any_of(store.requests(), [](const std::string& request) {
            return request.find(".data-") != std::string::npos &&
                   request.find("bytes=0-65535") == std::string::npos;
        });
    }

    Store store;
};

TEST_F(RemoteRun, NoViewReadsValuesUnasked) {
    press("Open a location…");
    fill("Location", "s3://b/my run");
    QTest::keyClick(&find("Location"), Qt::Key_Return);
    settle();
    EXPECT_THAT(saves(), ElementsAre("model-1", "model-2"));
    for (const std::string& tab : tabs()) {
        go_to_tab(QString::fromStdString(tab));
    }
    EXPECT_FALSE(has_read_values());
    EXPECT_THAT(banners(), AllOf(HasSubstr("only when you ask"), Not(HasSubstr("NaN"))));
    EXPECT_THAT(label("Downloaded"), HasSubstr("KiB"));
}

TEST_F(RemoteRun, AFolderOfRunsIsListedWithoutValuesAndCannotBeChanged) {
    store.upload(out.root(), "sweep/a");
    store.upload(out.root(), "sweep/deeper/b");
    open("s3://b/sweep");
    EXPECT_THAT(rows("Runs of the folder", 3),
                ElementsAre("a | TensorFlow | 2", "deeper/b | TensorFlow | 2"));
    EXPECT_FALSE(has_read_values());
    EXPECT_FALSE(find("Prune runs").isEnabled());
    press("Check 2 runs");
    EXPECT_THAT(banners(), HasSubstr("2 have NaN"));
}

TEST_F(RemoteRun, EachJobNamesItsSizeAndRunsWhenAccepted) {
    open("s3://b/my run");
    EXPECT_TRUE(can_press("Heat map (1.0 MiB)"));
    press("Statistics (1.0 MiB)");
    EXPECT_THAT(banners(), HasSubstr("NaN"));
    EXPECT_THAT(label("Downloaded"), testing::MatchesRegex("Downloaded 1.[01] MiB"));
    go_to_tab("Compare");
    press("Comparison (2.0 MiB)");
    EXPECT_THAT(rows("Differences"), Contains("w"));
    EXPECT_THAT(find("Singular values of B − A").accessibleDescription().toStdString(),
                HasSubstr("downloads about 20.0 MiB"));
    press("Compute");
    EXPECT_THAT(find("Singular values of B − A").accessibleDescription().toStdString(), HasSubstr("NaN"));
    press("Drift (2.0 MiB)");
    EXPECT_THAT(banners(), Not(HasSubstr("only when you ask")));
}

TEST_F(RemoteRun, ChoosingASmallVariableIsAskingEnough) {
    session.select_when_open("w");
    open("s3://b/my run");
    EXPECT_FALSE(can_press("Heat map (1.0 MiB)"));
    EXPECT_TRUE(has_read_values());
}

TEST_F(RemoteRun, ReloadingShowsANewSave) {
    open("s3://b/my run");
    const Scratch more;
    write_save(more, 3, 3);
    store.upload(more.root(), "my run");
    press("Reload");
    EXPECT_THAT(saves(), ElementsAre("model-1", "model-2", "model-3"));
}

TEST_F(RemoteRun, AnOutageIsNoDamage) {
    ::setenv("AWS_MAX_ATTEMPTS", "1", 1);
    open("s3://b/my run");
    store.misbehave("busy");
    press("Statistics (1.0 MiB)");
    EXPECT_THAT(banners(), AllOf(HasSubstr("HTTP 503"), Not(HasSubstr("damaged"))));
    EXPECT_FALSE(session.save()->damage);
}

TEST_F(RemoteRun, NoActionOffersToChangeIt) {
    open("s3://b/my run");
    press("Drift (2.0 MiB)");
    EXPECT_TRUE(can_press("Restore from 1…"));
    EXPECT_FALSE(can_press("Roll back to 1…"));
    EXPECT_THAT(enabled_changes(), IsEmpty());
    find("Runs").setFocus();
    key(Qt::Key_Delete);
    EXPECT_EQ(dialog(), "");
    right_click(*find<QTreeView>("Runs").viewport());
    EXPECT_THAT(enabled_changes(), IsEmpty());
    pick("Close run");

    open(out.root());
    EXPECT_TRUE(can_press("Roll back to 1…"));
    EXPECT_THAT(enabled_changes(), testing::IsSupersetOf({"Delete…", "Prune…", "Pin…", "Save now"}));
}

TEST_F(RemoteRun, ItIsASourceForALocalRunAndIsNotChanged) {
    const Scratch old;
    write_save(old, 5, 5);
    write_state(old, {"model-5"});
    open(store.upload(old.root(), "old"));
    EXPECT_FALSE(can_press("Delete…"));
    open(run.root());
    click_row("Variables", "w");
    press("Restore…");
    choose_save("From", "old");
    press("Restore as step 31");
    EXPECT_THAT(values(run / "model-31", "w"), ElementsAre(5, 1));
}

}  // namespace
}  // namespace ckptscope::test
