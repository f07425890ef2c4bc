#include <gmock/gmock.h>

#include <cmath>
#include <filesystem>

#include "core/analysis/health/diagnose.h"
#include "core/io/local_storage.h"
#include "core/workspace/workspace.h"
#include "tests/support/builders.h"
#include "tests/support/counting_storage.h"
#include "tests/support/reading.h"
#include "tests/support/values.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::SizeIs;

namespace fs = std::filesystem;

class Drifting : public testing::Test {
protected:
    /// Save n has a `w` of 2^n, a `frozen` that is large, and whatever `extra` is given.
    void save(int step, std::optional<float> extra = 1) const {
        Bundle bundle;
        bundle.add("w", {2}, packed<float>({std::ldexp(1.0F, step), 0}));
        bundle.add("frozen", {kFrozenBytes / 4}, std::string(kFrozenBytes, '\1'));
        if (extra) {
            bundle.add("x", {}, packed<float>({*extra}));
        }
        bundle.write(folder, "m-" + std::to_string(step));
    }

    Drift traced() const {
        JobContext job;
        return workspace.drift(list_run(folder.root()), job);
    }

    Diagnosis diagnosed() const { return diagnose(list_run(folder.root()), traced(), {}); }

    static constexpr std::uint64_t kFrozenBytes = 400'000;
    Scratch folder;
    Scratch cache;
    std::shared_ptr<CountingStorage> storage = std::make_shared<CountingStorage>();
    Workspace workspace{Registry::built_in(), storage, std::make_shared<Cache>(cache.root(), 1U << 20U)};
};

TEST_F(Drifting, FindsChangesFrozenVariablesAndWhereNaNBegan) {
    save(1);
    save(2, 1e38F);
    save(3, kNaN);
    save(4, kNaN);
    folder.write("m-5.data-00000-of-00001", "half");
    const Drift drift = traced();
    EXPECT_THAT(drift.columns, SizeIs(4));
    EXPECT_TRUE(std::isnan(drift.track("w")->cells[0].change));
    EXPECT_EQ(drift.track("w")->cells[3].change, 1);
    EXPECT_EQ(drift.track("w")->cells[3].norm, 16);
    EXPECT_TRUE(drift.track("frozen")->is_frozen());
    EXPECT_FALSE(drift.track("x")->is_frozen());
    const Diagnosis diagnosis = diagnosed();
    ASSERT_THAT(diagnosis.faults, SizeIs(2));
    EXPECT_EQ(diagnosis.faults[0].message, "Absurdly large values appear in m-2, in x.");
    EXPECT_EQ(diagnosis.faults[1].message, "NaN or Inf first appears in m-3, in x.");
    EXPECT_EQ(diagnosis.last_good, "m-1");
}

TEST_F(Drifting, ComparesAcrossASaveThatLacksOrHasLostAVariable) {
    save(1, 1);
    save(2, std::nullopt);
    save(3, 2);
    save(4, kNaN);
    folder.flip_byte("m-3.data-00000-of-00001", 0);
    const Drift drift = traced();
    EXPECT_EQ(drift.track("x")->cells[2].distance, 2);
    EXPECT_EQ(drift.track("w")->cells[2].state, Drift::Cell::State::Unreadable);
    EXPECT_EQ(drift.track("w")->cells[3].change, 3);
    EXPECT_THAT(messages(drift.columns[2].failures), AllOf(HasSubstr("w: "), HasSubstr("checksum")));
    EXPECT_EQ(drift.last_clean(), 1);
}

TEST_F(Drifting, ReadsEachSaveOnceAndThenOnlyWhatIsNew) {
    const auto saves_read = [this] {
        const std::uint64_t before = storage->bytes_read();
        EXPECT_TRUE(traced().track("frozen")->is_frozen());
        return (storage->bytes_read() - before) / kFrozenBytes;
    };
    for (int step = 1; step <= 5; ++step) {
        save(step);
    }
    EXPECT_EQ(saves_read(), 5);
    EXPECT_EQ(saves_read(), 0);
    save(6);
    EXPECT_EQ(saves_read(), 2);
}

TEST_F(Drifting, ALongRunIsReadLittleMoreThanOnce) {
    for (int step = 1; step <= 64; ++step) {
        save(step);
    }
    EXPECT_EQ(traced().track("w")->cells[63].change, 1);
    EXPECT_LE(storage->bytes_read() / kFrozenBytes, 70);
}

