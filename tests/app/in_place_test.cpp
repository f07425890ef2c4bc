// An edit in place that leaves some of a save's files as they are.
#include "tests/app/change_fixture.h"

namespace ckptscope::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class KeptFiles : public ChangeTest {
protected:
    void SetUp() override { pt::write_sharded_trainer_run(run); }

    /// Each of `w`, `b` and `c` is in a shard of its own.
    std::string restore(const std::string& pattern) const {
        return change({"restore", save, "--from", run / "checkpoint-1", "--match", pattern, "--slots", "keep",
                       "--in-place"});
    }

    std::string save = run / "checkpoint-2";
};

TEST_F(KeptFiles, TheSaveKeepsTheTimeByWhichTheTrainerRotatesIt) {
    const auto time = std::filesystem::last_write_time(save);
    for (const char* pattern : {"w", "[wb]"}) {
        restore(pattern);
        EXPECT_TRUE(std::filesystem::last_write_time(save) == time) << pattern;
        change({"undo", run.root()});
        EXPECT_TRUE(std::filesystem::last_write_time(save) == time) << pattern;
    }
}

TEST_F(KeptFiles, OurOwnWriteIsNotTakenForATrainers) {
    restore("w");
    EXPECT_THAT(restore("b"), Not(HasSubstr("a trainer may still be running")));
}

TEST_F(KeptFiles, EditsOfDifferentShardsAreUndoneOneByOne) {
    const Tree before = tree_of(run.root());
    restore("w");
    restore("[bc]");
    change({"rm", save});
    for (int count = 0; count < 3; ++count) {
        change({"undo", run.root()});
    }
    EXPECT_EQ(tree_of(run.root()), before);
}

TEST_F(KeptFiles, UndoIsRefusedOnceTheTrainerHasRotatedTheSaveAway) {
    restore("w");
    std::filesystem::remove_all(save);
    EXPECT_THAT(refusal({"undo", run.root()}), HasSubstr("is gone"));
}

}  // namespace
}  // namespace ckptscope::test
