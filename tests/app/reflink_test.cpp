// On XFS, a new save shares the bytes that it takes unchanged from the old one.
#include <sys/mount.h>
#include <unistd.h>

#include <fstream>

#include "tests/app/change_fixture.h"
#include "tests/app/large_saves.h"
#include "tests/support/disk_use.h"

namespace ckptscope::test {
namespace {

// NOLINTNEXTLINE(misc-multiple-inheritance): googletest adds a parameter this way
class Reflinks : public ChangeTest, public testing::WithParamInterface<LargeSave> {
protected:
    /// Mounts a new XFS on `run`.
    void SetUp() override {
        const std::string image = disk_.write("xfs", "");
        disk_.truncate("xfs", std::uint64_t{1} << 30U);
        const std::string command =
            fmt::format("mkfs.xfs -q -l size=64m '{0}' && mount -o loop '{0}' '{1}'", image, run.root());
        // NOLINTNEXTLINE(cert-env33-c, bugprone-command-processor)
        is_mounted_ = ::geteuid() == 0 && std::system(command.c_str()) == 0;
        if (!is_mounted_) {
            GTEST_SKIP() << "Mounting an XFS image needs root, xfsprogs and a loop device.";
        }
    }
    void TearDown() override {
        if (is_mounted_) {
            EXPECT_EQ(::umount2(run.root().c_str(), MNT_DETACH), 0);
        }
    }

private:
    Scratch disk_;
    bool is_mounted_ = false;
};

TEST_P(Reflinks, ANewSaveWritesLittleAndIsStillACopyOfItsOwn) {
    const std::string base = GetParam().write(run, 2);
    const std::string source = GetParam().write(out, 1);
    const Tree original = tree_of(run.root());
    const auto expected = digest(open(base));
    const std::string copy = run / ("new" + base.substr(run.root().size()));
    const DiskUse use = disk_use_of(run.root(), [&] {
        change({"restore", base, "--from", source, "--match", GetParam().small, "--out", copy});
    });
    EXPECT_LT(use.written, 600'000U);
    for (const auto& [name, bytes] : original) {
        EXPECT_EQ(std::filesystem::hard_link_count(run / name), 1U) << name;
        std::ofstream(run / name, std::ios::in | std::ios::binary) << std::string(bytes.size(), 'x');
    }
    EXPECT_EQ(messages(verified(open(copy))), "");
    EXPECT_EQ(values(copy, GetParam().small), values(source, GetParam().small));
    for (const auto& [name, contents] : digest(open(copy))) {
        EXPECT_TRUE(name == GetParam().small || name.starts_with("optimizer.state." + GetParam().small) ||
                    contents == expected.at(name))
            << name;
    }
}

/// These two put values inside messages that are written anew.
std::vector<LargeSave> saves_that_share() {
    std::vector<LargeSave> saves = large_saves();
    std::erase_if(saves, [](const LargeSave& save) {
        return save.name == "TensorFlowV1" || save.name == "PaddlePickle";
    });
    return saves;
}

INSTANTIATE_TEST_SUITE_P(Formats, Reflinks, testing::ValuesIn(saves_that_share()),
                         [](const auto& each) { return each.param.name; });

}  // namespace
}  // namespace ckptscope::test