TEST_F(Drifting, BisectingFindsTheFirstNaNInAFewSaves) {
    for (int step = 1; step <= 64; ++step) {
        save(step, step < 38 ? 1 : kNaN);
    }
    const Drift found = workspace.bisect(list_run(folder.root()), unwatched).value();
    ASSERT_THAT(found.columns, SizeIs(2));
    EXPECT_EQ(found.columns[0].save, "m-37");
    EXPECT_EQ(found.columns[1].save, "m-38");
    EXPECT_FALSE(found.is_complete);
    // The newest, six halvings, and the two that were found.
    EXPECT_LE(storage->bytes_read() / kFrozenBytes, 9);
}

TEST_F(Drifting, BisectingAHealthyRunReadsOnlyItsNewestSave) {
    for (int step = 1; step <= 8; ++step) {
        save(step);
    }
    EXPECT_FALSE(workspace.bisect(list_run(folder.root()), unwatched));
    EXPECT_EQ(storage->bytes_read() / kFrozenBytes, 1);
}

TEST_F(Drifting, AFileThatIsRewrittenWithItsOldTimeIsReadAgain) {
    write_pass(folder, "pass-00000");
    write_pass(folder, "pass-00001");
    EXPECT_TRUE(traced().track("w")->is_frozen());
    const fs::file_time_type time = fs::last_write_time(folder / "pass-00001/w");
    const std::string identity = storage->file(folder / "pass-00001/w")->identity();
    // The system's clock for files moves in steps of milliseconds.
    do {
        fs::last_write_time(folder.write("pass-00001/w", parameter_file(std::vector<float>(6, 1))), time);
    } while (storage->file(folder / "pass-00001/w")->identity() == identity && !identity.empty());
    EXPECT_FALSE(traced().track("w")->is_frozen());
}

TEST_F(Drifting, NothingIsClaimedOfValuesThatWereNotRead) {
    save(1);
    save(2);
    EXPECT_EQ(diagnosed().headline(), "No problem was found in the 2 complete saves.");
    folder.truncate("m-2.data-00000-of-00001", 0);
    EXPECT_THAT(diagnosed().headline(), HasSubstr("m-2 is damaged"));
}

TEST_F(Drifting, ACleanInnerSaveIsNotOneToResumeFrom) {
    for (const char* name : {"pass-00000", "pass-00001-001", "pass-00001"}) {
        write_pass(folder, name);
    }
    folder.write("pass-00001/w", parameter_file(std::vector<float>(6, kNaN)));
    EXPECT_THAT(detail_of(diagnosed().faults.at(0)),
                EndsWith("is pass-00001-001. Training can resume from pass-00000."));
}

TEST_F(Drifting, ADamagedCacheIsOnlySlower) {
    save(1);
    save(2);
    traced();
    const std::shared_ptr<const Listing> entries = LocalStorage().list(cache.root());
    ASSERT_FALSE(entries->empty());
    for (const Entry& entry : *entries) {
        cache.flip_byte(entry.name, entry.size - 2);
    }
    EXPECT_EQ(traced().track("w")->cells[1].change, 1);
}

TEST_F(Drifting, OtherVariablesOrTimesOutOfStepMeanAReusedFolder) {
    save(1);
    save(2);
    EXPECT_EQ(messages(list_run(folder.root()).findings), "");
    save(3, std::nullopt);
    EXPECT_THAT(messages(list_run(folder.root()).findings),
                AllOf(HasSubstr("m-2 has 3 variables and m-3 has 2"), HasSubstr("Only m-2 has x.")));
    fs::last_write_time(folder / "m-1.index", fs::file_time_type::clock::now() + std::chrono::hours(1));
    EXPECT_THAT(messages(list_run(folder.root()).findings), HasSubstr("m-2 was written before m-1"));
}

TEST(Cache, StaysUnderItsCapAndRemovesNothingElse) {
    constexpr std::uint64_t kCap = std::uint64_t{64} * 1024;
    const Scratch folder;
    folder.write("notes.txt", "mine");
    const Cache cache(folder.root(), kCap);
    cache.put("old", "value");
    fs::last_write_time(folder / (digest_of("old") + ".result"),
                        fs::file_time_type::clock::now() - std::chrono::hours(1));
    for (int key = 0; key < 50; ++key) {
        cache.put(std::to_string(key), std::string(4000, 'x'));
        EXPECT_LE(LocalStorage().list(folder.root())->size(), (kCap / 4096) + 1);
    }
    EXPECT_EQ(cache.get("old"), std::nullopt);
    EXPECT_EQ(read_file(folder / "notes.txt"), "mine");
    const Cache unwritable(folder / "notes.txt/cache", kCap);
    unwritable.put("key", "value");
    EXPECT_EQ(unwritable.get("key"), std::nullopt);
}

}  // namespace
}  // namespace ckptscope::test
