#include <fmt/format.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <random>

#include "tests/fuzz/specimen.h"
#include "tests/support/memory_cap.h"
#include "tests/support/reading.h"

namespace ckptscope::test {
namespace {

/// Cut short, or with a few bytes that are flipped or made extreme.
std::string damaged(std::string bytes, std::mt19937& random) {
    if (random() % 3 == 0) {
        return bytes.substr(0, random() % bytes.size());
    }
    for (auto count = 1 + (random() % 3); count > 0; --count) {
        char& byte = bytes[random() % bytes.size()];
        const std::array<unsigned, 4> values = {static_cast<unsigned char>(byte) ^ (1U << (random() % 8)), 0,
                                                0x7F, 0xFF};
        byte = static_cast<char>(values.at(random() % values.size()));
    }
    return bytes;
}

void expect_causes(const Observed& observed) {
    for (const Finding& finding : observed.findings) {
        EXPECT_NE(finding.cause, "") << finding.file;
    }
}

class Damage : public testing::TestWithParam<std::size_t> {};

TEST_P(Damage, EndsInAnErrorOrAFinding) {
    const Specimen& specimen = all_specimens()[GetParam()];
    const MemoryCap cap;
    const Trial trial(specimen);
    const Observed sound = trial.run(trial.seed());
    ASSERT_NE(sound.facts, "") << messages(sound.findings);
    // What lacks its end is salvaged, and says so.
    if (specimen.name != "ckptz.catalog" && specimen.name != "ckptz.chunk") {
        ASSERT_FALSE(has_errors(sound.findings)) << messages(sound.findings);
    }

    std::mt19937 random(std::hash<std::string>()(specimen.name));
    int noticed = 0;
    for (int round = 0; round < (kIsSanitized ? 15 : 60); ++round) {
        SCOPED_TRACE(fmt::format("round {}", round));
        const Observed seen = trial.run(round == 0 ? "" : damaged(trial.seed(), random));
        expect_causes(seen);
        noticed += seen.facts != sound.facts || messages(seen.findings) != messages(sound.findings) ? 1 : 0;
    }
    EXPECT_GT(noticed, 0) << "the bytes that are varied are never read";
}

INSTANTIATE_TEST_SUITE_P(Anywhere, Damage, testing::Range(std::size_t{0}, all_specimens().size()),
                         [](const auto& each) {
                             std::string name = all_specimens()[each.param].name;
                             std::ranges::replace(name, '.', '_');
                             return name;
                         });

TEST(Found, InputsThatShowedAFaultShowNone) {
    const MemoryCap cap;
    int tried = 0;
    for (const auto& entry : std::filesystem::directory_iterator(source_path("tests/fuzz/found"))) {
        SCOPED_TRACE(entry.path());
        const std::optional<FuzzInput> input = FuzzInput::parse(read_file(entry.path()));
        ASSERT_TRUE(input);
        expect_causes(Trial(*input->specimen).run(input->bytes));
        ++tried;
    }
    EXPECT_GT(tried, 0);
}

}  // namespace
}  // namespace ckptscope::test
