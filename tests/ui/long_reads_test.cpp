#include "tests/support/disk_use.h"
#include "tests/ui/restore_fixture.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class LongReads : public RestoreWindowTest {
protected:
    /// Three sparse saves, each with a `w` of 1 TiB in one shard and a small `b` in another.
    LongReads() {
        constexpr std::uint64_t kBytes = std::uint64_t{1} << 40U;
        for (const std::string name : {"model-1", "model-2", "model-3"}) {
            Bundle bundle(2);
            bundle.add("b", {2}, packed<float>({1, 2}), 0);
            bundle.add("w", {kBytes / 1024, 256}, "", 1).set_size(kBytes);
            bundle.write(folder, name);
            folder.truncate(name + ".data-00001-of-00002", kBytes);
        }
        age(folder.root());
    }

    /// A job that would take minutes. Returns whether it has started by itself.
    bool starts_unasked(ui::Jobs& jobs) const {
        const ui::Download cost = ui::Download::scan("Probe", {.local = std::uint64_t{1} << 40U});
        const std::size_t offers = jobs.offers().size();
        jobs.start(
            {"Probing", ui::Download(cost).of(folder.root())}, [](JobContext& /*job*/) { return [] {}; },
            [](const Error& /*error*/) {});
        return jobs.offers().size() == offers;
    }
};

TEST_F(LongReads, NoViewReadsAHugeRunUnasked) {
    const DiskUse use = disk_use_of(folder.root(), [this] {
        open(folder.root());
        // Where Slurm is installed, its button takes the place of the second.
        EXPECT_TRUE(can_press("Statistics (1.00 TiB)") || can_press("Use Slurm…"));
        EXPECT_TRUE(can_press("Drift (3.00 TiB)"));
        for (const std::string& tab : tabs()) {
            go_to_tab(QString::fromStdString(tab));
        }
    });
    EXPECT_THAT(banners(), HasSubstr("would take minutes"));
    EXPECT_LT(use.read, std::uint64_t{64} << 20U);
}

TEST_F(LongReads, ThePlanOfARestoreComesAtOnceAndSaysWhatIsUnread) {
    ask_to_restore(folder.root(), "b");
    choose("Save as", "Replace it in place");
    EXPECT_THAT(summary(), AllOf(HasSubstr("has not been read"), Not(HasSubstr("The result is clean"))));
    EXPECT_THAT(summary(), HasSubstr("Moves the replaced files of model-3 to the trash."));
}

TEST_F(LongReads, TheAnswerIsRememberedInTheNextWindow) {
    ASSERT_FALSE(starts_unasked(session.jobs()));
    session.jobs().accept(session.jobs().offers().at(0));
    settle();
    ui::Session later;
    const ui::MainWindow next(later, preferences_in(settings));
    EXPECT_TRUE(starts_unasked(later.jobs()));
}

TEST_F(LongReads, CancellingTakesTheAnswerBack) {
    open(folder.root());
    session.jobs().accept(session.jobs().offers().at(0));
    EXPECT_EQ(session.jobs().accepted_reads().size(), 1U);
    session.jobs().cancel_all();
    settle();
    EXPECT_THAT(preferences_in(settings).accepted_reads(), testing::IsEmpty());
}

}  // namespace
}  // namespace ckptscope::test
