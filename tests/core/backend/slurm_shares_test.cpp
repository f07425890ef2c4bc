// What the tasks of a job array do, without Slurm. tests/cluster has the real one.
#include <gmock/gmock.h>

#include <numeric>

#include "core/analysis/compare/compare_saves.h"
#include "core/analysis/integrity/verify.h"
#include "core/analysis/integrity/verify_share.h"
#include "core/backend/slurm/job_folder.h"
#include "core/base/limits.h"
#include "tests/support/builders.h"
#include "tests/support/deepspeed_saves.h"
#include "tests/support/disk_use.h"
#include "tests/support/partitioned_table.h"
#include "tests/support/reading.h"
#include "tests/support/runs.h"

namespace ckptscope::test {
namespace {

class SlurmShares : public testing::TestWithParam<std::size_t> {
protected:
    static constexpr std::uint64_t kVariableBytes = limits::kMiB / 2;
    static constexpr std::uint64_t kSaveBytes = 6 * kVariableBytes;

    /// Five saves, each of one large variable or of six equal ones.
    void write_run(std::size_t variables = 6) const {
        for (int step = 1; step <= 5; ++step) {
            Bundle bundle;
            for (std::size_t index = 0; index < variables; ++index) {
                std::vector<float> values = counting(kSaveBytes / sizeof(float) / variables);
                values[index] = static_cast<float>(step) / 7;
                bundle.add("w" + std::to_string(index), {values.size()}, packed(values));
            }
            bundle.write(run, "model-" + std::to_string(step));
        }
        age(run.root());
    }

    /// Returns what each task has read.
    std::vector<std::uint64_t> do_all(slurm::Work work) const {
        work.tasks = GetParam();
        folder.write_work(work);
        std::vector<std::uint64_t> bytes(work.tasks);
        for (std::size_t task = 0; task < work.tasks; ++task) {
            bytes[task] = disk_use_of(run.root(), [&] { folder.run_task(task, unwatched); }).read;
        }
        folder.gather(work.tasks, *cache);
        return bytes;
    }

    void expect_no_values_read(const std::function<void()>& action) const {
        EXPECT_LT(disk_use_of(run.root(), action).read, kVariableBytes / 2);
    }

    void expect_same_verdict(const std::string& path) const {
        do_all({.verified = {path}});
        const Verification alone = verify(open(path), unwatched);
        const Verification shared = verify_the_rest(open(path), *folder.passed(), unwatched);
        EXPECT_EQ(messages(shared.findings), messages(alone.findings));
        EXPECT_EQ(shared.corrupt, alone.corrupt);
        EXPECT_NE(messages(alone.findings), "");
    }

    Scratch run;
    Scratch home;
    std::shared_ptr<Cache> cache = std::make_shared<Cache>(home.root(), 64 * limits::kMiB);
    slurm::JobFolder folder = slurm::JobFolder::create(*cache);
};

std::vector<double> changes_in(const Drift& drift) {
    std::vector<double> figures;
    for (const Drift::Track& track : drift.tracks) {
        for (const Drift::Cell& cell : track.cells) {
            figures.insert(figures.end(), {cell.norm, cell.distance > 0 ? cell.l2 : 0});
        }
    }
    return figures;
}

TEST_P(SlurmShares, OfADriftReadEachSaveOnceAndLeaveNothingToRead) {
    write_run();
    const ckptscope::Run listed = list_run(run.root());
    const std::vector<std::uint64_t> bytes = do_all({.drift = listed});
    Drift gathered;
    expect_no_values_read([&] { gathered = Workspace(cache).drift(listed, unwatched); });
    EXPECT_EQ(changes_in(gathered),
              changes_in(Workspace(std::make_shared<Cache>()).drift(listed, unwatched)));
    if (GetParam() <= 6) {
        EXPECT_LT(std::reduce(bytes.begin(), bytes.end()), (5 * kSaveBytes) + kVariableBytes);
        EXPECT_LT(std::ranges::max(bytes), (5 * kSaveBytes / GetParam()) + kVariableBytes);
    }
}

TEST_P(SlurmShares, OfADriftSplitTheSavesIfOneVariableIsAll) {
    write_run(1);
    const ckptscope::Run listed = list_run(run.root());
    const std::vector<std::uint64_t> bytes = do_all({.drift = listed});
    expect_no_values_read([&] { Workspace(cache).drift(listed, unwatched); });
    EXPECT_LT(std::ranges::max(bytes), ((GetParam() > 1 ? 3 : 5) * kSaveBytes) + kVariableBytes);
}

TEST_P(SlurmShares, OfStatisticsAndOfAComparisonLeaveNothingToRead) {
    write_run();
    const std::vector<std::size_t> all = {0, 1, 2, 3, 4, 5};
    do_all({.statistics = {{run / "model-1", all, 8}}, .comparison = {{run / "model-1", run / "model-2"}}});
    expect_no_values_read([&] {
        const auto a = std::make_shared<const Checkpoint>(open(run / "model-1"));
        measure(*a, all, 8, *cache, unwatched, [](const std::vector<VariableStatistics>& /*batch*/) {});
        EXPECT_EQ(tally(compare_saves({a, std::make_shared<const Checkpoint>(open(run / "model-2"))}, *cache,
                                      unwatched)
                            .rows),
                  "6 changed");
    });
}

TEST_P(SlurmShares, OfAVerificationLeaveOnlyTheDamageToRead) {
    write_run();
    do_all({.verified = {run / "model-1"}});
    expect_no_values_read(
        [this] { EXPECT_TRUE(verify_the_rest(open(run / "model-1"), *folder.passed(), unwatched).ok()); });
    run.flip_byte("model-2.data-00000-of-00001", kSaveBytes / 2);
    expect_same_verdict(run / "model-2");
}

TEST_P(SlurmShares, OfAVerificationAreNotTrustedOnceAFileHasChanged) {
    write_run();
    do_all({.verified = {run / "model-1"}});
    run.flip_byte("model-1.data-00000-of-00001", 5);
    EXPECT_TRUE(verify_the_rest(open(run / "model-1"), *folder.passed(), unwatched).is_damaged());
}

TEST_P(SlurmShares, OfAVerificationNameTheRanksThatAreCorrupt) {
    const PartitionedTable save(12);
    save.corrupt(3);
    save.corrupt(8);
    expect_same_verdict(save.path());
}

TEST_P(SlurmShares, OfAVerificationFindAWorkingCopyThatDiffers) {
    Tree files = sharded::ZeroJob().tag(sharded::zero_model(1));
    files["mp_rank_00_model_states.pt"] =
        sharded::ZeroJob().tag(sharded::zero_model(2)).at("mp_rank_00_model_states.pt");
    for (const auto& [name, bytes] : files) {
        run.write("global_step1/" + name, bytes);
    }
    expect_same_verdict(run / "global_step1");
}

INSTANTIATE_TEST_SUITE_P(Tasks, SlurmShares, testing::Values(1, 3, 14));

}  // namespace
}  // namespace ckptscope::test
