#include <fmt/format.h>

#include "tests/app/change_fixture.h"
#include "tests/support/paddle_files.h"

namespace ckptscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Gives the first member the mode 700, and sums its header anew.
std::string with_private_mode(std::string tar) {
    tar.replace(100, 7, "0000700").replace(148, 8, 8, ' ');
    unsigned sum = 0;
    for (const char byte : tar.substr(0, 512)) {
        sum += static_cast<unsigned char>(byte);
    }
    return tar.replace(148, 6, fmt::format("{:06o}", sum));
}

class PaddleTar : public ChangeTest {
protected:
    const std::string bytes = v2_tar({{"w", {2, 3}, counting(6)}, {"conv", {}, {7, 8}}});
    const std::string tar = run.write("model.tar", bytes);
};

TEST_F(PaddleTar, OpensPlainOrGzippedWithShapesFromItsConfigs) {
    const Checkpoint checkpoint = open(tar);
    EXPECT_THAT(verified(checkpoint), IsEmpty());
    EXPECT_THAT(variable(checkpoint, "w").shape, ElementsAre(2, 3));
    EXPECT_FALSE(variable(checkpoint, "conv").shape_is_known);
    EXPECT_THAT(values(tar, "conv"), ElementsAre(7, 8));
    EXPECT_EQ(digest(open(out.write("any name", gzipped(bytes)))), digest(checkpoint));
}

TEST_F(PaddleTar, ACutNamesItsParameterAndIsNotCopiedAsWhole) {
    for (const std::size_t size : {2048U + 512 + 20, 2048U + 1024, 2048U + 1536 + 2}) {
        run.write("model.tar", bytes.substr(0, size));
        const Checkpoint checkpoint = open(tar);
        EXPECT_THAT(names(checkpoint), ElementsAre("w"));
        ASSERT_EQ(checkpoint.findings.size(), 1);
        EXPECT_EQ(checkpoint.findings[0].variable, "conv");
        EXPECT_THAT(refusal({"save", tar, "--out", out / "new"}), HasSubstr("--force"));
    }
}

TEST_F(PaddleTar, OtherMembersOfAnyTypeStayAsTheyAre) {
    const auto member = [](const std::string& name, char type) {
        std::string header = tar_of({{name, ""}});
        header[1] = static_cast<char>(header[1] + header[156] - type);  // This keeps the header's sum.
        header[156] = type;
        return header;
    };
    const std::string script = with_private_mode(tar_of({{"run.sh", "true"}}));
    const std::string others = member("latest", '2') + member("folder/", '5') + script;
    run.write("model.tar", bytes + others);
    change({"save", tar, "--rename", "w=v", "--out", out / "new.tar"});
    EXPECT_THAT(read_file(out / "new.tar"), HasSubstr(others));
    EXPECT_THAT(refusal({"save", tar, "--rename", "w=l_test", "--out", out / "b.tar"}),
                HasSubstr("another member"));
}

TEST_F(PaddleTar, AParameterKeepsItsMode) {
    run.write("model.tar", with_private_mode(bytes));
    change({"save", tar, "--rename", "w=v", "--out", out / "new.tar"});
    EXPECT_EQ(read_file(out / "new.tar").substr(100, 7), "0000700");
}

TEST_F(PaddleTar, OtherArchivesAreToldApart) {
    EXPECT_THAT(cli({"ls", out.write("a.tar", tar_of({{"notes", "text"}}))}).err,
                HasSubstr("unpack it first"));
    const std::string pass = tar_of({{"pass-00000/w", parameter_file<float>({1})}, {"pass-00000/done", ""}});
    EXPECT_THAT(cli({"ls", out.write("b.tar", pass)}).err, HasSubstr("archive of a pass folder"));
}

TEST_F(PaddleTar, ComparesWithAndConvertsToAPass) {
    out.write("pass-00000/w", parameter_file(counting(6)));
    out.write("pass-00000/conv", parameter_file<float>({7, 8}));
    out.write("pass-00000/done", "");
    EXPECT_EQ(cli({"diff", out / "pass-00000", tar}).status, 0);
    change({"save", tar, "--format", "paddle-pass", "--out", out / "pass-00001"});
    EXPECT_EQ(digest(open(out / "pass-00001")), digest(open(tar)));
    EXPECT_THAT(refusal({"save", tar, "--format", "paddle-pass", "--in-place"}), HasSubstr("--out"));
}

TEST_F(PaddleTar, DoublesAreRoundedOnlyByACast) {
    out.write("pass-00000/w", parameter_file<double>({0.1}));
    out.write("pass-00000/done", "");
    EXPECT_THAT(refusal({"save", out / "pass-00000", "--format", "paddle-tar", "--out", out / "new.tar"}),
                HasSubstr("--cast"));
    change({"save", out / "pass-00000", "--format", "paddle-tar", "--cast", "float32", "--out",
            out / "new.tar"});
    EXPECT_THAT(values(out / "new.tar", "w"), ElementsAre(0.1F));
}

TEST_F(PaddleTar, ARenameKeepsTheRestOfTheConfigAndOtherMembers) {
    run.write("model.tar", bytes + tar_of({{"README", "hello"}}));
    change({"save", tar, "--match", "w", "--rename", "w=v", "--out", out / "new.tar"});
    EXPECT_THAT(variable(open(out / "new.tar"), "v").shape, ElementsAre(2, 3));
    EXPECT_THAT(read_file(out / "new.tar"), testing::AllOf(HasSubstr("kept"), HasSubstr("hello")));
    EXPECT_THAT(refusal({"save", tar, "--rename", "w=../w", "--out", out / "b.tar"}), HasSubstr("no member"));
    EXPECT_THAT(refusal({"save", tar, "--shards", "2", "--out", out / "b.tar"}), HasSubstr("no shards"));
}

TEST_F(PaddleTar, AGzippedOneStaysSoInPlace) {
    const std::string packed = gzipped(v2_tar({{"w", {2, 3}, std::vector<float>(6)}, {"conv", {}, {1, 2}}}));
    out.write("packed", packed);
    age(out.root());
    change({"restore", out / "packed", "--from", tar, "--match", "conv", "--in-place"});
    EXPECT_THAT(read_file(out / "packed"), testing::StartsWith("\x1F\x8B"));
    EXPECT_THAT(values(out / "packed", "conv"), ElementsAre(7, 8));
    change({"undo", out / "packed"});
    EXPECT_EQ(read_file(out / "packed"), packed);
}

}  // namespace
}  // namespace ckptscope::test
