#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/support/builders.h"
#include "tests/support/cli.h"
#include "tests/support/reading.h"

// Long lists are parsed, sorted and printed in parts, side by side.
namespace ckptscope::test {
namespace {

class LongLists : public testing::Test {
protected:
    LongLists() {
        Bundle bundle;
        for (std::size_t number = 0; number < 17'000; ++number) {
            expected.push_back(fmt::format("tower_{}/weight_{}", number / 130, number % 130));
            bundle.add(expected.back(), {1}, packed<float>({static_cast<float>(number)}));
        }
        prefix = bundle.write(folder, "m", {.block_bytes = 20'000});
    }

    Scratch folder;
    std::string prefix;
    std::vector<std::string> expected;
};

TEST_F(LongLists, ComeWholeAndInNaturalOrder) {
    const nlohmann::json listing = cli({"ls", prefix, "--json"}).parsed();
    std::vector<std::string> listed;
    for (const nlohmann::json& each : listing["variables"]) {
        listed.push_back(each["name"]);
    }
    EXPECT_TRUE(listed == expected);
    EXPECT_THAT(numbers(variable(open(prefix), expected.back())), testing::ElementsAre(16'999));
}

TEST_F(LongLists, LoseOnlyTheBlockThatIsDamaged) {
    folder.flip_byte("m.index", 110'000);
    const Checkpoint checkpoint = open(prefix);
    EXPECT_THAT(checkpoint.variables.size(), testing::AllOf(testing::Gt(16'000), testing::Lt(17'000)));
    ASSERT_EQ(checkpoint.findings.size(), 1);
    EXPECT_THAT(messages(checkpoint.findings), testing::HasSubstr("that part of the index cannot be listed"));
}

}  // namespace
}  // namespace ckptscope::test
