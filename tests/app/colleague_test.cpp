#include <grp.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include "tests/app/change_fixture.h"

namespace ckptscope::test {
namespace {

namespace fs = std::filesystem;

constexpr uid_t kOwner = 2001;
constexpr uid_t kColleague = 2002;

/// A run that belongs to one user, whom only root can play.
class Colleagues : public ChangeTest {
protected:
    void SetUp() override {
        write_tensorflow_run(run);
        write_paddle_run(out);
        for (const Scratch* folder : {&run, &out}) {
            for (fs::path above = folder->root(); above != fs::temp_directory_path();
                 above = above.parent_path()) {
                fs::permissions(above, fs::perms::others_exec, fs::perm_options::add);
            }
            for (const std::string& path : all_in(folder->root())) {
                if (::chown(path.c_str(), kOwner, kOwner) != 0) {
                    GTEST_SKIP() << "only root can be two users";
                }
            }
        }
    }

    static std::vector<std::string> all_in(const std::string& folder) {
        std::vector<std::string> paths = {folder};
        for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
            paths.push_back(entry.path());
        }
        return paths;
    }

    /// The command's exit status.
    static int as(uid_t user, const std::vector<std::string>& arguments) {
        const pid_t child = ::fork();
        if (child == 0) {
            const bool is_them = ::setgroups(0, nullptr) == 0 && ::setgid(user) == 0 && ::setuid(user) == 0;
            ::_exit(is_them ? cli(arguments).status : 99);
        }
        int status = 0;
        ::waitpid(child, &status, 0);
        return WEXITSTATUS(status);
    }

    static bool share_with_the_colleague(const std::string& path) {
        const std::uint16_t all = fs::is_directory(path) ? 7 : 6;
        const struct {
            posix_acl_xattr_header header{POSIX_ACL_XATTR_VERSION};
            std::array<posix_acl_xattr_entry, 5> entries;
        } acl{.entries = {{{ACL_USER_OBJ, all, 0},
                           {ACL_USER, all, kColleague},
                           {ACL_GROUP_OBJ, 0, 0},
                           {ACL_MASK, all, 0},
                           {ACL_OTHER, 0, 0}}}};
        return ::setxattr(path.c_str(), "system.posix_acl_access", &acl, sizeof acl, 0) == 0;
    }
};

TEST_F(Colleagues, AChangeThroughAnAclLeavesTheOwnerTheirRun) {
    const Tree before = tree_of(run.root());
    if (!std::ranges::all_of(all_in(run.root()), share_with_the_colleague)) {
        GTEST_SKIP() << "this file system has no ACLs";
    }
    ASSERT_EQ(as(kColleague, {"save", run.root(), "--into", run.root()}), 0);
    EXPECT_EQ(fs::status(run / "checkpoint").permissions(), fs::perms(0660));
    EXPECT_EQ(as(kOwner, {"verify", run / "model-31"}), 0);
    EXPECT_EQ(as(kOwner, {"undo", run.root(), "--yes"}), 0);
    EXPECT_EQ(tree_of(run.root()), before);
}

TEST_F(Colleagues, AFolderOfAnotherUserStopsADeletionBeforehandAndNoOtherSave) {
    out.write("pass-00000/roots/file.tmp", "x");
    age(out.root());
    const Tree before = tree_of(out.root());
    EXPECT_EQ(as(kOwner, {"rm", out / "pass-00000", "--permanent", "--yes"}), 2);
    EXPECT_EQ(tree_of(out.root()), before);
    EXPECT_EQ(as(kOwner, {"rm", out / "pass-00000", "--yes"}), 0);
    EXPECT_EQ(as(kOwner, {"rm", out / "pass-00001", "--yes"}), 0);
    EXPECT_EQ(as(kOwner, {"trash", out.root(), "--empty", "--yes"}), 0);
    EXPECT_TRUE(fs::exists(out / "_ckptscope/trash/000001/pass-00000/w"));
    EXPECT_FALSE(fs::exists(out / "_ckptscope/trash/000002"));
}

}  // namespace
}  // namespace ckptscope::test
