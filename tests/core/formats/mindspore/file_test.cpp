#include <gmock/gmock.h>

#include <fstream>

#include "core/codec/wire.h"
#include "tests/support/mindspore.h"
#include "tests/support/reading.h"

namespace ckptscope::test {
namespace {

using namespace std::string_literals;
using ms::entry;
using ms::floats;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class MindSporeFile : public testing::Test {
protected:
    Checkpoint opened(const std::string& bytes) { return open(folder.write("net.ckpt", bytes)); }

    Scratch folder;
};

TEST_F(MindSporeFile, TellsScalarsFromEmptyTensorsAndReadsText) {
    const Checkpoint checkpoint =
        opened(floats("old", {0}, {1}) + floats("new", {}, {2}) + floats("one", {1}, {3}) +
               floats("none", {0}, {}) + entry("text", {0}, "str", packed<std::uint32_t>({0x5757, 'a', 0})) +
               entry("u", {1}, "Uint8", "\x07") + entry("nibbles", {4}, "Int4", "ab"));
    EXPECT_EQ(messages(verified(checkpoint)), "");
    EXPECT_EQ(variable(checkpoint, "old").shape, Shape());
    EXPECT_EQ(variable(checkpoint, "new").shape, Shape());
    EXPECT_EQ(variable(checkpoint, "one").shape, Shape{1});
    EXPECT_EQ(variable(checkpoint, "none").shape, Shape{0});
    EXPECT_EQ(raw_bytes(variable(checkpoint, "text")), packed<std::uint64_t>({4}) + "块a");
    EXPECT_EQ(variable(checkpoint, "u").dtype, DType::UInt8);
    EXPECT_EQ(variable(checkpoint, "nibbles").dtype, DType::Opaque);
}

TEST_F(MindSporeFile, JoinsRunsThatEndInsideAnElement) {
    const std::string content = packed(counting(6));
    const Checkpoint checkpoint =
        opened(entry("w", {3, 2}, "Float32", content.substr(0, 5)) + entry("w", {3, 2}, "Float32", "") +
               entry("w", {3, 2}, "Float32", content.substr(5)));
    EXPECT_THAT(numbers(variable(checkpoint, "w")), ElementsAre(0, 1, 2, 3, 4, 5));
    EXPECT_THAT(numbers(variable(checkpoint, "w"), ":,1"), ElementsAre(1, 3, 5));
    EXPECT_EQ(variable(checkpoint, "w").slice_count(), 1);
}

TEST_F(MindSporeFile, ATagThatComesBackReplacesTheFirst) {
    const Checkpoint checkpoint =
        opened(floats("a", {1}, {1}) + floats("b", {1}, {2}) + floats("a", {1}, {3}));
    EXPECT_THAT(numbers(variable(checkpoint, "a")), ElementsAre(3));
    EXPECT_THAT(messages(checkpoint.findings), HasSubstr("more than one value for a"));
}

TEST_F(MindSporeFile, ReadsPastFourGiB) {
    constexpr std::uint64_t kBytes = std::uint64_t{5} << 30U;
    std::string head = "\x08\x80\x80\x80\x80\x14"s + field(2, "UInt8") + field_head(3, kBytes);
    head = field(1, "big") + field_head(2, head.size() + kBytes) + head;
    head = field_head(1, head.size() + kBytes) + head;
    const std::string path = folder.write("net.ckpt", head);
    folder.truncate("net.ckpt", head.size() + kBytes);
    std::ofstream(path, std::ios::app) << floats("after", {1}, {4});
    const Checkpoint checkpoint = open(path);
    EXPECT_EQ(variable(checkpoint, "big").shape, Shape{kBytes});
    EXPECT_THAT(numbers(variable(checkpoint, "after")), ElementsAre(4));
}

TEST_F(MindSporeFile, EveryCutButOneBetweenVariablesIsNoticed) {
    const std::string first = floats("first", {2}, {1, 2});
    const std::string whole = first + floats("second", {4}, {3, 4}) + floats("second", {4}, {5, 6});
    for (std::size_t size = first.size() + 1; size < whole.size(); ++size) {
        const Checkpoint checkpoint = opened(whole.substr(0, size));
        EXPECT_THAT(messages(checkpoint.findings),
                    HasSubstr(size > first.size() + 9 ? "second" : "cut short"))
            << size;
        EXPECT_THAT(numbers(variable(checkpoint, "first")), ElementsAre(1, 2));
        EXPECT_THAT(states(list_run(folder.root())), ElementsAre("net.ckpt incomplete")) << size;
    }
}

TEST_F(MindSporeFile, TheTrailerIsCheckedByVerifyAndNotByReading) {
    std::string bytes = ms::with_trailer(floats("w", {2}, {1, 2}));
    EXPECT_TRUE(opened(bytes).format.has_checksums);
    EXPECT_EQ(messages(verified(opened(bytes))), "");
    bytes[bytes.size() - 21] ^= 1;
    EXPECT_THAT(messages(verified(opened(bytes))), HasSubstr("CRC"));
    EXPECT_EQ(numbers(variable(opened(bytes), "w"))[0], 1);
}

TEST_F(MindSporeFile, NoFlippedByteCrashes) {
    const std::string sound =
        ms::with_trailer(floats("w", {2, 1}, {1, 2}) + entry("s", {0}, "str", "a\0\0\0"s) + ms::step(3));
    for (std::size_t offset = 0; offset < sound.size(); ++offset) {
        folder.write("net.ckpt", sound);
        folder.flip_byte("net.ckpt", offset);
        Findings findings;
        const std::string error = error_of([&] { findings = verified(open(folder / "net.ckpt")); });
        // The trailer's six leading zeros are no part of the sum.
        const bool is_padding = offset >= sound.size() - 10 && offset < sound.size() - 4;
        EXPECT_TRUE(is_padding || has_errors(findings) || error.find("net.ckpt") != std::string::npos)
            << offset;
    }
}

TEST_F(MindSporeFile, NamesWhatItCannotOpen) {
    EXPECT_THAT(error_of([&] {
                    opened(
                        "\xD9\x5E\x3A\x7F"
                        "secret");
                }),
                AllOf(HasSubstr("net.ckpt"), HasSubstr("encrypted")));
    EXPECT_THAT(error_of([&] { opened(ms::strategy(ms::layout("w", {2}, {{0}}))); }), HasSubstr("strategy"));
    EXPECT_THAT(messages(opened(floats("w", {3}, {1}) + floats("b", {1}, {1})).findings),
                HasSubstr("w: it has 4 bytes"));
}

TEST_F(MindSporeFile, GroupsSlotsUnderTheirWeights) {
    const Checkpoint checkpoint = opened(floats("fc.w", {1}, {1}) + floats("moment1.fc.w", {1}, {1}) +
                                         floats("moments.other", {1}, {1}) + ms::step(5));
    ASSERT_EQ(checkpoint.groups.size(), 1);
    EXPECT_EQ(checkpoint.groups[0].members.at(0).label, "moment1");
    EXPECT_EQ(variable(checkpoint, "moments.other").role, Role::Weight);
    EXPECT_EQ(checkpoint.step_counter, checkpoint.index_of("step_num"));
}

TEST_F(MindSporeFile, ARunIsInOrderOfRestartEpochAndStep) {
    for (const char* name : {"n-10_5.ckpt", "n-2_30.ckpt", "n-2_4.ckpt", "n_1-1_1.ckpt", "n_1-1_2.tmp",
                             "best.ckpt", "n-10_7_breakpoint.ckpt"}) {
        folder.write(name, floats("w", {1}, {1}) + ms::step(9));
    }
    folder.write("n-graph.meta", "\x08\x01\x22");
    folder.write("lightning.ckpt", "PK\x03\x04");
    const auto run = list_run(folder / "n-graph.meta");
    EXPECT_THAT(states(run), ElementsAre("best.ckpt complete", "n-2_4.ckpt complete", "n-2_30.ckpt complete",
                                         "n-10_5.ckpt complete", "n-10_7_breakpoint.ckpt complete",
                                         "n_1-1_1.ckpt complete", "n_1-1_2.tmp incomplete"));
    EXPECT_EQ(run.saves[3].step, 9);
    EXPECT_EQ(run.saves[4].step, std::nullopt);
    EXPECT_EQ(run.resume, std::nullopt);
    EXPECT_EQ(open(folder.root()).name, "n_1-1_1.ckpt");
}

}  // namespace
}  // namespace ckptscope::test
