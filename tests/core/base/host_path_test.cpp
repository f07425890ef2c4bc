#include "core/base/host_path.h"

#include <gmock/gmock.h>

#include <filesystem>

#include "core/base/path.h"
#include "tests/support/reading.h"
#include "tests/support/scratch.h"

namespace ckptscope::test {
namespace {

std::string host_path_text(const std::string& text) {
    const std::optional<HostPath> parsed = HostPath::parse(text);
    return parsed ? parsed->host.destination + "|" + parsed->host.port + "|" + parsed->path : "local";
}

TEST(HostPaths, AreReadAsSshAndScpWriteThem) {
    EXPECT_EQ(host_path_text("ssh://box/a b/c"), "box||/a b/c");
    EXPECT_EQ(host_path_text("ssh://me@login-1.hpc.org:2222/a"), "me@login-1.hpc.org|2222|/a");
    EXPECT_EQ(host_path_text("ssh://me@org.edu@box/~/runs"), "me@org.edu@box||~/runs");
    EXPECT_EQ(host_path_text("ssh://[::1]:22/a"), "::1|22|/a");
    EXPECT_EQ(host_path_text("ssh://box"), "box||/");
    EXPECT_EQ(host_path_text("box:/a:b\n$(c)"), "box||/a:b\n$(c)");
    EXPECT_EQ(host_path_text("me@box:runs/a"), "me@box||~/runs/a");
    EXPECT_EQ(host_path_text("box:~/a"), "box||~/a");
    EXPECT_EQ(host_path_text("box:"), "box||~/");
    EXPECT_EQ(host_path_text("10.0.0.1:2026/run"), "10.0.0.1||~/2026/run");
}

TEST(HostPaths, HaveOneSpellingThatReadsBack) {
    for (const char* text : {"ssh://me@box:22/a", "ssh://me@[fe80::1%eth0]/a", "ssh://box/~/a"}) {
        EXPECT_EQ(HostPath::parse(text)->text(), text);
    }
    EXPECT_EQ(parent_path("ssh://box/a"), "ssh://box");
    EXPECT_EQ(parent_path("ssh://box"), "ssh://box");
}

TEST(HostPaths, LeaveLocalNamesWithAColonAlone) {
    const Scratch folder;
    folder.write("model:v3/weights", "");
    folder.write("best:1.index", "");
    const std::filesystem::path before = std::filesystem::current_path();
    std::filesystem::current_path(folder.root());
    for (const char* text : {"model:v3", "model:v3/weights", "best:1", "./box:a", "/a/box:b", "a/b:c",
                             "epoch=1:loss", "run-2026-12-31T10:30:00", "s3://bucket/a", "gs://bucket/a"}) {
        EXPECT_EQ(host_path_text(text), "local") << text;
    }
    EXPECT_EQ(host_path_text("model:/a"), "model||/a");
    std::filesystem::current_path(before);
}

TEST(HostPaths, NeverMakeAnOptionOrAShellWordOfAHost) {
    for (const std::string host :
         {"-oProxyCommand=x", "-x@box", "me@-x", "a;b", "$(a)", "a b", "`a`@box", "me:secret@box", ""}) {
        const std::string error = error_of([&host] { HostPath::parse("ssh://" + host + "/a"); });
        EXPECT_THAT(error, testing::AllOf(testing::HasSubstr("valid host"),
                                          testing::Not(testing::HasSubstr("secret"))))
            << host;
    }
    EXPECT_EQ(host_path_text("-oProxyCommand=x:a"), "local");
    EXPECT_EQ(host_path_text("$(a):b"), "local");
}

}  // namespace
}  // namespace ckptscope::test
