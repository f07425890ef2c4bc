#include <sys/stat.h>

#include "core/io/access.h"
#include "tests/app/change_fixture.h"

namespace ckptscope::test {
namespace {

/// Two runs side by side, so that the private folder above them protects both alike.
class Privacy : public ChangeTest {
protected:
    void SetUp() override {
        usual_umask_ = ::umask(022);
        write_tensorflow_run(out);
        for (const char* name : {"open", "other"}) {
            std::filesystem::copy(out.root(), run / name);
            std::filesystem::permissions(run / name, std::filesystem::perms(0755));
            set_modes(name, 0644);
        }
        age(run.root());
    }
    void TearDown() override { ::umask(usual_umask_); }

    void set_mode(const std::string& name, unsigned mode) const {
        std::filesystem::permissions(run / name, std::filesystem::perms(mode));
    }
    void set_modes(const std::string& folder, unsigned mode) const {
        for (const auto& [name, bytes] : tree_of(run / folder)) {
            set_mode((std::filesystem::path(folder) / name).string(), mode);
        }
    }
    Permissions permissions(const std::string& name) const { return Permissions::of(run / name).value(); }
    unsigned mode(const std::string& name) const { return permissions(name).mode(); }

    std::string restore(std::vector<std::string> destination) const {
        destination.insert(destination.begin(),
                           {"restore", run / "open", "--from", run / "other/model-10", "--match", "w"});
        return change(destination);
    }

private:
    mode_t usual_umask_ = 0;
};

TEST_F(Privacy, SharedSourcesGiveSharedFiles) {
    restore({"--out", run / "new"});
    EXPECT_THAT(restore({"--into", run / "open"}), testing::Not(testing::HasSubstr("Fewer users")));
    change({"pack", run / "open", "--out", run / "a.ckptz"});
    for (const char* name : {"new.index", "open/model-31.index", "a.ckptz"}) {
        EXPECT_EQ(mode(name), 0644) << name;
    }
}

TEST_F(Privacy, OnePrivateFileOfAnySourceLimitsEveryDestination) {
    set_mode("../..", 0755);  // Or nobody else could read the run anyway.
    set_mode("other/model-10.data-00001-of-00002", 0600);
    restore({"--out", run / "new"});
    restore({"--in-place"});
    EXPECT_EQ(mode("open/model-30.data-00001-of-00002"), 0600);
    EXPECT_EQ(mode("open/model-30.data-00000-of-00002"), 0644) << "It holds nothing from the source.";
    set_modes("open", 0644);
    age(run.root());
    EXPECT_THAT(restore({"--into", run / "open"}), testing::HasSubstr("Fewer users may read a source"));
    for (const char* name : {"new.index", "new.data-00001-of-00002", "open/model-31.data-00001-of-00002"}) {
        EXPECT_EQ(mode(name), 0600) << name;
    }
    EXPECT_EQ(mode("open/checkpoint"), 0644);
}

TEST_F(Privacy, APrivateFolderLimitsWhatLeavesItEvenThroughALink) {
    set_mode("other", 0700);
    std::filesystem::create_directory_symlink(run / "other", run / "link");
    change({"save", run / "link/model-10", "--out", run / "new"});
    change({"pack", run / "other/model-10", "--out", run / "a.ckptz"});
    change({"save", run / "a.ckptz", "--out", run / "again"});
    EXPECT_EQ(cli({"dump", run / "other", "w", "--npy", run / "w.npy"}).status, 0);
    EXPECT_EQ(cli({"stats", run / "other", "--csv", run / "stats.csv"}).status, 0);
    EXPECT_EQ(cli({"drift", run / "other", "--csv", run / "drift.csv"}).status, 0);
    EXPECT_EQ(cli({"diff", run / "open", run / "other", "--csv", run / "diff.csv"}).status, 0);
    for (const char* name :
         {"new.index", "a.ckptz", "again.index", "w.npy", "stats.csv", "drift.csv", "diff.csv"}) {
        EXPECT_EQ(mode(name), 0600) << name;
    }
    change({"save", run / "other", "--into", run / "other"});
    EXPECT_EQ(mode("other/model-31.index"), 0644);
}

TEST_F(Privacy, OnlyTheSourcesGroupGetsToRead) {
    constexpr gid_t kTeam = 4242;
    set_mode("other", 0750);
    if (::chown((run / "other").c_str(), static_cast<uid_t>(-1), kTeam) != 0) {
        GTEST_SKIP() << "only root can give a file to any group";
    }
    restore({"--out", run / "new"});
    EXPECT_EQ(mode("new.index"), 0640);
    EXPECT_EQ(permissions("new.index").group, kTeam);
    set_mode("open", 0750);
    restore({"--out", run / "of-two-groups"});
    EXPECT_EQ(mode("of-two-groups.index"), 0600);
}

TEST_F(Privacy, UnpackedFilesAreAsPrivateAsTheArchiveOrTheirFolderWas) {
    change({"pack", run / "open", "--out", run / "a.ckptz"});
    set_mode("a.ckptz", 0600);
    change({"unpack", run / "a.ckptz", "--out", run / "a"});
    EXPECT_EQ(mode("a/model-10.index"), 0600);

    set_mode("other", 0700);
    change({"pack", run / "other", "--out", run / "b.ckptz"});
    std::filesystem::create_directory(run / "there");
    change({"unpack", run / "b.ckptz", "--out", run / "there"});
    EXPECT_EQ(mode("there/model-10.index"), 0600);

    set_mode("open/checkpoint", 0600);
    change({"pack", run / "open", "--out", run / "c.ckptz"});
    change({"unpack", run / "c.ckptz", "--out", run / "c"});
    EXPECT_EQ(mode("c/checkpoint"), 0600);
    EXPECT_EQ(mode("c/model-10.index"), 0644);
}

TEST_F(Privacy, APinnedCopyOfAPrivateFolderIsPrivate) {
    write_pass(run, "passes/pass-00000");
    set_mode("passes/pass-00000", 0700);
    age(run.root());
    change({"pin", run / "passes/pass-00000", "--copy"});
    EXPECT_EQ(mode("passes/_ckptscope/pins/pass-00000.pin/copy/pass-00000/w"), 0600);
}

TEST_F(Privacy, AnExportKeepsTheModeOfTheFileThatItReplaces) {
    run.write("stats.csv", "old");
    set_mode("stats.csv", 0600);
    EXPECT_EQ(cli({"stats", run / "open", "--csv", run / "stats.csv"}).status, 0);
    EXPECT_EQ(mode("stats.csv"), 0600);
}

}  // namespace
}  // namespace ckptscope::test
