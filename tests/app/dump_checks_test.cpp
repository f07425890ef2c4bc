#include "tests/app/change_fixture.h"
#include "tests/support/torch_files.h"

namespace ckptscope::test {
namespace {

using testing::HasSubstr;

using DumpChecks = ChangeTest;

TEST_F(DumpChecks, ASliceOfALargeTensorIsCheckedForAnExportAndLabelledInATable) {
    constexpr std::uint64_t kCount = 5'000'000;
    const std::string path =
        run.write("a.pt", pt::torch_dict({{"w", {kCount}, std::vector<float>(kCount, 1)}}));
    EXPECT_EQ(cli({"dump", path, "w", "--slice", ":2", "--raw"}).out, packed<float>({1, 1}));
    run.flip_byte("a.pt", 2 * kCount);
    for (const std::string option : {"--raw", "--json", "--all", "--csv=-", "--npy=-"}) {
        const Answer answer = cli({"dump", path, "w", "--slice", ":2", option});
        EXPECT_EQ(answer.status, 2) << option;
        EXPECT_THAT(answer.err, HasSubstr("CRC")) << option;
    }
    EXPECT_EQ(cli({"dump", path, "w", "--slice", ":2", "--raw", "--ignore-checksums"}).out,
              packed<float>({1, 1}));
    EXPECT_THAT(cli({"dump", path, "w", "--slice", ":2"}).out, HasSubstr("not checked"));
}

TEST_F(DumpChecks, WhatIsLeftOfACutTensorIsExportedOnlyWhenAsked) {
    Bundle bundle;
    bundle.add("w", {4}, packed(counting(4)));
    const std::string prefix = bundle.write(run, "m");
    EXPECT_THAT(cli({"dump", prefix, "w", "--slice", ":2"}).out, testing::Not(HasSubstr("not checked")));
    run.truncate("m.data-00000-of-00001", 8);
    EXPECT_EQ(cli({"dump", prefix, "w", "--slice", ":2", "--raw"}).status, 2);
    EXPECT_EQ(cli({"dump", prefix, "w", "--slice", ":2", "--raw", "--ignore-checksums"}).out,
              packed(counting(2)));
}

}  // namespace
}  // namespace ckptscope::test
