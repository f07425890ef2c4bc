// Fails every operation of archiving and extracting in turn, and checks what is left each time.
#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

#include "tests/support/archives.h"
#include "tests/support/faulty_storage.h"
#include "tests/support/reading.h"

namespace ckptscope::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

struct Trial {
    Trial() { write_tensorflow_run(run); }

    Plan deleting_for_good() const {
        std::vector<Plan> plans =
            Editor(workspace).plan_removal({run / "model-10"}, {.is_permanent = true}, unwatched);
        Archiver(workspace).archive_first(plans, out / "a.ckptz", unwatched);
        return plans[0];
    }

    std::string commit(const Plan& plan) const {
        return error_of([&] { Editor(workspace).commit(plan, unwatched); });
    }

    /// Whether the fault has struck.
    bool strike(const Plan& plan, Fault fault, std::size_t operation) const {
        storage->arm(fault, operation);
        EXPECT_TRUE(commit(plan) == "no error" || storage->has_struck());
        if (fault == Fault::PowerCut) {
            storage->lose_unsynced(Survivors::OnlyTheLast);
        }
        return storage->has_struck();
    }

    Scratch run;
    Scratch out;
    std::shared_ptr<FaultyStorage> storage = std::make_shared<FaultyStorage>();
    Workspace workspace{Registry::built_in(), storage};
};

class ArchiveFaults : public testing::TestWithParam<Fault> {};

TEST_P(ArchiveFaults, ASaveIsAlwaysWholeInItsRunOrInItsArchive) {
    for (std::size_t operation = 0; !HasFailure(); ++operation) {
        SCOPED_TRACE(operation);
        const Trial trial;
        const Tree before = tree_of(trial.run.root());
        const auto expected = digest(open(trial.run / "model-10"));
        const bool has_struck = trial.strike(trial.deleting_for_good(), GetParam(), operation);
        if (fs::exists(trial.out / "a.ckptz")) {
            EXPECT_EQ(digest(open(trial.out / "a.ckptz/model-10")), expected);
        } else {
            EXPECT_EQ(tree_of(trial.run.root()), before);
        }
        if (!has_struck) {
            EXPECT_FALSE(fs::exists(trial.run / "model-10.index"));
            break;
        }
    }
}

TEST_P(ArchiveFaults, AnExtractedRunAppearsWholeOrNotAtAll) {
    const Trial source;
    const std::string archive = pack(source.run.root(), source.out / "a.ckptz");
    for (std::size_t operation = 0; !HasFailure(); operation += 3) {
        SCOPED_TRACE(operation);
        const Trial trial;
        const Plan plan = Archiver(trial.workspace).plan_unpacking(archive, trial.out / "new", unwatched);
        const bool has_struck = trial.strike(plan, GetParam(), operation);
        if (fs::exists(trial.out / "new") || !has_struck) {
            EXPECT_EQ(tree_of(trial.out / "new"), tree_of(source.run.root()));
        }
        if (!has_struck) {
            break;
        }
    }
}

INSTANTIATE_TEST_SUITE_P(Each, ArchiveFaults,
                         testing::Values(Fault::Error, Fault::FullDisk, Fault::PowerCut));

TEST(ArchiveRaces, AnArchiveThatDoesNotReadBackCostsNoSave) {
    const Trial trial;
    const Tree before = tree_of(trial.run.root());
    Plan plan = trial.deleting_for_good();
    Plan prerequisite = *plan.prerequisite;
    Producer& produce = prerequisite.steps[0].files[0].produce;
    produce = [sound = produce](ReadContext& context, const Sink& sink) {
        std::string bytes;
        sound(context, [&bytes](std::string_view part) { bytes += part; });
        bytes[bytes.size() / 2] ^= 1;
        sink(bytes);
    };
    plan.prerequisite = std::make_shared<const Plan>(prerequisite);
    EXPECT_THAT(trial.commit(plan), HasSubstr("Nothing was changed"));
    EXPECT_EQ(tree_of(trial.run.root()), before);
    EXPECT_TRUE(fs::is_empty(trial.out.root()));
}

TEST(ArchiveRaces, ALogMayGrowWhileItIsPackedButASaveMayNotChange) {
    const Trial trial;
    trial.run.write("train.log", "one\n");
    const Archiver archiver(trial.workspace);
    const Plan first = archiver.plan_packing({trial.run.root()}, trial.out / "a.ckptz", unwatched);
    const Plan second = archiver.plan_packing({trial.run.root()}, trial.out / "b.ckptz", unwatched);
    std::ofstream(trial.run / "train.log", std::ios::app) << "two\n";
    EXPECT_EQ(trial.commit(first), "no error");
    EXPECT_EQ(read_head(trial.workspace.storage().file(trial.out / "a.ckptz/train.log"), 100), "one\n");
    write_save(trial.run, 20, 7);
    EXPECT_THAT(trial.commit(second), HasSubstr("has changed since the plan was made"));
    EXPECT_FALSE(fs::exists(trial.out / "b.ckptz"));
}

TEST(ArchiveRaces, AFileThatIsWrittenAnewAndLongerIsNotPackedCutShort) {
    const Trial trial;
    trial.run.write("state.json", "[1]");
    const Plan plan =
        Archiver(trial.workspace).plan_packing({trial.run.root()}, trial.out / "a.ckptz", unwatched);
    trial.run.write("state.json", "[1, 2]");
    EXPECT_THAT(trial.commit(plan), HasSubstr("state.json: this has changed since the plan was made"));
    EXPECT_TRUE(fs::is_empty(trial.out.root()));
}

TEST(ArchiveRaces, AFileThatAppearsAfterThePlanIsNotWrittenOver) {
    const Trial trial;
    const Scratch there;
    const Plan plan =
        Archiver(trial.workspace)
            .plan_unpacking(pack(trial.run.root(), trial.out / "a.ckptz"), there.root(), unwatched);
    there.write("checkpoint", "a trainer's");
    EXPECT_THAT(trial.commit(plan), HasSubstr("has changed since the plan was made"));
    EXPECT_EQ(tree_of(there.root()), (Tree{{"checkpoint", "a trainer's"}}));
}

}  // namespace
}  // namespace ckptscope::test
