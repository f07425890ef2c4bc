// How much each job on a save reads, writes and opens, in every format.
#include "core/base/limits.h"
#include "tests/app/change_fixture.h"
#include "tests/app/large_saves.h"
#include "tests/support/disk_use.h"

namespace ckptscope::test {
namespace {

/// Covers the indexes, the ledger's records and the result cache.
constexpr std::uint64_t kOverhead = limits::kMiB;
/// Each format looks at the path, to find out whether it is its own.
constexpr std::uint64_t kOpensToRecognise = 60;

// NOLINTNEXTLINE(misc-multiple-inheritance): googletest adds a parameter this way
class SaveCost : public ChangeTest, public testing::WithParamInterface<LargeSave> {
protected:
    SaveCost() {
        age(run.root());
        for (const auto& [name, bytes] : original) {
            size += bytes.size();
        }
    }

    std::string write_source() const {
        const std::string path = GetParam().write(out, 1);
        age(out.root());
        return path;
    }

    DiskUse use_of(const std::vector<std::string>& words, int status = 0) const {
        return disk_use_of(run.root(), [&] {
            const Answer answer = cli(words);
            EXPECT_EQ(answer.status, status) << answer.err;
        });
    }

    std::string base = GetParam().write(run, 2);
    Tree original = tree_of(run.root());
    std::uint64_t size = 0;
};

TEST_P(SaveCost, ListingReadsNoValues) {
    EXPECT_LT(use_of({"ls", base}).read, kOverhead);
}

TEST_P(SaveCost, StatisticsReadEachByteOnceAndOpenEachFileSeldom) {
    const DiskUse use = use_of({"stats", base});
    EXPECT_THAT(use.read, testing::AllOf(testing::Gt(size / 2), testing::Lt(size + kOverhead)));
    EXPECT_LE(use.opens, kOpensToRecognise + (5 * original.size()));
}

TEST_P(SaveCost, ComparingReadsEachByteOnce) {
    const DiskUse use = use_of({"diff", write_source(), base, "--rows", "3"}, 1);
    EXPECT_THAT(use.read, testing::AllOf(testing::Gt(size), testing::Lt(2 * (size + kOverhead))));
    EXPECT_LE(use.opens, kOpensToRecognise + (5 * original.size()));
}

TEST_P(SaveCost, VerifyingReadsEachByteOnce) {
    EXPECT_LT(use_of({"verify", base}).read, size + kOverhead);
}

TEST_P(SaveCost, APlanReadsOnlyWhatItRestores) {
    const DiskUse use = use_of(
        {"restore", base, "--from", write_source(), "--match", GetParam().small, "--in-place", "--dry-run"});
    EXPECT_LT(use.read, 3 * kOverhead);
}

TEST_P(SaveCost, AnEditInPlaceRewritesOnlyTheFilesThatChange) {
    const std::string source = write_source();
    const DiskUse use =
        use_of({"restore", base, "--from", source, "--match", GetParam().small, "--in-place", "--yes"});
    EXPECT_EQ(values(base, GetParam().small), values(source, GetParam().small));
    std::uint64_t changed = 0;
    for (const auto& [name, bytes] : tree_of(run.root())) {
        changed += bytes != original[name] ? bytes.size() : 0;
        EXPECT_EQ(std::filesystem::hard_link_count(run / name), 1U) << name;
    }
    if (original.size() >= 8 && GetParam().small == "b") {
        EXPECT_LT(changed, size / 4);
    }
    EXPECT_LT(use.written, changed + (kOverhead / 4));
    // The old file is checked and copied, and the new one is read back and verified.
    EXPECT_LT(use.read, (4 * changed) + (3 * kOverhead));
    EXPECT_LT(use_of({"undo", base, "--yes"}).written, kOverhead / 4);
    EXPECT_TRUE(tree_of(run.root()) == original);
}

INSTANTIATE_TEST_SUITE_P(Formats, SaveCost, testing::ValuesIn(large_saves()),
                         [](const auto& each) { return each.param.name; });

}  // namespace
}  // namespace ckptscope::test
